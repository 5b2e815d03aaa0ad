"""Nodes that normalise by statistics of the current batch."""

from collections.abc import Iterable

import numpy as np

from tfzoo.graph import ops
from tfzoo.graph.evaluate import Evaluator
from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node

_TOWARDS_THE_ROOT = (
    ops.CARRIERS | ops.RESHAPES | ops.ADDS | ops.MERGES | {"Mul", "Sub", "Cast", "Sqrt", "Rsqrt"}
)


def in_training_mode(node: Node) -> bool:
    return node.op in ops.FUSED_BATCH_NORMS and node.attr("is_training", True)


def batch_statistics(graph: Graph, path: Iterable[Node]) -> list[Node]:
    """Fused batch norms in training mode, and the variance node of each spelled-out one."""
    nodes = list(path)
    varying = graph.descendants(node for node in nodes if node.op in ops.SOURCES)
    return [
        node
        for node in nodes
        if node in varying and (in_training_mode(node) or _is_batch_variance(graph, node))
    ]


def _is_batch_variance(graph: Graph, node: Node) -> bool:
    if node.op not in ("Mean", "Sum") or node.inputs[0].op not in ("SquaredDifference", "Square"):
        return False
    axes = Evaluator()(node.inputs[1])
    if axes is None or 0 not in axes:
        return False
    after = graph.descendants([node], through=lambda reader: reader.op in _TOWARDS_THE_ROOT)
    return any(reader.op in ("Sqrt", "Rsqrt") for reader in after)


def never_updated(statistic: np.ndarray | None) -> bool:
    """A moving statistic that was not saved, or is still all zeros or all ones."""
    return statistic is None or not statistic.any() or bool((statistic == 1).all())
