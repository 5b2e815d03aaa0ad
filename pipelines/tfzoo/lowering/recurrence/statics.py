"""Computes ahead all that follows from static shapes, and so makes further shapes static."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.interpreter import Interpreter, Traced, unknown
from tfzoo.graph.shapes import Shape, infer_shapes

Shapes = dict[Tensor, list[int]]  # of the tensors whose shape is static
_NEVER_FOLDED = op_kinds.CONTROL_FLOW | {"Const", "Split", "Unpack"}  # a constant has one output


def settle(graph: Graph, roots: Sequence[Tensor]) -> Shapes:
    """Prunes the graph to the roots, folds what lies outside its loops and branches, and returns
    the static shapes there."""
    while True:
        graph.prune(roots)
        order = graph.ancestors(roots)
        contexts = Contexts(order)
        plain = [node for node in order if not contexts.after(node)]
        shapes = _static(graph, infer_shapes(graph), set(plain))
        if not _fold(graph, plain, shapes):
            return shapes


def _static(graph: Graph, inferred: dict[str, Shape], nodes: set[Node]) -> Shapes:
    known = {name: shape for name, shape in inferred.items() if shape is not None}
    tensors = {graph.tensor(name): shape for name, shape in known.items() if -1 not in shape}
    return {tensor: shape for tensor, shape in tensors.items() if tensor.node in nodes}


def _fold(graph: Graph, nodes: list[Node], shapes: Shapes) -> bool:
    """Returns whether anything changed."""
    readers = (node for node in nodes if node.op in op_kinds.SHAPE_READERS)
    measured = {node: node.inputs[0] for node in readers if node.inputs[0] in shapes}
    given = {}
    for node, tensor in measured.items():
        blank = unknown(shapes[tensor], tensor.dtype.numpy if tensor.dtype.is_float else np.int8)
        if (value := Interpreter({tensor: blank}).constant(node.out())) is not None:
            given[node.out()] = Traced(value.astype(node.out().dtype.numpy))
    interpreter = Interpreter(given)
    candidates = [node for node in nodes if node.op not in _NEVER_FOLDED]
    values = {node: interpreter.constant(node.out()) for node in candidates}
    folded = {node: value for node, value in values.items() if value is not None}
    for node, value in folded.items():
        graph.become_constant(node, np.asarray(value, node.out().dtype.numpy))
        graph.connect(node, controls=[])
    return bool(folded)
