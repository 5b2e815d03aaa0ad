"""Rewrites a padding into what the device takes: part of a convolution, or a layer over four axes,
of which no mirrored one is short."""

import math
from typing import Any

import numpy as np

from tfzoo.graph.openvino import (
    Node,
    Value,
    constant_input,
    create,
    integers,
    is_static,
    kind,
    picked,
    reshaped,
    shape,
    size,
    wants_host,
)
from tfzoo_runtime.ov import ops


def as_four_axes(node: Node) -> Value | None:
    data, _, _, *fill = node.input_values()
    before, after = constant_input(node, 1), constant_input(node, 2)
    if before is None or after is None:
        return None
    mode, lengths = node.get_attributes()["pad_mode"], shape(data)
    missing = 4 - len(lengths)
    four_axes = [1] * missing + lengths
    # 2021.4 refuses to reflect an image with a side of 1, even where that side is not padded.
    if missing < 0 or (mode == "reflect" and min(four_axes[2:]) < 2):
        for axis in np.flatnonzero(before + after):
            data = _along(data, int(axis), (before[axis], after[axis]), mode, fill)
        return data
    if not missing:
        return None
    amounts = [integers([0] * missing + list(amount)) for amount in (before, after)]
    return reshaped(
        ops.pad(reshaped(data, four_axes), *amounts, mode, *fill), shape(node.output(0))
    )


def _along(data: Value, axis: int, margins: tuple[int, int], mode: Any, fill: list[Value]) -> Value:
    lengths = shape(data)
    if mode != "constant":
        return picked(data, axis, np.pad(np.arange(lengths[axis]), margins, mode))
    rows = [1, math.prod(lengths[:axis]), lengths[axis], math.prod(lengths[axis + 1 :])]
    amounts = [integers([0, 0, margin, 0]) for margin in margins]
    lengths[axis] += sum(margins)
    return reshaped(ops.pad(reshaped(data, rows), *amounts, mode, *fill), lengths)


def into_convolution(node: Node) -> Node | None:
    """Makes zeros that lie before a 1-D layer's added axis the convolution's own padding."""
    moves, pad = [], node.input_value(0).get_node()
    while kind(pad) in ("Reshape", "Transpose", "Unsqueeze") and is_static(pad):
        moves.append(pad)
        pad = pad.input_value(0).get_node()
    if not moves or (margins := _zero_margins(pad)) is None or wants_host(pad):
        return None
    data = pad.input_value(0)
    for move in reversed(moves):
        old, new = (np.array(shape(each)) for each in (move.input_value(0), move.output(0)))
        if kind(move) == "Transpose" and (order := constant_input(move, 1)) is not None:
            data, margins = ops.transpose(data, integers(order)).output(0), margins[:, order]
        elif kind(move) != "Transpose" and np.array_equal(old[old > 1], new[new > 1]):
            margins, long_margins = np.zeros([2, len(new)], int), margins[:, old > 1]
            margins[:, new > 1] = long_margins
            data = reshaped(data, (new - margins.sum(0)).tolist())
        else:
            return None
    if margins[:, :2].any():
        return None
    attributes = node.get_attributes() | {"auto_pad": "explicit"}
    for name, margin in zip(("pads_begin", "pads_end"), margins[:, 2:], strict=True):
        attributes[name] = (attributes[name] + margin).tolist()
    return create(kind(node), [data, node.input_value(1)], attributes, opset=1)


def _zero_margins(pad: Node) -> np.ndarray | None:
    """Returns how many zeros it puts before and after each axis, if that is all it does."""
    if kind(pad) != "Pad" or pad.get_attributes()["pad_mode"] != "constant" or not is_static(pad):
        return None
    before, after, *fill = (constant_input(pad, i) for i in range(1, pad.get_input_size()))
    if any(each is None for each in (before, after, *fill)) or np.any(fill):
        return None
    return np.array([before, after]) if size(pad.input_value(0)) else None
