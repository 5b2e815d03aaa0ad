"""Lays a signal that runs down one column along a row instead.

The engine rounds each row up to eight values, and takes a stride along one axis only for a row.
"""

from functools import partial

from tfzoo.graph.openvino import (
    CONVOLUTIONS,
    Model,
    Node,
    Value,
    constant_input,
    create,
    floats,
    integers,
    kind,
    opset,
    reshaped,
    shape,
)
from tfzoo.lowering.myriad.axis import axes_of
from tfzoo.lowering.myriad.engine.edits import Editor
from tfzoo.lowering.myriad.support import POOLS

_BY_AXIS = ("dilations", "kernel", "output_padding", "pads_begin", "pads_end", "strides")


def turn_into_rows(model: Model, editor: Editor) -> None:
    def edit(node: Node) -> None:
        if len(axes := axes_of(node)) != 2:
            return
        down, across = axes
        is_column = across.length == across.outputs == across.kernel == 1
        if is_column and max(down.length, down.outputs) > 1:
            editor.replace(node, node, partial(_as_row, node))

    editor.visit(model, CONVOLUTIONS | POOLS, edit)


def _as_row(node: Node) -> Value:
    batch, channels, length, _ = shape(node.input_value(0))
    inputs = [reshaped(node.input_value(0), [batch, channels, 1, length])]
    if kind(node) in CONVOLUTIONS:
        inputs.append(floats(constant_input(node, 1).swapaxes(-1, -2)))
    if (plane := constant_input(node, 2)) is not None:  # of a transposed layer's output
        inputs.append(integers(plane[::-1]))
    attributes = node.get_attributes()
    attributes |= {name: attributes[name][::-1] for name in _BY_AXIS if name in attributes}
    row = create(kind(node), inputs, attributes, opset=opset(node))
    return reshaped(row, shape(node.output(0)))
