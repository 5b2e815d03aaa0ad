"""Convolutions and pools over `[..., height, width]` arrays, with padding that is never stored."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from tfzoo_runtime.blob.file import require

_LARGEST_SETTING = 1 << 16
_COLUMN_VALUES = 1 << 22  # a convolution unrolls this many input values at a time


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis."""

    size: int
    stride: int
    padding: int  # before the first input
    dilation: int = 1

    def __post_init__(self) -> None:
        settings = (self.size, self.stride, self.dilation, self.padding + 1)
        require(all(0 < each <= _LARGEST_SETTING for each in settings), "a window is impossible")

    def taps(self, length: int, outputs: range) -> Iterator[tuple[int, slice, slice]]:
        """Yields each tap that meets the input, with its share of `outputs` and what they read."""
        for tap in range(self.size):
            shift = tap * self.dilation - self.padding
            first = max(outputs.start, -(shift // self.stride))
            last = min(outputs.stop - 1, (length - 1 - shift) // self.stride)
            if first <= last:
                written = slice(first - outputs.start, last + 1 - outputs.start)
                start, stop = first * self.stride + shift, last * self.stride + shift + 1
                yield tap, written, slice(start, stop, self.stride)

    def covered(self, count: int, low: int, high: int) -> np.ndarray:
        """Returns how many positions from `low` up to `high` each of `count` windows covers."""
        starts = np.arange(count) * self.stride - self.padding
        return np.minimum(starts + self.size, high) - np.maximum(starts, low)


@dataclass(frozen=True)
class Window:
    down: Slide
    across: Slide

    @property
    def area(self) -> int:
        return self.down.size * self.across.size

    def taps(
        self, plane: tuple[int, ...], rows: range, width: int
    ) -> Iterator[tuple[int, tuple[slice, slice], tuple[slice, slice]]]:
        """Yields each tap's index in the flat kernel, the outputs that it adds to, and their
        inputs."""
        both = product(self.down.taps(plane[0], rows), self.across.taps(plane[1], range(width)))
        for (y, out_rows, in_rows), (x, out_columns, in_columns) in both:
            yield y * self.across.size + x, (out_rows, out_columns), (in_rows, in_columns)


def convolve(
    image: np.ndarray, kernel: np.ndarray, window: Window, plane: tuple[int, ...]
) -> np.ndarray:
    """Convolves `[channels, height, width]` with a kernel of `[filters, taps, channels]`."""
    filters, taps, channels = kernel.shape
    height, width = plane
    matrix = kernel.reshape(filters, -1)
    if window == Window(Slide(1, 1, 0), Slide(1, 1, 0)) and image.shape[1:] == plane:
        return (matrix @ image.reshape(channels, -1)).reshape(filters, height, width)
    result = np.empty((filters, height * width), np.float32)
    band = max(1, _COLUMN_VALUES // (taps * channels * width))
    for top in range(0, height, band):
        rows = range(top, min(top + band, height))
        columns = np.zeros((taps, channels, len(rows), width), np.float32)
        for tap, (out_y, out_x), (in_y, in_x) in window.taps(image.shape[1:], rows, width):
            columns[tap, :, out_y, out_x] = image[:, in_y, in_x]
        result[:, top * width : rows.stop * width] = matrix @ columns.reshape(taps * channels, -1)
    return result.reshape(filters, height, width)


def convolve_each_channel(
    image: np.ndarray, kernel: np.ndarray, window: Window, plane: tuple[int, ...]
) -> np.ndarray:
    """Convolves each channel with its own column of a `[taps, channels]` kernel."""
    result = np.zeros((len(image), *plane), np.float32)
    for tap, (out_y, out_x), (in_y, in_x) in window.taps(
        image.shape[1:], range(plane[0]), plane[1]
    ):
        result[:, out_y, out_x] += image[:, in_y, in_x] * kernel[tap, :, None, None]
    return result


def deconvolve(
    image: np.ndarray, kernel: np.ndarray, window: Window, plane: tuple[int, ...]
) -> np.ndarray:
    """Spreads each input over the output, by `[taps, filters, channels]` or `[taps, channels]`."""
    result = np.zeros((kernel.shape[1], *plane), np.float32)
    _, height, width = image.shape
    for tap, (in_y, in_x), (out_y, out_x) in window.taps(plane, range(height), width):
        source = image[:, in_y, in_x]
        if kernel.ndim == 2:
            result[:, out_y, out_x] += source * kernel[tap, :, None, None]
        else:
            result[:, out_y, out_x] += np.tensordot(kernel[tap], source, 1)
    return result


def pool(
    images: np.ndarray, combine: np.ufunc, window: Window, plane: tuple[int, ...]
) -> np.ndarray:
    """Returns each window's sum or maximum, over the positions that lie inside the image."""
    slides = [(-2, window.down), (-1, window.across)]
    # The axis that shrinks most goes first, so that no array outgrows both ends.
    for axis, slide in sorted(slides, key=lambda pair: plane[pair[0]] / images.shape[pair[0]]):
        shape = list(images.shape)
        shape[axis] = plane[axis]
        result = np.full(shape, 0 if combine is np.add else -np.inf, np.float32)
        source, target = np.moveaxis(images, axis, 0), np.moveaxis(result, axis, 0)
        for _, written, read in slide.taps(images.shape[axis], range(plane[axis])):
            combine(target[written], source[read], out=target[written])
        images = result
    return images
