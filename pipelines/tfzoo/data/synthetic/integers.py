"""Finds values for integer inputs that an op takes as a shape, an axis, a count or a divisor."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic.sizes import Shapes
from tfzoo.data.synthetic.solver import Trials, failing_node
from tfzoo_runtime.errors import TfzooError

_MOST_RUNS = 120

# Each gives numbers that are repeated to fill an input of that shape. Later ones are likelier to
# run, but show less.
PATTERNS: tuple[Callable[[list[int], Shapes], Any], ...] = (
    lambda shape, shapes: [2, 3, 1],
    lambda shape, shapes: max(shapes.values(), key=np.prod) or 1,  # the largest input's shape
    lambda shape, shapes: np.arange(np.prod(shape, dtype=int))[::-1],  # a permutation
    lambda shape, shapes: np.arange(np.prod(shape, dtype=int)),  # distinct axes, or sorted ids
    lambda shape, shapes: 1,
    lambda shape, shapes: [-1] + [1] * int(np.prod(shape, dtype=int)),  # a shape for any size
    lambda shape, shapes: 0,
    lambda shape, shapes: 2,
    lambda shape, shapes: -1,
)
Patterns = dict[str, int]  # by input, the place in `PATTERNS` counted from 1; 0 for random values


def fitting_patterns(
    trials: Trials, names: list[str], make: Callable[[Patterns], Sample]
) -> Patterns | None:
    """Returns patterns for some of these inputs on which the model runs, if it finds such.

    It takes the inputs of the op that fails, and follows up each change that alters the failure.
    """
    graph, runs = trials.frozen.reference, 0
    seen: set[str] = set()

    def search(chosen: Patterns, error: TfzooError) -> Patterns | None:
        nonlocal runs
        seen.add(str(error))
        node = failing_node(graph, error)
        behind = set(graph.ancestors([node])) if node else set(graph)
        suspects = [name for name in names if graph.tensor(name).node in behind]
        suspects = [name for name in suspects if name not in chosen]
        # Several operands of one op may be wrong at once, so they are also changed together.
        groups = [[name] for name in suspects] + ([suspects] if suspects[1:] else [])
        changed = []
        for pattern in range(1, len(PATTERNS) + 1):
            for group in groups:
                runs += 1
                if runs > _MOST_RUNS or trials.has_timed_out_often:
                    return None
                trial = chosen | dict.fromkeys(group, pattern)
                if (failure := trials.failure(make(trial))) is None:
                    return trial
                changed.append((trial, failure))
        changed.sort(key=lambda each: failing_node(graph, each[1]) is node)
        deeper = (search(*each) for each in changed if str(each[1]) not in seen)
        return next(filter(None, deeper), None)

    first = trials.failure(make({})) if names else None
    return search({}, first) if first else None
