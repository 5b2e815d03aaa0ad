"""How a tensor holds a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

MODES = {1: "L", 3: "RGB"}  # Pillow's, by the number of channels
_SMALLEST_FLAT_SIDE = 8  # a shorter row of square length is more likely a row of features


@dataclass(frozen=True)
class Layout:
    """A size is -1 where the tensor leaves it open."""

    batch: int | None  # None where there is no such axis
    height: int
    width: int
    channels: int
    sample_shape: Sequence[int] | None = None  # where that lacks an axis of the picture
    channels_first: bool = False

    @classmethod
    def of(cls, shape: Sequence[int] | None) -> Layout | None:
        """Returns None for a shape that holds no grey or RGB picture."""
        if shape is None:
            return cls(-1, -1, -1, 3)
        if len(shape) == 4:
            batch, height, width, channels = shape
            if channels in MODES or (channels == -1 and height < 0):
                return cls(batch, height, width, 1 if channels == 1 else 3)
            if shape[1] in MODES:
                return cls(batch, shape[2], shape[3], shape[1], channels_first=True)
        if len(shape) == 3:
            if shape[2] in MODES:
                return cls(None, shape[0], shape[1], shape[2])
            if min(shape[1:]) > 1:
                return cls(shape[0], shape[1], shape[2], 1, sample_shape=list(shape[1:]))
        if len(shape) == 2 and (side := square_side(shape[1])):
            return cls(shape[0], side, side, 1, sample_shape=[shape[1]])
        return None

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """Returns height by width by channels as the tensor takes it, filling a fixed batch."""
        if self.channels_first:
            values = values.transpose(2, 0, 1)
        if self.sample_shape:
            values = values.reshape(self.sample_shape)
        return values if self.batch is None else values[None].repeat(max(self.batch, 1), axis=0)

    def first_picture(self, tensor: np.ndarray) -> np.ndarray:
        """Returns the first sample of a tensor of this layout, as height by width by channels."""
        values = tensor if self.batch is None else tensor[0]
        if self.channels_first:
            values = values.transpose(1, 2, 0)
        return values.reshape(self.height, self.width, self.channels)


def square_side(length: int) -> int | None:
    """Returns the side of the square picture that a flat row of this length could be."""
    side = math.isqrt(max(length, 0))
    return side if side * side == length and side >= _SMALLEST_FLAT_SIDE else None


def as_picture(pixels: np.ndarray) -> Image.Image:
    """Returns the picture of an array of height by width by channels, from 0 to 255."""
    whole = np.round(np.nan_to_num(pixels)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(whole[..., 0] if whole.shape[2] == 1 else whole)


def glimpse(tensor: np.ndarray) -> Image.Image | None:
    """Returns the picture in a tensor at full contrast, as the range of its values is unknown."""
    layout = Layout.of(tensor.shape)
    if layout is None or tensor.dtype.kind not in "fiu" or not tensor.size:
        return None
    values = np.nan_to_num(layout.first_picture(tensor).astype(np.float32), posinf=0, neginf=0)
    if tensor.dtype == np.uint8:
        return as_picture(values)
    return as_picture((values - values.min()) * 255 / (np.ptp(values) or 1))
