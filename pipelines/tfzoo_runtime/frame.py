"""A picture input, as a file for a Coral or a phone takes it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfzoo_runtime.pixels import WHITE, Pixels


@dataclass(frozen=True)
class Frame:
    """In bytes the file takes plain pixels, and in floats `(pixel - mean) / scale`."""

    tensor: str
    shape: list[int]  # in the file
    mean: float
    scale: float
    source: Pixels
    is_bgr: bool  # in the source
    is_converted: bool  # the file takes RGB, and a first layer makes the source's values of that

    @classmethod
    def of(cls, runtime: Mapping[str, Any]) -> Frame | None:
        stored = runtime.get("frame")
        return cls(**{**stored, "source": Pixels(**stored["source"])}) if stored else None

    def as_bytes(self, values: np.ndarray) -> np.ndarray:
        self.source.refuse_if_far(self.tensor, values)
        return np.asarray(np.rint(self._pixels(values)).clip(0, WHITE), np.uint8)

    def as_floats(self, values: np.ndarray) -> np.ndarray:
        if not self.is_converted:
            return values
        return np.asarray((self._pixels(values) - self.mean) / self.scale, np.float32)

    def _pixels(self, values: np.ndarray) -> np.ndarray:
        pixels = self.source.of(values)
        if not self.is_converted:
            return pixels
        if self.source.channels_first:
            pixels = np.moveaxis(pixels, 1, -1)
        pixels = pixels.reshape(*self.shape[:-1], -1)
        return np.broadcast_to(pixels[..., ::-1] if self.is_bgr else pixels, self.shape)
