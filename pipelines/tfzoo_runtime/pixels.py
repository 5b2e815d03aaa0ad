"""How an input's values stand to the pixels of the picture that they hold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tfzoo_runtime.errors import TfzooError

WHITE = 255
_FAR = 128  # beyond black or white, no picture's rounding or noise explains a value


@dataclass(frozen=True)
class Pixels:
    """A value is `(pixel - mean) / scale`, with one mean and scale for each of its channels."""

    mean: list[float]
    scale: list[float]
    channels_first: bool = False

    def of(self, values: np.ndarray) -> np.ndarray:
        """Returns the pixels, neither rounded nor clipped."""
        return np.asarray(values * self._spread(self.scale) + self._spread(self.mean))

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """Returns the closest values that whole pixels from 0 to 255 give."""
        pixels = np.rint(self.of(values)).clip(0, WHITE)
        nearest = (pixels - self._spread(self.mean)) / self._spread(self.scale)
        return np.asarray(nearest, values.dtype)

    def bounds(self) -> tuple[float, float]:
        """Returns the least and the greatest value of any channel."""
        ends = (np.array([[0], [WHITE]]) - self.mean) / self.scale
        return float(ends.min()), float(ends.max())

    def refuse_if_far(self, tensor: str, values: np.ndarray) -> None:
        """Raises an error for values on another scale, as clipping them gives wrong outputs."""
        low, high = self.bounds()
        margin = (high - low) * _FAR / WHITE
        if values.min() < low - margin or values.max() > high + margin:
            raise TfzooError(
                f"{tensor} takes values from {low:.3g} to {high:.3g}, which the result gets as "
                f"pixels. These go from {values.min():.3g} to {values.max():.3g}. Scale them "
                "as in training, or convert again with another model.image."
            )

    def _spread(self, numbers: list[float]) -> np.ndarray:
        return np.reshape(numbers, (-1, 1, 1) if self.channels_first else -1)
