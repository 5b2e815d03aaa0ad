"""Notices real inputs that are scaled otherwise than those that the model was trained on."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfzoo.records.metadata import TrainedOn, describe_training

_CURE = "Prepare the input as in training; for pictures, model.image says how."
_MANY_SAMPLES = 16
_GROSS = 20  # a factor on the deviation; mixing up 0 to 1 and 0 to 255 gives far more
_OVERSHOOT = 0.1  # of a range's width, as resampling and augmentation cause


class _Limits(NamedTuple):
    """How far inputs may lie from the training data."""

    shift: float  # of the mean, in the training data's deviations
    narrower: float  # this and the next are factors of the deviation
    wider: float


_FOR_FEW = _Limits(3, 10, 4)  # one picture may be dark, bright or dull
_FOR_MANY = _Limits(1.5, 3, 2.5)
_WITH_OTHER_RANGE = _Limits(0.5, 1.8, 1.5)  # where the extremes already point to another recipe


@dataclass
class _Seen:
    """Sums over the values that one input was given."""

    samples: int = 0
    count: int = 0
    total: float = 0
    squares: float = 0
    lowest: float = math.inf
    highest: float = -math.inf

    def add(self, values: np.ndarray) -> None:
        self.samples += 1
        self.count += values.size
        self.total += float(values.sum(dtype=float))
        self.squares += float(np.square(values, dtype=float).sum())
        self.lowest = min(self.lowest, float(values.min()))
        self.highest = max(self.highest, float(values.max()))

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def std(self) -> float:
        return math.sqrt(max(self.squares / self.count - self.mean**2, 0))


class InputWatch:
    """Is shown what goes into a model, and then tells what looks wrongly scaled.

    `facts` are those of the model's result.
    """

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self._trained_on: Mapping[str, TrainedOn] = facts.get("trained_on", {})
        self._pixel_inputs = facts.get("pixel_inputs", ())
        self._seen: dict[str, _Seen] = defaultdict(_Seen)

    def see(self, feeds: Mapping[str, Any]) -> None:
        for tensor, given in feeds.items():
            if tensor in self._trained_on or tensor in self._pixel_inputs:
                values = np.asarray(given)
                if values.size > 1 and values.dtype.kind in "fiu":
                    self._seen[tensor].add(values)

    def warnings(self) -> list[str]:
        """Returns a warning for each input whose values so far are far from the training data."""
        return [f"{finding}. {_CURE}" for finding in map(self._finding, self._seen) if finding]

    def on_another_scale(self) -> dict[str, tuple[str, tuple[int, int]]]:
        """Returns the finding and the range of each input that no unusual data can explain."""
        found = {}
        for tensor, seen in self._seen.items():
            trained_on = self._trained_on.get(tensor)
            factor = seen.std / _deviation(trained_on) if trained_on else 0
            if (finding := self._finding(tensor)) and not 1 / _GROSS < factor < _GROSS:
                found[tensor] = finding, (math.floor(seen.lowest), math.ceil(seen.highest))
        return found

    def _finding(self, tensor: str) -> str | None:
        seen = self._seen[tensor]
        given = (
            f"{tensor} was given values from {seen.lowest:.3g} to {seen.highest:.3g}, with "
            f"mean {seen.mean:.3g} and deviation {seen.std:.3g}"
        )
        if trained_on := self._trained_on.get(tensor):
            if _is_far(seen, trained_on):
                return f"{given}, but the model was trained on {describe_training(trained_on)}"
        elif seen.std > 0 and max(-seen.lowest, seen.highest) < 3:
            return f"{given}, but the graph takes pixels from 0 to 255"
        return None


def _deviation(trained_on: TrainedOn) -> float:
    return math.sqrt(np.square(trained_on["std"]).mean() + np.var(trained_on["mean"]))


def _is_far(seen: _Seen, trained_on: TrainedOn) -> bool:
    mean = float(np.mean(trained_on["mean"]))
    std = _deviation(trained_on)
    limits = _FOR_MANY if seen.samples >= _MANY_SAMPLES else _FOR_FEW
    if _has_other_range(seen, trained_on, mean, std):
        limits = _WITH_OTHER_RANGE
    is_near = abs(seen.mean - mean) <= limits.shift * std
    return not (is_near and std / limits.narrower <= seen.std <= std * limits.wider)


def _has_other_range(seen: _Seen, trained_on: TrainedOn, mean: float, std: float) -> bool:
    """Returns whether the values leave the recipe's range, or lack its negative half."""
    if trained_on["range"] is None:
        return abs(mean) < std / 4 and seen.lowest >= 0
    low, high = trained_on["range"]
    margin = _OVERSHOOT * (high - low)
    return seen.lowest < low - margin or seen.highest > high + margin or low < 0 <= seen.lowest
