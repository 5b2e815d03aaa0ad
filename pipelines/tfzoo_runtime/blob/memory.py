"""The device's memories, and the tensors that stages read and write in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tfzoo_runtime.blob.file import Blob, Buffer, Place, require

FP16_MAX = float(np.finfo(np.float16).max)
# Looking values up is faster than NumPy's cast, while their indices fit the processor's cache.
_EVERY_FP16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
_MOST_LOOKED_UP = 1 << 21
_NARROWED_AT_ONCE = 1 << 15
# OpenVINO's order of axes, by rank (DimsOrder::fromNumDims). Higher ranks count the digits down.
_USUAL_AXES = ("", "C", "NC", "CHW", "NCHW", "NCDHW", "6DNCHW", "76DNCHW", "876DNCHW")


@dataclass(frozen=True)
class Tensor:
    """A view of memory, so it always shows what the stages before it have written."""

    array: np.ndarray  # with its axes as they are stored, outermost first
    axes: str
    place: Place

    def arranged(self, axes: str) -> np.ndarray:
        """Returns a view with these axes. One that the tensor lacks has a length of 1."""
        require(set(self.axes) <= set(axes), f"a tensor has the axes {self.axes}, not {axes}")
        missing = [axis for axis in axes if axis not in self.axes]
        stored = "".join(missing) + self.axes
        return self.array[(None,) * len(missing)].transpose([stored.index(axis) for axis in axes])

    def as_in_ir(self) -> np.ndarray:
        """Returns a view with the axes in the order that the compiled IR had."""
        return self.arranged(_USUAL_AXES[self.array.ndim])

    def axis(self, from_innermost: int) -> int:
        """Returns NumPy's number for an axis, which a blob counts from the innermost."""
        require(0 <= from_innermost < self.array.ndim, "a stage names an axis that does not exist")
        return self.array.ndim - 1 - from_innermost

    def constant(self) -> np.ndarray:
        """Returns the values of a constant, flat and as they are stored."""
        require(self.place == Place.CONSTANTS, "a stage's weights or arguments are not constant")
        return self.array.reshape(-1)


class Memory:
    """The system hands out zeroed pages on first use, so a blob that is only read costs little."""

    def __init__(self, blob: Blob) -> None:
        self._bytes: dict[Place, np.ndarray] = {
            place: np.zeros(size, np.uint8)
            for place, size in blob.sizes.items()
            if place != Place.CONSTANTS
        }
        self._bytes[Place.CONSTANTS] = np.frombuffer(blob.constants, np.uint8)

    def tensor(self, buffer: Buffer) -> Tensor:
        memory = self._bytes[buffer.place]
        array = np.ndarray(buffer.shape, buffer.dtype, memory, buffer.offset, buffer.strides)
        return Tensor(array, buffer.axes, buffer.place)


def widened(array: np.ndarray) -> np.ndarray:
    """Returns FP16 values as float32, in which a stage computes before it rounds its result."""
    if array.dtype != np.float16:
        return array
    if not array.ndim or array.size > _MOST_LOOKED_UP:
        return array.astype(np.float32)
    return _EVERY_FP16.take(array.view(np.uint16), mode="wrap")


def narrowed(array: np.ndarray) -> np.ndarray:
    """Returns the float32 array in FP16, bit for bit as NumPy's cast would.

    That cast is three times as slow on a ReLU's scattered zeros, and thirty on subnormal results.
    """
    if array.size < _NARROWED_AT_ONCE // 4:
        return array.astype(np.float16)
    result = np.empty_like(array, np.float16)
    with np.nditer(
        [array, result.view(np.uint16)],
        ["external_loop", "buffered"],
        [["readonly"], ["writeonly"]],
        buffersize=_NARROWED_AT_ONCE,
    ) as chunks:
        for values, bits in chunks:
            bits[...] = _fp16_bits(values)
    return result


def _fp16_bits(values: np.ndarray) -> np.ndarray:
    magnitudes = np.abs(values)
    if not magnitudes.max() <= FP16_MAX:  # true of a NaN too
        return values.astype(np.float16).view(np.uint16)
    # Adding a power of two that is 2^13 times as large rounds a value to FP16's last digit.
    power = np.maximum(magnitudes, np.float32(2**-14)).view(np.uint32)
    power &= 0x7F800000
    power += 13 << 23
    magnitudes += power.view(np.float32)
    bits = magnitudes.view(np.uint32)
    bits -= power  # leaves the significand, whose leading one adds to the exponent
    bits += (power - (126 << 23)) >> 13
    bits |= (values.view(np.uint32) >> 16) & 0x8000
    return bits
