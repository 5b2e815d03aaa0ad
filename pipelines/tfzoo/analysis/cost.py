"""Multiply-accumulates of one call."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tf import run_graph


class Meter:
    """Counts those of convolutions and matrix products, at the sizes that a run gives them.

    It adds nodes to the graph, whose values the run must fetch. A layer inside a loop or a branch
    cannot be observed, and counts as one use of its weights.
    """

    def __init__(self, graph: Graph, order: Sequence[Node], contexts: Contexts) -> None:
        self._unobserved = 0
        self._observed: dict[Node, list[str]] = {}
        for node in order:
            if node.op not in op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS:
                continue
            if contexts.running(node):
                kernel = graph.ancestors(
                    node.inputs[1:2], stop=lambda n: n.op not in op_kinds.CARRIERS
                )[0]
                self._unobserved += kernel.value.size if kernel.op == "Const" else 0
                continue
            positions = node.inputs[2] if "BackpropInput" in node.op else node.out()
            self._observed[node] = [
                str(graph.add("Shape", f"{node.name}/measured", [tensor]))
                for tensor in (positions, node.inputs[1])
            ]
        self.fetches = [name for pair in self._observed.values() for name in pair]

    def total(self, fetched: Mapping[str, np.ndarray]) -> int:
        return self._unobserved + sum(
            _layer(node, fetched[places].tolist(), fetched[weights].tolist())
            for node, (places, weights) in self._observed.items()
        )


def multiply_accumulates(frozen: FrozenModel, feeds: dict[str, np.ndarray]) -> int:
    graph = frozen.graph.copy()
    order = graph.ancestors(graph.tensor(name) for name in frozen.output_names)
    meter = Meter(graph, order, Contexts(order))
    return meter.total(run_graph(graph, meter.fetches, feeds) if meter.fetches else {})


def _layer(node: Node, positions: Sequence[int], kernel: Sequence[int]) -> int:
    if node.op in op_kinds.CONVOLUTIONS:
        return math.prod(positions[:-1]) * math.prod(kernel)
    transposed = node.attr("transpose_b") or node.attr("adj_y")
    return math.prod(positions) * kernel[-1 if transposed else -2]
