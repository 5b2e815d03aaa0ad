"""Multiply-accumulates of one call."""

import math
from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.passes.frozen import FrozenModel


def multiply_accumulates(frozen: FrozenModel, feeds: dict[str, np.ndarray]) -> int:
    """Of convolutions and matrix products, at the sizes that these inputs give them.

    A layer inside a loop or a branch cannot be observed, and counts as one use of its weights.
    """
    from tfzoo.tf import run_graph

    graph = frozen.graph.copy()
    order = graph.ancestors(graph.tensor(name) for name in frozen.output_names)
    contexts = Contexts(order)
    total, observed = 0, {}
    for node in order:
        if node.op not in op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS:
            continue
        if contexts.running(node):
            kernel = graph.ancestors(
                node.inputs[1:2], stop=lambda n: n.op not in op_kinds.CARRIERS
            )[0]
            total += kernel.value.size if kernel.op == "Const" else 0
            continue
        positions = node.inputs[2] if "BackpropInput" in node.op else node.out()
        observed[node] = [
            str(graph.add("Shape", f"{node.name}/measured", [tensor]))
            for tensor in (positions, node.inputs[1])
        ]
    if observed:
        shapes = run_graph(graph, [name for pair in observed.values() for name in pair], feeds)
        for node, (places, weights) in observed.items():
            total += _layer(node, shapes[places].tolist(), shapes[weights].tolist())
    return total


def _layer(node: Node, positions: Sequence[int], kernel: Sequence[int]) -> int:
    if node.op in op_kinds.CONVOLUTIONS:
        return math.prod(positions[:-1]) * math.prod(kernel)
    transposed = node.attr("transpose_b") or node.attr("adj_y")
    return math.prod(positions) * kernel[-1 if transposed else -2]
