"""Works out a loop's counters, and from them how many iterations it takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tfzoo.graph import Tensor
from tfzoo.graph.interpreter import Interpreter, Traced, evaluate
from tfzoo.lowering.recurrence.body import StaticBody, Variable
from tfzoo.lowering.recurrence.record import Unliftable

_MOST_ITERATIONS = 20_000
_ITERATIONS_TRIED = 4  # of a loop without a bound, to see that it writes its rows in order


@dataclass(frozen=True)
class Count:
    iterations: int | None  # the most that the loop can take; None where nothing bounds them
    is_exact: bool  # it always takes that many
    counters: dict[Tensor, np.ndarray]  # each one's value in every iteration, by its placeholder
    after_the_last: dict[Tensor, np.ndarray]  # each one's value once all those iterations are done
    indices: list[np.ndarray]  # the row that every iteration writes, for each of the body's writes


def count(body: StaticBody) -> Count:
    counters = _counters(body)
    iterations, is_exact = _iterations(body, counters)
    history = list(islice(_each_iteration(counters), iterations or _ITERATIONS_TRIED))

    def table(tensor: Tensor) -> np.ndarray:
        values = [interpreter.constant(tensor) for interpreter in history]
        if any(value is None for value in values):
            raise Unliftable("the data decide which row of an array it writes")
        return np.array(values)

    indices = [table(write.index) for write in body.writes]
    in_order = all(np.array_equal(each, np.arange(len(history))) for each in indices)
    if not (is_exact or in_order):
        raise Unliftable("it does not write its rows in order")
    values = {each.current: table(each.current) for each in counters}
    last = {each.current: table(each.following)[-1] for each in counters}
    return Count(iterations, is_exact, values, last, indices)


def _counters(body: StaticBody) -> list[Variable]:
    """Returns the integer variables whose values do not depend on the data."""
    found = [v for v in body.variables if "int" in v.current.dtype]
    found = [v for v in found if evaluate(v.initial) is not None]
    while True:
        first_iteration = next(_each_iteration(found))
        known = [v for v in found if first_iteration.constant(v.following) is not None]
        if len(known) == len(found):
            return found
        found = known


def _each_iteration(counters: list[Variable]) -> Iterator[Interpreter]:
    """Yields an interpreter for each iteration, which knows the counters' values in it."""
    values = [evaluate(counter.initial) for counter in counters]
    while True:
        pairs = zip(counters, values, strict=True)
        interpreter = Interpreter({c.current: Traced(np.asarray(value)) for c, value in pairs})
        yield interpreter
        values = [interpreter.constant(counter.following) for counter in counters]


def _iterations(body: StaticBody, counters: list[Variable]) -> tuple[int | None, bool]:
    for iteration, interpreter in enumerate(
        islice(_each_iteration(counters), _MOST_ITERATIONS + 1)
    ):
        going = interpreter.constant(body.condition)
        if going is None:
            return _bound(body, counters), False
        if not going and iteration:
            return iteration, True
        if not going:
            raise Unliftable("it never runs")
    raise Unliftable(f"it takes more than {_MOST_ITERATIONS} iterations")


def _bound(body: StaticBody, counters: list[Variable]) -> int | None:
    """Returns the size of the smallest array that the loop writes, where its end is known before
    it starts, as from the lengths of its sequences."""
    states = {v.current.node for v in body.variables if v not in counters}
    if not states.isdisjoint(body.graph.ancestors([body.condition])):
        return None
    sizes = [write.array.size for write in body.writes if write.array.size]
    # Where no output is stacked, a sequence that each iteration reads bounds the loop as well.
    for node in body.graph.of_op("GatherV2"):
        rows, index, axis = node.inputs
        is_counter = any(index == counter.current for counter in counters)
        if is_counter and rows in body.fixed and evaluate(axis) == 0:
            early = islice(_each_iteration(counters), _ITERATIONS_TRIED)
            if [each.scalar(index) for each in early] == list(range(_ITERATIONS_TRIED)):
                sizes.append(body.shapes[rows][0])
    return min(sizes, default=None)
