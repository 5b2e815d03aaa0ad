"""Decomposes the ops that current OpenVINO fuses, and that no release with a Myriad plugin has."""

import numpy as np

from tfzoo.graph.openvino import Node, Rule, Value, as_value, floats, integers, redirect
from tfzoo_runtime.ov import ops, ov


def _attention(node: Node) -> Node:
    """Returns `softmax(query @ key.T * scale + mask) @ value`."""
    query, key, value, *optional = node.input_values()
    mask, scale = [*optional, None, None][:2]
    if scale is None:
        depth = ops.convert(_length(query, -1), ov.Type.f32)
        scale = ops.power(depth, floats(-0.5))
    scores = ops.multiply(ops.matmul(query, key, False, True), scale)
    if node.get_attributes()["causal"]:
        rows, columns = (_positions(tensor) for tensor in (query, key))
        mask = ops.less_equal(columns, ops.unsqueeze(rows, integers([1]))).output(0)
    if mask is not None and mask.get_element_type() == ov.Type.boolean:
        scores = ops.select(mask, scores, floats(np.finfo(np.float32).min))
    elif mask is not None:
        scores = ops.add(scores, mask)
    last_axis = scores.get_output_partial_shape(0).rank.get_length() - 1
    return ops.matmul(ops.softmax(scores, last_axis), value, False, False)


def _length(value: Value, axis: int) -> Node:
    rank = value.get_partial_shape().rank.get_length()
    return ops.gather(ops.shape_of(value), integers(axis % rank), integers(0))


def _positions(sequence: Value) -> Node:
    return ops.range(integers(0), _length(sequence, -2), integers(1))


def _group_norm(node: Node) -> Node:
    data, scale, shift = node.input_values()
    attributes = node.get_attributes()
    groups = ops.reshape(data, integers([0, attributes["num_groups"], -1]), True)
    normal = ops.mvn(groups, integers([2]), True, attributes["epsilon"], "inside_sqrt")
    per_channel = integers([-1] + [1] * (data.get_partial_shape().rank.get_length() - 2))
    scale, shift = (ops.reshape(vector, per_channel, False) for vector in (scale, shift))
    return ops.add(ops.multiply(ops.reshape(normal, ops.shape_of(data), False), scale), shift)


def _promoted(node: Node) -> None:
    for value, output in zip(node.input_values(), node.outputs(), strict=True):
        converted = as_value(ops.convert(value, output.get_element_type()))
        redirect(output, converted)


RULES: dict[str, Rule] = {
    "ConvertPromoteTypes": _promoted,
    "GroupNormalization": _group_norm,
    "ScaledDotProductAttention": _attention,
}
