"""Stages that move, repeat or resample values. Most joins and cuts are views, and no stages."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfzoo_runtime.blob.file import require
from tfzoo_runtime.blob.memory import widened
from tfzoo_runtime.blob.stages.kind import Kind, Operands, Step, Trace, require_shape
from tfzoo_runtime.compat import zip_equal

_PAD_MODES = ("constant", "edge", "reflect", "symmetric")
_ASYMMETRIC, _FLOOR = 2, 2
_EXPLICIT_AXES = 1


def _copy(operands: Operands) -> Step:
    """It follows ref_copy. The two tensors differ only in their strides."""
    source, target = operands.tensors(2)
    require(source.array.size == target.array.size, "a copy changes the number of values")
    return Step(lambda _: source.array.reshape(target.array.shape), target.array)


def _permute(operands: Operands) -> Step:
    """GT/stages/permute.cpp lists, for each stored axis of the output, the input's."""
    source, target = operands.tensors(2)
    order = operands.parameters.unpack(f"{source.array.ndim}i")
    moved = source.array.transpose([source.axis(index) for index in reversed(order)])
    require_shape(target.array, moved.shape)
    return Step(lambda _: moved, target.array)


def _pad(operands: Operands) -> Step:
    """It follows ref_pad. GT/stages/pad.cpp lists both margins of four axes, innermost first."""
    source, target = operands.tensors(2)
    *amounts, fill, mode = operands.parameters.unpack("8IfI")
    require(mode < len(_PAD_MODES), "a padding has an unknown mode")
    margins = np.reshape(amounts, (4, 2))[: source.array.ndim][::-1]
    require_shape(target.array, tuple(margins.sum(1) + source.array.shape))
    options: dict[str, Any] = {"mode": _PAD_MODES[mode]}
    if not mode:
        options["constant_values"] = fill
    return Step(lambda _: np.pad(source.array, margins, **options), target.array)


def _tile(operands: Operands) -> Step:
    """It follows ref_tile."""
    source, target = operands.tensors(2)
    axis, count = operands.parameters.unpack("2I")
    repeats = np.ones(target.array.ndim, int)
    repeats[target.axis(axis)] = count
    require_shape(target.array, tuple(repeats * source.array.shape))
    return Step(lambda _: np.tile(source.array, repeats), target.array)


def _broadcast(operands: Operands) -> Step:
    """It follows ngraph/broadcast.hpp. The output's own shape is the shape that was asked for."""
    explicit = operands.parameters.word() == _EXPLICIT_AXES
    source, *arguments, target = operands.tensors(3 + explicit)
    data, output = source.as_in_ir(), target.as_in_ir()
    if explicit:
        kept = arguments[-1].constant()[: data.ndim]
        data = np.expand_dims(data, [axis for axis in range(output.ndim) if axis not in kept])
    repeated = np.broadcast_to(data, output.shape)
    return Step(lambda _: repeated, output)


def _gather(operands: Operands) -> Step:
    """It follows ref_gather."""
    source, target, indices = operands.tensors(3)
    axis = source.axis(operands.parameters.word())
    count = source.array.size // source.array.shape[axis] * indices.array.size
    require(count == target.array.size, "a stage's tensors do not fit each other")

    def compute(_: Trace | None) -> np.ndarray:
        return source.array.take(indices.array.astype(int), axis).reshape(target.array.shape)

    return Step(compute, target.array)


def _strided_slice(operands: Operands) -> Step:
    """It follows ref_strided_slice. A set bit in the first two masks says to use the bound."""
    uses_begin, uses_end, adds, drops, ellipsis = operands.parameters.unpack("5I")
    source, *bounds, target = operands.tensors(5)
    begins, ends, steps = (bound.constant()[:32].tolist() for bound in bounds)
    index: list[Any] = []
    for entry, (begin, end, step) in enumerate(zip_equal(begins, ends, steps)):
        bit = 1 << entry
        if bit & (adds | ellipsis):
            index.append(None if bit & adds else ...)
        elif bit & drops:
            index.append(slice(begin, begin + 1 or None))
        else:
            first, last = begin if bit & uses_begin else None, end if bit & uses_end else None
            index.append(slice(first, last, step))
    taken, output = source.as_in_ir()[tuple(index)], target.as_in_ir()
    require(taken.size == output.size, "a stage's tensors do not fit each other")
    return Step(lambda _: taken.reshape(output.shape), output)


