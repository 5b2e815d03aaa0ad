"""Nodes that normalise by statistics of the current batch."""

from collections.abc import Iterable, Sequence

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import Graph
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import history, reached_by_value, value_operands
from tfzoo.graph.walk import reachable

_ELEMENTWISE = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.ADDS
    | op_kinds.MERGES
    | op_kinds.DIVISIONS
    | op_kinds.SELECTS
    | op_kinds.named("Mul Sub Neg Abs Cast Sqrt Rsqrt Square Pow Reciprocal Maximum Minimum Relu")
    | {"SquaredDifference", "BiasAdd", "AddN"}
)
_REDUCTIONS = ("Mean", "Sum", "Max", "Min")
_CENTRING = op_kinds.CARRIERS | op_kinds.named("SquaredDifference Square Pow Sub Abs Cast")
_SQUARES = ("SquaredDifference", "Square", "Pow")
_INVERSIONS = ("Rsqrt", "Reciprocal", "Inv", "Pow")


def in_training_mode(node: Node) -> bool:
    return node.op in op_kinds.FUSED_BATCH_NORMS and node.attr("is_training", True)


def batch_statistics(graph: Graph, path: Iterable[Node]) -> list[Node]:
    """Returns the fused batch norms in training mode, and each decomposed one's variance."""
    nodes = list(path)
    varying = graph.descendants(node for node in nodes if node.op in op_kinds.SOURCES)
    return [
        node
        for node in nodes
        if node in varying and (in_training_mode(node) or _is_batch_variance(graph, node))
    ]


def reduces_batch(node: Node) -> bool:
    """Returns whether the node reduces over the first axis, or over unknown axes."""
    if node.op not in _REDUCTIONS:
        return False
    axes, shape = evaluate(node.inputs[1]), recorded_shape(node.inputs[0])
    if axes is None or 0 in axes:
        return True
    if shape is None:  # then the axes before the channels are taken for all of them
        return bool(axes.size and axes.max() < -1)
    return -len(shape) in axes


def derived_from(graph: Graph, reductions: Iterable[Node]) -> set[Node]:
    """Returns the reductions, and what elementwise arithmetic makes of them."""
    return graph.descendants(reductions, through=lambda node: node.op in _ELEMENTWISE)


def is_variance(node: Node) -> bool:
    """Returns whether the node sums or averages squares, which may be weighted."""
    if node.op not in ("Mean", "Sum"):
        return False
    summed = node.inputs[0]
    factors = summed.inputs if summed.op == "Mul" else (summed,)
    return len(set(factors)) < len(factors) or any(factor.op in _SQUARES for factor in factors)


def _is_batch_variance(graph: Graph, node: Node) -> bool:
    if not is_variance(node) or not reduces_batch(node):
        return False
    return any(n.op in ("Sqrt", "Rsqrt", "Pow") for n in derived_from(graph, [node]))


def never_updated(statistic: np.ndarray | None) -> bool:
    """Returns whether a moving statistic was not saved, or is still all zeros or all ones."""
    return statistic is None or not statistic.any() or bool((statistic == 1).all())


class Summaries:
    """The nodes of a path that hold statistics of its data, and not the data itself."""

    def __init__(self, path: Sequence[Node], outputs: Sequence[Tensor]) -> None:
        self._members, self._outputs = set(path), {output.node for output in outputs}
        roots = (node for node in path if node.op in op_kinds.SOURCES | op_kinds.RANDOM)
        self.signal = reached_by_value(roots, self._members)
        self._nodes: set[Node] = set()
        for node in path:
            data = [tensor for tensor in value_operands(node) if tensor.node in self.signal]
            derived = node.op in _ELEMENTWISE and all(map(self.__contains__, data))
            if data and (node.op in _REDUCTIONS or derived):
                self._nodes.add(node)

    def __contains__(self, tensor: Tensor) -> bool:
        return tensor.node in self._nodes or (
            tensor.op in op_kinds.FUSED_BATCH_NORMS and tensor.port > 0
        )

    def reductions_behind(self, tensor: Tensor) -> list[Node]:
        def producers(node: Node) -> set[Node]:
            return set() if node.op in _REDUCTIONS else self._nodes & {t.node for t in node.inputs}

        return [node for node in reachable([tensor.node], producers) if node.op in _REDUCTIONS]

    def data_behind(self, tensor: Tensor) -> set[Tensor]:
        """Returns the tensors of which this is a statistic, before any centring or squaring."""
        return {skip(node.inputs[0], _CENTRING) for node in self.reductions_behind(tensor)}

    def sums_up_batch(self, tensor: Tensor) -> bool:
        """Returns whether the tensor is a statistic that is taken over samples."""
        return tensor in self and all(map(reduces_batch, self.reductions_behind(tensor)))

    def normalises(self, statistic: Tensor) -> bool:
        """Returns whether the data is divided by the statistic, centred on it or rounded by it."""
        if statistic not in self:
            return False
        if statistic.op in op_kinds.FUSED_BATCH_NORMS:
            return in_training_mode(statistic.node)
        seen, pending = set(), [(statistic, False, False)]
        while pending:
            tensor, inverted, negated = step = pending.pop()
            for reader in () if step in seen else self._readers(tensor):
                is_second = any(operand.node is tensor.node for operand in reader.inputs[1:2])
                inverts = reader.op in _INVERSIONS or (
                    reader.op in op_kinds.DIVISIONS and is_second
                )
                negates = reader.op == "Neg" or (reader.op == "Sub" and is_second)
                if reader in self._nodes:
                    if reader.op not in _REDUCTIONS:
                        pending.append((reader.out(), inverted or inverts, negated or negates))
                    continue
                shifts = negated and reader.op in op_kinds.ADDS | {"BiasAdd"}
                centres = shifts or (negates and self._centres(reader, statistic))
                if inverted or inverts or centres or _takes_statistics(reader):
                    return True
                if reader.op == "Maximum":  # a divisor may be the larger of two deviations
                    pending.append((reader.out(), False, False))
            seen.add(step)
        return False

    def _readers(self, tensor: Tensor) -> list[Node]:
        node = tensor.node
        sides = {node.out(0), node.out(1)} if node.op in op_kinds.SWITCHES else {tensor}
        return [r for r in node.readers if r in self._members and sides & {*value_operands(r)}]

    def _centres(self, difference: Node, mean: Tensor) -> bool:
        """Returns whether it takes the data's own mean from it, for more than a variance's sake."""
        data = skip(difference.inputs[0], op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast"})
        if data.node not in history(mean):
            return False

        def readers(node: Node) -> list[Node]:
            passed_on = self._readers(node.out()) if node.op in _ELEMENTWISE else []
            return [reader for reader in passed_on if not reduces_batch(reader)]

        later = reachable([difference], readers)
        return any(node in self._outputs or node.op not in _ELEMENTWISE for node in later)


def _takes_statistics(node: Node) -> bool:
    return node.op in op_kinds.FUSED_BATCH_NORMS or node.op.startswith(("FakeQuant", "Quantize"))
