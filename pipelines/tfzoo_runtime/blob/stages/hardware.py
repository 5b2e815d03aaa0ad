"""The stage of the hardware engine, which convolves, pools, or multiplies by a matrix.

GT/stages/mx_stage.cpp writes its descriptors, and GT/middleend/passes/finalize_hw_ops.cpp fills
them in.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tfzoo_runtime.blob.file import RawStage, Reader, require
from tfzoo_runtime.blob.memory import FP16_MAX, Tensor, widened
from tfzoo_runtime.blob.stages import windows
from tfzoo_runtime.blob.stages.kind import EngineSetup, Kind, Operands, Step, Trace, require_shape
from tfzoo_runtime.blob.stages.windows import Slide, Window
from tfzoo_runtime.compat import cache

CODE = 38
_CONVOLUTION, _CONVOLUTION_AND_POOL, _DENSE, _POOL = 0, 1, 2, 4
_REPEAT_TOP, _REPEAT_LEFT = 4, 8
_MODES = 5
_LANES = 8  # a kernel interleaves this many filters


@dataclass(frozen=True)
class _Descriptor:
    """What the engine is told to do for one group of output channels."""

    operation: int
    averages: bool
    mode: int
    pad_mode: int | None  # None where nothing is padded
    buffers: tuple[int, ...]  # the indices of input, output, kernel, biases and scales
    outputs: range
    inputs: range  # for a matrix, whose inputs are split too
    kernel: tuple[int, ...]  # width, height and stride
    merged_pool: tuple[int, ...]  # width and height
    relu: tuple[int, ...] | None  # a threshold, and the factors below and above it
    ceiling: float | None


def _read_descriptor(reader: Reader) -> _Descriptor:
    def span() -> range:
        start, count = reader.unpack("2I")
        return range(start, start + count)

    operation = reader.word()
    known = (_CONVOLUTION, _CONVOLUTION_AND_POOL, _DENSE, _POOL)
    require(operation in known, "a hardware stage has an unknown operation")
    averages = operation == _POOL and bool(reader.word())
    mode = reader.word()
    require(mode < _MODES, "a hardware stage has an unknown mode")
    pad_mode = reader.word() if reader.word() else None
    buffers = reader.unpack("5i")
    if operation == _DENSE:
        inputs, outputs, kernel = span(), span(), (1, 1, 1)
        reader.word()  # whether another group of inputs follows
    else:
        inputs, outputs, kernel = range(0), span(), reader.unpack("3I")
    merged_pool = reader.unpack("2I") if operation == _CONVOLUTION_AND_POOL else (1, 1)
    relu = reader.unpack("3I") if reader.word() else None
    ceiling = reader.unpack("f")[0] if reader.word() else None
    reader.unpack("2I")  # whether data and weights stay loaded
    return _Descriptor(
        operation,
        averages,
        mode,
        pad_mode,
        buffers,
        outputs,
        inputs,
        kernel,
        merged_pool,
        relu,
        ceiling,
    )


def _read_descriptors(reader: Reader) -> list[_Descriptor]:
    return [_read_descriptor(reader) for _ in range(reader.word())]


def injected_stage(stage: RawStage) -> RawStage | None:
    """Returns the stage that runs beside this one, on other tensors (GT/.../inject_sw.cpp)."""
    reader = Reader(stage.parameters)
    _read_descriptors(reader)
    return reader.stage() if reader.word() else None


def _merged(descriptors: list[_Descriptor]) -> _Descriptor:
    """Returns one descriptor for all, which differ only in the channels that they cover."""
    require(descriptors, "a hardware stage is empty")
    last = descriptors[-1]
    whole = replace(last, outputs=range(last.outputs.stop), inputs=range(last.inputs.stop))
    next_output = next_input = 0
    for each in descriptors:
        finishes = each.inputs.stop == whole.inputs.stop  # only such a one has the activation
        alike = replace(
            whole, outputs=each.outputs, inputs=each.inputs, relu=whole.relu if finishes else None
        )
        follows = (each.outputs.start, each.inputs.start) == (next_output, next_input)
        require(each == alike and follows, "a hardware stage's descriptors do not fit together")
        next_output = each.outputs.stop if finishes else next_output
        next_input = 0 if finishes else each.inputs.stop
    return whole


def _prepare(operands: Operands) -> Step:
    descriptors = _read_descriptors(operands.parameters)
    descriptor = _merged(descriptors)
    listed = operands.tensors(len(operands.listed))
    require(max(descriptor.buffers) < len(listed), "a hardware stage lacks one of its tensors")
    source, target, kernel, biases, scales = (
        listed[index] if index >= 0 else None for index in descriptor.buffers
    )
    require(
        source and target and (kernel or descriptor.operation == _POOL), "a stage lacks a tensor"
    )
    assert source and target
    if kernel is None:
        step = _pool(descriptor, source.arranged("NCHW"), target.arranged("NCHW"))
    else:
        step = _convolution(descriptor, source, target, kernel, (biases, scales))
    passes = len({each.outputs for each in descriptors})
    setup = EngineSetup(descriptor.mode, passes, descriptor.kernel, descriptor.merged_pool[0])
    return replace(step, setup=setup)


def _window(descriptor: _Descriptor) -> Window:
    """Padding is `kernel // 2` on the top and the left (GT/middleend/passes/hw_padding.cpp).

    A max pool has it only on the edges that it names. It repeats them, which adds no new maximum.
    """
    width, height, stride = descriptor.kernel
    top = left = descriptor.pad_mode is not None
    if (
        descriptor.operation == _POOL
        and not descriptor.averages
        and descriptor.pad_mode is not None
    ):
        top, left = (
            bool(descriptor.pad_mode & _REPEAT_TOP),
            bool(descriptor.pad_mode & _REPEAT_LEFT),
        )
    return Window(Slide(height, stride, height // 2 * top), Slide(width, stride, width // 2 * left))


def _activated(values: np.ndarray, descriptor: _Descriptor) -> np.ndarray:
    """A leaky ReLU multiplies positive values by 1 / slope, and the scales then hold the slope
    (GT/middleend/passes/merge_hw_stages.cpp, GT/middleend/hw/conv_tiling/hw_stage_tiler.cpp)."""
    if descriptor.relu == (0, 0, 1):
        np.maximum(values, 0, out=values)
    elif descriptor.relu is not None:
        threshold, below, above = np.array(descriptor.relu, np.float32)
        values *= np.where(values < threshold, below, above)
    if descriptor.ceiling is not None:
        np.clip(values, 0, descriptor.ceiling, out=values)
    return values


def _pool(descriptor: _Descriptor, images: np.ndarray, output: np.ndarray) -> Step:
    """An average counts its padding: "HW AVG pooling will output wrong results in borders when
    excludePad=true" (GT/stages/pooling.cpp)."""
    require_shape(output, images.shape[:2] + output.shape[2:])
    require(len(descriptor.outputs) >= output[..., 0, 0].size, "a pool leaves out some channels")
    window, combine = _window(descriptor), np.add if descriptor.averages else np.maximum

    def compute(_: Trace | None) -> np.ndarray:
        pooled = windows.pool(widened(images), combine, window, output.shape[2:])
        return _activated(pooled / window.area if descriptor.averages else pooled, descriptor)

    return Step(compute, output, name="AvgPool" if descriptor.averages else "MaxPool")


