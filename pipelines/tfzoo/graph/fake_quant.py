"""The levels to which TensorFlow's FakeQuant ops round a tensor."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term

FAKE_QUANTS = [f"FakeQuantWithMinMax{form}" for form in ("Args", "Vars", "VarsPerChannel")]
_Values = TypeVar("_Values", np.ndarray, Term)


class Levels(NamedTuple):
    """The lowest and highest level and their spacing: each one number, or one for each channel."""

    low: np.ndarray
    high: np.ndarray
    step: np.ndarray

    def round(self, x: _Values) -> _Values:
        """Returns an array rounded to these levels, or the plain ops that so round a tensor."""
        per_unit = 1 / np.where(self.step == 0, np.float32(1), self.step)
        steps = (x.clip(self.low, self.high) - self.low) * per_unit + np.float32(0.5)
        whole: Any = steps.op("Floor") if isinstance(steps, Term) else np.floor(steps)
        return whole * self.step + self.low


def levels_of(node: Node) -> Levels | None:
    """Returns None where the range is not constant."""
    limits = [evaluate(limit) for limit in node.inputs[1:]]
    if any(limit is None for limit in limits):
        return None
    limits = limits or [node.attr("min", -6.0), node.attr("max", 6.0)]
    low, high = (np.asarray(limit, np.float32) for limit in limits)
    first, last = int(node.attr("narrow_range", False)), 2 ** node.attr("num_bits", 8) - 1
    step = (high - low) / np.float32(last - first)
    # The range shifts until zero falls on a level.
    exact_zero = first - low / np.where(step == 0, np.float32(1), step)
    zero = np.floor(np.clip(exact_zero, first, last) + np.float32(0.5))
    return Levels((first - zero) * step, (last - zero) * step, step)
