"""Nodes that normalise by statistics of the current batch."""

from collections.abc import Iterable

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import Graph
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.node import Node

_ELEMENTWISE = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.ADDS
    | op_kinds.MERGES
    | op_kinds.DIVISIONS
    | op_kinds.SELECTS
    | op_kinds.named("Mul Sub Neg Abs Cast Sqrt Rsqrt Square Pow Reciprocal Maximum Minimum Relu")
)


def in_training_mode(node: Node) -> bool:
    return node.op in op_kinds.FUSED_BATCH_NORMS and node.attr("is_training", True)


def batch_statistics(graph: Graph, path: Iterable[Node]) -> list[Node]:
    """Returns the fused batch norms in training mode, and each spelled-out one's variance."""
    nodes = list(path)
    varying = graph.descendants(node for node in nodes if node.op in op_kinds.SOURCES)
    return [
        node
        for node in nodes
        if node in varying and (in_training_mode(node) or _is_batch_variance(graph, node))
    ]


def reduces_batch(node: Node) -> bool:
    """Returns whether the node sums or averages over the first axis, or over unknown axes."""
    if node.op not in ("Mean", "Sum"):
        return False
    axes = evaluate(node.inputs[1])
    return axes is None or 0 in axes


def derived_from(graph: Graph, reductions: Iterable[Node]) -> set[Node]:
    """Returns the reductions, and what elementwise arithmetic makes of them."""
    return graph.descendants(reductions, through=lambda node: node.op in _ELEMENTWISE)


def _is_batch_variance(graph: Graph, node: Node) -> bool:
    if not reduces_batch(node):
        return False
    summed = node.inputs[0]
    squares = summed.op in ("SquaredDifference", "Square", "Pow") or (
        summed.op == "Mul" and len(set(summed.inputs)) == 1
    )
    return squares and any(n.op in ("Sqrt", "Rsqrt", "Pow") for n in derived_from(graph, [node]))


def never_updated(statistic: np.ndarray | None) -> bool:
    """Returns whether a moving statistic was not saved, or is still all zeros or all ones."""
    return statistic is None or not statistic.any() or bool((statistic == 1).all())
