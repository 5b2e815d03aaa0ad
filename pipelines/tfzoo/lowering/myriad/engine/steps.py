"""Exact steps from one convolution to another, each of which lifts one of the engine's limits.

A kernel is [groups, filters, channels, height, width].
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tfzoo.graph.openvino import Value, floats, integers, reshaped, shape, sliced
from tfzoo.lowering.myriad.axis import Axis, spread_out
from tfzoo.lowering.myriad.engine.layer import Layer
from tfzoo.lowering.myriad.engine.views import TRANSPOSE_COST, rearranged
from tfzoo.lowering.myriad.support import LONGEST_KERNEL
from tfzoo_runtime.ov import ops

# No measurement covers a slice with steps, so a transpose is preferred.
_STEPPED_SLICE_COST = 2 * TRANSPOSE_COST


@dataclass(frozen=True)
class Step:
    layer: Layer  # the convolution that is left
    copied: int = 0  # values, of which a transposed one counts as several
    stages: int = 0
    on_input: Callable[[Value], Value] = lambda data: data
    on_kernel: Callable[[np.ndarray], np.ndarray] = lambda kernel: kernel
    on_output: Callable[[Value], Value] = lambda result: result


def strides_into_channels(layer: Layer, stride: int) -> Step:
    """Space to depth, which leaves this stride on both axes. They must not be dilated."""
    blocks = [_excess_stride(axis, stride) for axis in layer.axes]
    axes = []
    for axis, block in zip(layer.axes, blocks, strict=True):
        kernel = math.ceil(axis.kernel / block)
        axes.append(Axis((axis.outputs - 1) * stride + kernel, axis.outputs, kernel, stride))
    channels = layer.channels * math.prod(blocks)
    left = replace(layer, channels=channels, down=axes[0], across=axes[1])

    def on_input(data: Value) -> Value:
        lengths = [axis.length * block for axis, block in zip(axes, blocks, strict=True)]
        data = _fitted(data, [axis.before for axis in layer.axes], lengths)
        return _phases(data, blocks, [layer.groups * channels, axes[0].length, axes[1].length])

    def on_kernel(kernel: np.ndarray) -> np.ndarray:
        height, width = (axis.kernel for axis in axes)
        kernel = _extended(kernel, [height * blocks[0], width * blocks[1]])
        split = kernel.reshape(-1, height, blocks[0], width, blocks[1])
        return split.transpose(0, 2, 4, 1, 3).reshape(*kernel.shape[:2], channels, height, width)

    return Step(left, (1 + TRANSPOSE_COST) * left.input_size, 2, on_input, on_kernel)


def dilation_into_rows(layer: Layer) -> Step:
    """Space to batch, with the phases stacked down one image. The strides must be 1.

    The convolution that is left pads by half its kernel, which the engine does by itself.
    """
    rates = [axis.dilation for axis in layer.axes]
    margins, lengths, kept = [], [], []
    for axis, is_stacked in zip(layer.axes, (True, False), strict=True):
        half = axis.kernel // 2 * axis.dilation
        margin, first = max(axis.before - half, 0), max(half - axis.before, 0)
        # Rows of zeros keep each phase's windows out of the next.
        length = max(margin + axis.length, first + axis.outputs) + half * is_stacked
        margins.append(margin)
        lengths.append(math.ceil(length / axis.dilation) * axis.dilation)
        kept.append(range(first, first + axis.outputs))
    plane = [lengths[0] * rates[1], lengths[1] // rates[1]]
    down, across = (
        Axis(length, length, axis.kernel, before=axis.kernel // 2)
        for length, axis in zip(plane, layer.axes, strict=True)
    )
    left = replace(layer, down=down, across=across)

    def on_input(data: Value) -> Value:
        return _phases(_fitted(data, margins, lengths), rates, [shape(data)[1], *plane])

    def on_output(result: Value) -> Value:
        return cropped(interleaved(result, rates, [shape(result)[1], *lengths]), kept)

    pads = lengths != [axis.length for axis in layer.axes]
    copied = (pads + TRANSPOSE_COST) * (left.input_size + left.output_size)
    return Step(left, copied, 4 if pads else 2, on_input, on_output=on_output)


def taps_into_channels(layer: Layer, stride: int, kernel: Sequence[int]) -> Step:
    """Cuts the kernel into pieces of this size, each of which reads its own shifted copy of the
    input. One convolution sums them all, so no partial sum is rounded."""
    steps = [_excess_stride(axis, stride) for axis in layer.axes]
    starts = list(itertools.product(*map(_piece_starts, layer.axes, steps, kernel)))
    down, across = (
        Axis((axis.outputs - 1) * stride + size, axis.outputs, size, stride)
        for axis, size in zip(layer.axes, kernel, strict=True)
    )

    def on_kernel(weights: np.ndarray) -> np.ndarray:
        reach = np.max(starts, axis=0) + np.multiply(steps, kernel)
        spread = _extended(spread_out(weights, [axis.dilation for axis in layer.axes]), reach)
        pieces = (spread[..., top :: steps[0], left :: steps[1]] for top, left in starts)
        return np.concatenate([piece[..., : kernel[0], : kernel[1]] for piece in pieces], axis=2)

    uncut = [
        replace(new, length=old.length, before=old.before)
        for old, new in zip(layer.axes, (down, across), strict=True)
    ]
    if len(starts) == 1 and steps == [1, 1] and all(axis.reaches_the_end for axis in uncut):
        return Step(replace(layer, down=uncut[0], across=uncut[1]), on_kernel=on_kernel)

    def on_input(data: Value) -> Value:
        spans = np.multiply(steps, [down.length - 1, across.length - 1]) + 1
        lengths = (np.max(starts, axis=0) + spans).tolist()
        data = _fitted(data, [axis.before for axis in layer.axes], lengths, may_be_longer=True)
        copies = [cropped(data, list(map(range, each, each + spans, steps))) for each in starts]
        return _joined_by_group(copies, layer.groups)

    left = replace(layer, channels=layer.channels * len(starts), down=down, across=across)
    each = 1 if steps == [1, 1] else _STEPPED_SLICE_COST
    copied = layer.input_size + each * left.input_size
    return Step(left, copied, 1 + len(starts), on_input, on_kernel)


def piece_sizes(axis: Axis, stride: int) -> list[int]:
    """Returns the shortest piece for each number of pieces that the axis can be cut into."""
    step = _excess_stride(axis, stride)
    sizes = range(LONGEST_KERNEL, 0, -1)
    return list({len(_piece_starts(axis, step, size)): size for size in sizes}.values())


def _excess_stride(axis: Axis, stride: int) -> int:
    return axis.stride // stride if axis.outputs > 1 else 1


def _piece_starts(axis: Axis, step: int, size: int) -> list[int]:
    """Returns where pieces must start to cover the taps. Each has `size` places, `step` apart."""
    starts: list[int] = []
    covered_to: dict[int, int] = {}
    for tap in range(0, axis.extent, axis.dilation):
        if tap >= covered_to.get(tap % step, 0):
            starts.append(tap)
            covered_to[tap % step] = tap + size * step
    return starts


def _extended(kernel: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    missing = np.maximum(np.subtract(sizes, kernel.shape[-2:]), 0)
    return np.pad(kernel, [(0, 0)] * (kernel.ndim - 2) + [(0, each) for each in missing])


def _fitted(
    data: Value, margins: Sequence[int], lengths: Sequence[int], may_be_longer: bool = False
) -> Value:
    """Returns the image behind these margins of zeros, padded or cut to these lengths."""
    after = np.maximum(np.subtract(lengths, margins) - shape(data)[2:], 0)
    if any(margins) or after.any():
        amounts = integers([0, 0, *margins]), integers([0, 0, *after])
        data = ops.pad(data, *amounts, "constant", floats(0)).output(0)
    return data if may_be_longer else cropped(data, list(map(range, lengths)))


def cropped(data: Value, plane: Sequence[range]) -> Value:
    return sliced(data, [*map(range, shape(data)[:2]), *plane])


def _phases(data: Value, blocks: Sequence[int], item: Sequence[int]) -> Value:
    """Returns each channel's phases one after the other, with each item in this shape."""
    batch, channels, height, width = shape(data)
    split = [batch * channels, height // blocks[0], blocks[0], width // blocks[1], blocks[1]]
    return rearranged(data, split, [0, 2, 4, 1, 3], [batch, *item])


def interleaved(data: Value, blocks: Sequence[int], item: Sequence[int]) -> Value:
    """Returns images of this shape from each channel's phases."""
    batch, (channels, height, width) = shape(data)[0], item
    split = [batch * channels, *blocks, height // blocks[0], width // blocks[1]]
    return rearranged(data, split, [0, 3, 1, 4, 2], [batch, *item])


def _joined_by_group(copies: list[Value], groups: int) -> Value:
    if len(copies) == 1:
        return copies[0]
    if groups == 1:
        return ops.concat(copies, 1).output(0)
    batch, channels, *plane = shape(copies[0])
    grouped = [batch, groups, channels // groups, math.prod(plane)]
    joined = ops.concat([reshaped(each, grouped) for each in copies], 2)
    return reshaped(joined, [batch, channels * len(copies), *plane])