def _convolution(
    descriptor: _Descriptor,
    source: Tensor,
    target: Tensor,
    weights: Tensor,
    vectors: tuple[Tensor | None, Tensor | None],
) -> Step:
    """It computes `(sum + bias) * scale`. The compiler multiplies the weights and the biases by a
    factor, and puts its inverse in the scales (GT/middleend/passes/weights_analysis.cpp), so the
    sums have to fit FP16 with that factor."""
    (image,), (output,) = source.arranged("NCHW"), target.arranged("NCHW")
    window, filters = _window(descriptor), len(output)
    # The layout is that of GT/model/data_contents/hw_weights_content.cpp.
    stored = weights.constant().reshape(weights.array.shape)
    require_shape(stored, (len(stored), len(image), window.area, _LANES))
    require(
        filters <= min(len(descriptor.outputs), _LANES * len(stored)), "a kernel lacks some filters"
    )
    require(descriptor.merged_pool in ((1, 1), (2, 2)), "a merged pool has an unknown size")
    pooling = descriptor.merged_pool[0]
    plane = (output.shape[1] * pooling, output.shape[2] * pooling)
    biases, scales = (
        None if vector is None else widened(vector.constant()[:filters]).reshape(filters, 1, 1)
        for vector in vectors
    )

    @cache
    def kernel() -> np.ndarray:
        # Channels that only fill up a tile read stale memory, and all their weights are zero.
        used = np.flatnonzero(stored.view(np.uint16).any(axis=(0, 2, 3))).max(initial=0) + 1
        by_filter = stored[:, :used].transpose(0, 3, 2, 1).reshape(-1, window.area, used)
        return widened(by_filter[:filters])

    def compute(trace: Trace | None) -> np.ndarray:
        sums = windows.convolve(widened(image[: kernel().shape[2]]), kernel(), window, plane)
        if biases is not None:
            sums += biases
        if trace:
            trace.see(sums)
        if scales is not None:
            if sums.max() > FP16_MAX or sums.min() < -FP16_MAX:
                sums[np.abs(sums) > FP16_MAX] *= np.inf
            sums *= scales
        values = _activated(sums, descriptor)
        if pooling == 1:
            return values
        halving = Slide(pooling, pooling, 0)
        return windows.pool(values, np.maximum, Window(halving, halving), output.shape[1:])

    macs = filters * len(image) * window.area * plane[0] * plane[1]
    return Step(compute, output, macs, "Dense" if descriptor.operation == _DENSE else "Convolution")


KINDS = [Kind(CODE, "MyriadXHwOp", _prepare, "hardware")]
