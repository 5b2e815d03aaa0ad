"""Counts multiply-accumulates: from static shapes, or by nodes that count them during a run."""

import math

import numpy as np

from tfzoo.graph.openvino import (
    Model,
    Node,
    Value,
    bodies,
    floats,
    integers,
    is_static,
    kind,
    shape,
    size,
)
from tfzoo_runtime.ov import ops

_RECURRENT_WEIGHTS = {
    "GRUCell": (2, 3),
    "GRUSequence": (3, 4),
    "LSTMCell": (3, 4),
    "LSTMSequence": (4, 5),
    "RNNCell": (2, 3),
    "RNNSequence": (3, 4),
}
# A product of some dimensions of each of several tensors.
_Term = list[tuple[Value, slice]]
_ALL = slice(None)


def _terms(node: Node) -> list[_Term]:
    op, inputs = kind(node), node.input_values()
    if op in ("Convolution", "GroupConvolution"):
        return [[(node.output(0), _ALL), (inputs[1], slice(1 + op.startswith("Group"), None))]]
    if op in ("ConvolutionBackpropData", "GroupConvolutionBackpropData"):
        return [[(inputs[0], _ALL), (inputs[1], slice(1 + op.startswith("Group"), None))]]
    if op == "MatMul":
        inner = slice(-2, -1) if node.get_attributes()["transpose_a"] else slice(-1, None)
        return [[(node.output(0), _ALL), (inputs[0], inner)]]
    weights = _RECURRENT_WEIGHTS.get(op, ())
    return [[(inputs[0], slice(-1)), (inputs[index], _ALL)] for index in weights]


def multiplies(node: Node) -> bool:
    return bool(_terms(node))


def static_macs(node: Node) -> int:
    terms = _terms(node)
    if not terms or not is_static(node):
        return 0
    return sum(math.prod(math.prod(shape(value)[axes]) for value, axes in term) for term in terms)


def add_counter(model: Model) -> Value:
    """Adds a scalar that counts the MACs of one run, also with dynamic shapes and loops."""
    nodes = model.get_ordered_ops()
    total = floats(sum(map(static_macs, nodes)))
    for node in nodes:
        if kind(node) == "Loop":
            total = ops.add(total, _loop_counter(node))
        elif bodies(node):  # a branch counts as its larger side, a TensorIterator by its steps
            most = max(sum(map(static_macs, body.get_ordered_ops())) for body in bodies(node))
            steps = node.get_num_iterations() if kind(node) == "TensorIterator" else 1
            total = ops.add(total, floats(most * max(steps, 1)))
        elif not is_static(node):
            for term in _terms(node):
                total = ops.add(total, ops.multiply(*(_product(*factor) for factor in term)))
    return total.output(0)


def _product(value: Value, axes: slice) -> Node:
    if value.get_partial_shape().is_static and axes == _ALL:
        return floats(size(value))
    begin, end = integers([axes.start or 0]), integers([axes.stop or 0])
    dimensions = ops.strided_slice(
        ops.shape_of(value), begin, end, integers([1]), [0], [int(axes.stop is None)]
    )
    return ops.reduce_prod(ops.convert(dimensions, np.float32), integers([0]))


def _loop_counter(loop: Node) -> Node | Value:
    body = loop.get_function()
    if not any(multiplies(node) or bodies(node) for node in body.get_ordered_ops()):
        return floats(0)
    so_far = ops.parameter([], np.float32)
    after = ops.result(ops.add(so_far, add_counter(body)))
    body.add_parameters([so_far])
    body.add_results([after])
    loop.set_merged_input(so_far, floats(0).output(0), after.output(0))
    return loop.get_iter_value(after.output(0), -1)
