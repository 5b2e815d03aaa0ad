"""`target.precision=float16` and `int8_weights`: smaller weights, which the runtime widens again.

The layers still compute in float32, so no data is needed.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfzoo.display import console
from tfzoo_runtime.errors import TfzooError

_LEVELS = 127
_FLOAT16_SHARES = {"float16": 1, "int8_weights": 0.08}  # of the weights
_BLOCK = 64
_FEWEST_PER_SCALE = 8
_USUAL_SHARE = 0.9  # of the constants' bytes, that are weights


class Compressed(NamedTuple):
    values: np.ndarray
    scales: np.ndarray | None = None  # for int8; they broadcast against the values
    axis: int = 0  # along which the scales vary
    shape: Sequence[int] | None = None  # to restore after scaling, where the rows are blocks


class Constant(NamedTuple):
    place: Any  # by which the target finds it again
    value: np.ndarray
    is_for_a_layer: bool


class Compressor:
    """A target hands it all float32 constants, and stores what it returns."""

    def __init__(self, precision: str) -> None:
        self._precision = precision
        self._compressed_bytes = self._kept_bytes = 0

    def compressed(
        self, constants: Sequence[Constant], allows_blocks: bool = True
    ) -> Iterator[tuple[Any, Compressed]]:
        """Yields the place and the new form of each constant that does not stay as it is.

        A small kernel's rounding does as much harm as a large one's and saves little, so the
        smallest are float16 in either precision.
        """
        weights = [each for each in constants if each.is_for_a_layer and _is_weights(each.value)]
        self._kept_bytes = sum(each.value.nbytes for each in constants)
        allowance = sum(each.value.size for each in weights) * _FLOAT16_SHARES[self._precision]
        for place, value, _ in sorted(weights, key=lambda each: each.value.size):
            allowance -= value.size
            if made := _as_float16(value) if allowance >= 0 else _as_int8(value, allows_blocks):
                self._compressed_bytes += value.nbytes
                self._kept_bytes -= value.nbytes
                yield place, made

    def notes(self) -> list[str]:
        """Returns a note if much is left in float32, and raises an error if all is."""
        if not self._compressed_bytes:
            raise TfzooError(
                f"target.precision={self._precision} finds no float32 weights of a convolution, a "
                "dense layer or an embedding to make smaller. Leave target.precision out."
            )
        if self._compressed_bytes >= _USUAL_SHARE * (self._compressed_bytes + self._kept_bytes):
            return []
        size = console.size(self._kept_bytes)
        return [f"Biases, anchors and other constants stay in float32, and take {size}."]


def _is_weights(value: np.ndarray) -> bool:
    """A narrow table, such as one of anchors, gains little and may need its digits."""
    sizes = [size for size in value.shape if size > 1]
    is_wide = len(sizes) > 2 or (len(sizes) == 2 and min(sizes) > 4)
    return is_wide and value.size > 0 and bool(np.isfinite(value).all())


def _as_float16(value: np.ndarray) -> Compressed | None:
    fits = np.abs(value).max() <= np.finfo(np.float16).max
    return Compressed(value.astype(np.float16)) if fits else None


def _as_int8(value: np.ndarray, allows_blocks: bool) -> Compressed:
    """A scale for each block of a matrix's row keeps a transformer's outliers from the rest."""
    forms = [_scaled_by_slice(value)]
    if allows_blocks and value.ndim == 2 and not value.shape[1] % _BLOCK:
        forms.append(_scaled_by_slice(value.reshape(-1, _BLOCK))._replace(shape=value.shape))
    return min(forms, key=lambda form: _mean_square(form.scales))


def _mean_square(values: Any) -> float:
    return float(np.square(values, dtype=float).mean())


def _scaled_by_slice(value: np.ndarray) -> Compressed:
    """Gives a scale to each slice along the axis for which that rounds least."""
    magnitudes, axes = np.abs(value), range(value.ndim)
    peaks = {
        axis: magnitudes.max(tuple(other for other in axes if other != axis), keepdims=True)
        for axis in axes
        if value.size >= _FEWEST_PER_SCALE * value.shape[axis]
    } or {0: magnitudes.max(keepdims=True)}
    axis = min(peaks, key=lambda each: _mean_square(peaks[each]))
    scales = np.maximum(peaks[axis] / np.float32(_LEVELS), np.finfo(np.float32).tiny)
    return Compressed(np.rint(value / scales).astype(np.int8), scales, axis)
