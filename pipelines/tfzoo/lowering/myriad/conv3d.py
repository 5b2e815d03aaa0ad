"""Rewrites a 3-D convolution as one 2-D convolution.

The compiler would unroll it into a 2-D one for each slice and tap, and take minutes over each
layer. Here the slices are stacked along the height, and the taps in depth along the channels.
"""

from tfzoo.graph.openvino import (
    Node,
    Value,
    constant_input,
    floats,
    integers,
    reshaped,
    shape,
    sliced,
)
from tfzoo_runtime.ov import ops


def as_2d(node: Node) -> Value | None:
    kernel, data = constant_input(node, 1), node.input_value(0)
    if kernel is None or kernel.ndim != 5:
        return None
    attributes = node.get_attributes()
    strides, rates = attributes["strides"], attributes["dilations"]
    before, after = attributes["pads_begin"], attributes["pads_end"]
    batch, channels, depth, height, width = shape(data)
    _, filters, new_depth, new_height, new_width = shape(node.output(0))

    # Each slice brings its own padding rows, so that no window reaches into the next slice.
    rows = height + before[1] + after[1]
    rows += -rows % strides[1]
    data = reshaped(data, [batch, channels * depth, height, width])
    data = _padded(data, before[1], rows - height - before[1])
    data = _padded(reshaped(data, [batch, channels, depth, rows * width]), before[0], after[0])
    starts = range(0, kernel.shape[2] * rates[0], rates[0])
    taps = [_rows(data, range(at, at + new_depth * strides[0], strides[0])) for at in starts]
    stacked = reshaped(ops.concat(taps, 1), [batch, len(taps) * channels, new_depth * rows, width])

    flat = kernel.transpose(0, 2, 1, 3, 4).reshape(filters, -1, *kernel.shape[3:])
    overhang = (kernel.shape[3] - 1) * rates[1]
    result = ops.convolution(
        stacked, floats(flat), strides[1:], [0, before[2]], [overhang, after[2]], rates[1:]
    )
    result = reshaped(result, [batch, filters * new_depth, rows // strides[1], new_width])
    return reshaped(_rows(result, range(new_height)), shape(node.output(0)))


def _padded(data: Value, before: int, after: int) -> Value:
    if not before + after:
        return data
    amounts = integers([0, 0, before, 0]), integers([0, 0, after, 0])
    return ops.pad(data, *amounts, "constant", floats(0)).output(0)


def _rows(data: Value, rows: range) -> Value:
    ranges = [range(length) for length in shape(data)]
    ranges[2] = rows
    return sliced(data, ranges)
