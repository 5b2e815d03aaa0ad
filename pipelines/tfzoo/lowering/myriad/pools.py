"""Rewrites pools into the forms that the device computes rightly."""

import numpy as np

from tfzoo.graph.openvino import Node, Value, create, floats, integers, kind, opset, reshaped, shape
from tfzoo.lowering.myriad.axis import Axis, axes_of
from tfzoo.lowering.openvino.model_repairs import pads_before, prevent_fusion
from tfzoo_runtime.ov import ops


def _real_shares(axis: Axis) -> np.ndarray:
    """Returns the share of each window that is not padding."""
    starts = np.arange(axis.outputs) * axis.stride - axis.before
    return (np.minimum(starts + axis.kernel, axis.length) - starts.clip(0)) / axis.kernel


def _pooled(like: Node, data: Value, axes: list[Axis], counts_padding: bool = False) -> Value:
    attributes: dict[str, object] = {
        "kernel": [axis.kernel for axis in axes],
        "strides": [axis.stride for axis in axes],
        "pads_begin": [axis.before for axis in axes],
        "pads_end": [axis.after for axis in axes],
        "rounding_type": "floor",
        "auto_pad": "explicit",
    }
    if kind(like) == "AvgPool":
        attributes["exclude-pad"] = like.get_attributes()["exclude-pad"] and not counts_padding
    return create(kind(like), [data], attributes, opset=1).output(0)


def as_planar(node: Node) -> Value | None:
    """Returns a pool over one or three axes as pools over two."""
    data, (batch, channels, *lengths) = node.input_value(0), shape(node.input_value(0))
    if opset(node) != 1 or len(lengths) not in (1, 3):
        return None
    *outer, last = axes_of(node)
    if not outer:
        row = _pooled(node, reshaped(data, [batch, channels, 1, last.length]), [Axis(1, 1), last])
        return reshaped(row, shape(node.output(0)))
    depth, height = outer
    planes = reshaped(data, [batch, channels * depth.length, height.length, last.length])
    area = height.outputs * last.outputs
    stacks = reshaped(_pooled(node, planes, [height, last]), [batch, channels, depth.length, area])
    return reshaped(_pooled(node, stacks, [depth, Axis(area, area)]), shape(node.output(0)))


def counting_padding(node: Node) -> Node | None:
    """Returns a padded average as one that counts its padding, times a map that undoes this."""
    if opset(node) != 1 or not node.get_attributes()["exclude-pad"]:
        return None
    data, axes = node.input_value(0), axes_of(node)
    if len(axes) != 2 or not any(axis.before or axis.after for axis in axes):
        return None
    correction = 1 / np.outer(*map(_real_shares, axes))
    # The engine can pad by itself only where that is half a kernel on every side.
    if any(not axis.before == axis.after == axis.kernel // 2 for axis in axes):
        before = integers([0, 0, *(axis.before for axis in axes)])
        after = integers([0, 0, *(axis.after for axis in axes)])
        data = ops.pad(data, before, after, "constant", floats(0)).output(0)
        axes = [Axis(a.before + a.length + a.after, a.outputs, a.kernel, a.stride) for a in axes]
    average = _pooled(node, data, axes, counts_padding=True)
    return ops.multiply(average, floats(correction[None, None]))


def keep_padding_apart(pool: Node) -> None:
    """2021.4 fuses a Pad into a pool, which then ignores the zeros that it should have seen."""
    for pad in pads_before(pool):
        prevent_fusion(pad)