def _resized_planes(operands: Operands) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Returns the input, the output, and the two axes in the order that needs least memory."""
    images, output = (tensor.arranged("NCHW") for tensor in operands.tensors(2))
    require_shape(output, images.shape[:2] + output.shape[2:])
    return images, output, sorted((2, 3), key=lambda axis: output.shape[axis] / images.shape[axis])


def _resize_linear(operands: Operands) -> Step:
    """It follows ref_interp. GT/stages/interpolate.cpp says that the stage knows `align_corners`
    and `asymmetric` only, and that other modes "are translated to the default ones"."""
    aligns_corners = operands.parameters.word()
    images, output, axes = _resized_planes(operands)

    def compute(_: Trace | None) -> np.ndarray:
        values = widened(images)
        for axis in axes:
            old, new = images.shape[axis], output.shape[axis]
            step = (old - 1) / (new - 1) if aligns_corners and new > 1 else old / new
            places = np.arange(new, dtype=np.float32) * np.float32(step)
            low = np.minimum(places.astype(int), old - 1)
            share = np.float32(places - low).reshape([-1] + [1] * (3 - axis))
            before, after = values.take(low, axis), values.take(low + 1, axis, mode="clip")
            values = before * (1 - share) + after * share
        return values

    return Step(compute, output)


def _resize_nearest(operands: Operands) -> Step:
    """GT/stages/interpolate.cpp says that the stage knows `asymmetric` with `floor`, and takes any
    other mode for `half_pixel` with `round_prefer_ceil`, which is refResample."""
    antialias, _factor, _kind, coordinates, rounding = operands.parameters.unpack("ifIII")
    require(not antialias, "a resize asks for antialiasing, which the device lacks")
    centre = 0.0 if (coordinates, rounding) == (_ASYMMETRIC, _FLOOR) else 0.5
    images, output, axes = _resized_planes(operands)

    def compute(_: Trace | None) -> np.ndarray:
        values = images
        for axis in axes:
            old, new = images.shape[axis], output.shape[axis]
            places = (np.arange(new, dtype=np.float32) + centre) * np.float32(old / new)
            values = values.take(places.astype(int), axis, mode="clip")
        return values

    return Step(compute, output)


def _spread(operands: Operands) -> Step:
    """It puts zeros between and around the values, so that a convolution can stand for a
    deconvolution (GT/middleend/passes/replace_deconv_by_conv.cpp)."""
    step_x, step_y, _, left, _, top = operands.parameters.unpack("6I")
    images, output = (tensor.arranged("NCHW") for tensor in operands.tensors(2))
    height, width = images.shape[2:]

    def compute(_: Trace | None) -> np.ndarray:
        spread = np.zeros(output.shape, output.dtype)
        spread[..., top::step_y, left::step_x][..., :height, :width] = images
        return spread

    return Step(compute, output)


def _nothing(_: Operands) -> Step:
    """GT/stages/none.cpp stands in for a layer whose result nobody reads."""
    empty = np.zeros(1, bool)
    return Step(lambda _: empty, empty)


KINDS = [
    Kind(5, "None", _nothing),
    Kind(19, "Copy", _copy, "dma"),
    Kind(28, "Tile", _tile),
    Kind(34, "Permute", _permute),
    Kind(56, "HwFcRelayout", _copy),  # GT/middleend/passes/hw_fc_tiling.cpp: planes to one vector
    Kind(67, "Interp", _resize_linear),
    Kind(71, "Pad", _pad),
    Kind(72, "Resample", _resize_nearest),
    Kind(73, "Upsampling", _spread),
    Kind(100, "Gather", _gather),
    Kind(129, "Broadcast", _broadcast),
    Kind(133, "StridedSlice", _strided_slice),
]
