"""One input of a verification, with what the source makes of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo_runtime.errors import listing

# A usual probe is like the model's real inputs, and an edge probe has a rare size or rare values.
# A spare one lies outside the range that the result claims, and only serves `parity`.
Kind = Literal["usual", "edge", "spare"]
NARROW_THE_INPUTS = (
    "If the model never gets such an input, give its `shape` or `range` in model.inputs."
)


@dataclass(frozen=True, eq=False)
class Probe:
    title: str
    kind: Kind
    inputs: Sample
    expected: Sample
    is_private: bool = False  # it is, or is made from, one of the user's samples
    seconds: float = 0.0  # that the source took

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [values.shape for values in self.inputs.values()]

    def __str__(self) -> str:
        if self.is_private:
            return self.title
        described = (
            f"{name} {list(values.shape)}{in_words(extremes([values]))}"
            for name, values in self.inputs.items()
        )
        return f"{self.title}: {listing(described, 3)}"


def extremes(arrays: list[np.ndarray]) -> list[float] | None:
    """Returns the lowest and the highest finite value to three digits, if there is any."""
    numbers = [each[np.isfinite(each)] for each in arrays if each.dtype.kind in "fiub"]
    numbers = [each for each in numbers if each.size]
    if not numbers:
        return None
    ends = min(each.min() for each in numbers), max(each.max() for each in numbers)
    return [float(f"{float(end):.3g}") for end in ends]


def in_words(ends: list[float] | None) -> str:
    if ends is None:
        return ""
    return f" at {ends[0]:g}" if ends[0] == ends[1] else f" from {ends[0]:g} to {ends[1]:g}"
