"""Rewrites a dense layer over many rows as a convolution along them.

The compiler may unroll it into one layer for each row, and then takes minutes.
"""

from tfzoo.graph.openvino import (
    Node,
    Value,
    constant_input,
    floats,
    integers,
    reshaped,
    shape,
    size,
)
from tfzoo_runtime.ov import ops

_MANY_ROWS = 16


def as_convolution(node: Node) -> Value | None:
    data, weights, attributes = node.input_value(0), constant_input(node, 1), node.get_attributes()
    if weights is None or weights.ndim != 2:
        return None
    kernel = weights if attributes["transpose_b"] else weights.T
    channels, depth = kernel.shape
    if (rows := size(data) // depth) < _MANY_ROWS:
        return None
    if attributes["transpose_a"] and len(shape(data)) > 1:
        *outer, down, across = range(len(shape(data)))
        data = ops.transpose(data, integers([*outer, across, down])).output(0)
    columns = ops.transpose(reshaped(data, [rows, depth]), integers([1, 0]))
    image = reshaped(columns, [1, depth, 1, rows])
    product = ops.convolution(
        image, floats(kernel[..., None, None]), [1, 1], [0, 0], [0, 0], [1, 1]
    )
    result = ops.transpose(reshaped(product, [channels, rows]), integers([1, 0]))
    return reshaped(result, list(node.get_output_shape(0)))
