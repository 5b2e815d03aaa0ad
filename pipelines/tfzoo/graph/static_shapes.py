"""Computes ahead what follows from the sizes that are static."""

from collections.abc import Iterable, Mapping

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import Graph
from tfzoo.graph.interpreter import Interpreter, Traced, unknown
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.shapes import Shape

_SEVERAL_OUTPUTS = op_kinds.named("ShapeN Split Unpack")  # a constant has only one
_NEVER_FOLDED = op_kinds.CONTROL_FLOW | _SEVERAL_OUTPUTS | {"Const"}
_PICKS = ("StridedSlice", "Gather", "GatherV2")


def fold(
    graph: Graph, nodes: Iterable[Node], shapes: Mapping[str, Shape], most_bytes: float = 2**20
) -> bool:
    """Makes a constant of each of these nodes that the shapes decide. Returns whether any was.

    The constants wait for no other node, and so leave any loop or branch.
    """
    candidates = [node for node in nodes if node.op not in _NEVER_FOLDED]
    known: dict[Tensor, Traced] = {}
    for node in candidates:
        if node.op in op_kinds.SHAPE_READERS and node.out().dtype != "string":
            known |= _known_sizes(graph, node, shapes.get(str(node.inputs[0])))
    interpreter = Interpreter(known)
    values = {node: interpreter.constant(node.out()) for node in candidates}
    folded = {node: v for node, v in values.items() if v is not None and v.nbytes <= most_bytes}
    for node, value in folded.items():
        graph.become_constant(node, np.asarray(value, node.out().dtype.numpy))
        graph.connect(node, controls=[])
    return bool(folded)


def _known_sizes(graph: Graph, reader: Node, shape: Shape) -> dict[Tensor, Traced]:
    """Returns the reader's value if the whole shape is static, or else the picks of its sizes."""
    dtype = reader.out().dtype.numpy
    if shape is not None and -1 not in shape:
        value = Interpreter({reader.inputs[0]: unknown(shape)}).constant(reader.out())
        return {} if value is None else {reader.out(): Traced(value.astype(dtype))}
    if shape is None or reader.op != "Shape":
        return {}
    interpreter = Interpreter({reader.out(): Traced(np.array(shape, dtype))})
    picks = (n for n in graph.consumers(reader) if reader.out() not in n.inputs[1:])
    values = {node.out(): interpreter.constant(node.out()) for node in picks if node.op in _PICKS}
    return {tensor: Traced(v) for tensor, v in values.items() if v is not None and -1 not in v}
