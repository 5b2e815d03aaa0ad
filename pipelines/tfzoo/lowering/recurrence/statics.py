"""Computes ahead all that follows from static shapes, and so makes further shapes static."""

import math
from collections.abc import Sequence

from tfzoo.graph import Graph, Node, Tensor, static_shapes
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.shapes import Shape, infer_shapes

Shapes = dict[Tensor, list[int]]  # of the tensors whose shape is static


def settle(graph: Graph, roots: Sequence[Tensor]) -> Shapes:
    """Prunes the graph to the roots, folds what lies outside its loops and branches, and returns
    the static shapes there."""
    while True:
        graph.prune(roots)
        order = graph.ancestors(roots)
        contexts = Contexts(order)
        plain = [node for node in order if not contexts.after(node)]
        shapes = infer_shapes(graph)
        if not static_shapes.fold(graph, plain, shapes, most_bytes=math.inf):
            return _static(graph, shapes, set(plain))


def _static(graph: Graph, inferred: dict[str, Shape], nodes: set[Node]) -> Shapes:
    known = {name: shape for name, shape in inferred.items() if shape is not None}
    tensors = {graph.tensor(name): shape for name, shape in known.items() if -1 not in shape}
    return {tensor: shape for tensor, shape in tensors.items() if tensor.node in nodes}
