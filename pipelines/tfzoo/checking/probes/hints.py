"""What a graph tells of the inputs at which it changes its behaviour, or must not be run."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo_runtime.ports import Input

_MOST_HINTS = 6
_LARGEST_SIZE = 2048
# Any other op takes an integer after its first operand as a size, an axis or a place.
_TAKES_ANY_INTEGERS = (
    op_kinds.ADDS
    | op_kinds.COMPARISONS
    | op_kinds.DIVISIONS
    | op_kinds.LAYERS
    | op_kinds.MERGES
    | op_kinds.SELECTS
    | op_kinds.named(
        "Sub Mul AddN FloorDiv TruncateDiv FloorMod TruncateMod Mod Maximum Minimum ClipByValue "
        "SquaredDifference BiasAdd BitwiseAnd BitwiseOr BitwiseXor Pack ConcatV2 IdentityN If "
        "StatelessIf Gather GatherV2 GatherNd LeftShift RightShift DenseToDenseSetOperation"
    )
)
_BEGINS_WITH_A_SIZE = op_kinds.RANDOM | op_kinds.named(
    "Fill Empty Range LoopCond TensorArrayV3 Bincount DenseBincount BlockLSTM BlockLSTMV2 While "
    "StatelessWhile Conv2DBackpropInput Conv3DBackpropInputV2 DynamicStitch"
)


def varying(graph: Graph, inputs: Iterable[Input]) -> set[Node]:
    """Returns the nodes that depend on the inputs' values, and not only on their sizes."""
    fed = [graph[port.placeholder] for port in inputs]
    return graph.descendants(fed, through=lambda node: node.op not in op_kinds.SHAPE_READERS)


class Hints:
    def __init__(self, graph: Graph, inputs: list[Input]) -> None:
        self._graph, self._inputs = graph, inputs

    @cached_property
    def sizing(self) -> set[str]:
        """The inputs whose values are sizes. A large one would exhaust the memory."""
        return self._inputs_behind(t for node in self._graph for t in _sizing_operands(node))

    @cached_property
    def structural(self) -> set[str]:
        """The inputs that are boxes, or lay out a ragged or sparse tensor. Few values are valid
        there, and a runtime may crash on others."""
        boxes = [node.inputs[0] for node in self._graph.of_op(op_kinds.SUPPRESSIONS)]
        boxes += [node.inputs[1] for node in self._graph.of_op("CropAndResize")]
        nodes = (node for node in self._graph if node.op.startswith(("Ragged", "Sparse")))
        return self._inputs_behind(
            boxes + [t for node in nodes for t in node.inputs if _is_whole(t)]
        )

    @cached_property
    def tested_for_nan(self) -> set[str]:
        """The inputs that may hold NaN or infinity, as the graph looks for those."""
        return self._inputs_behind(self._graph.of_op(("IsNan", "IsInf", "IsFinite")))

    @cached_property
    def compared(self) -> set[str]:
        """The inputs whose values reach a comparison."""
        return self._inputs_behind(self._graph.of_op(op_kinds.COMPARISONS))

    @cached_property
    def normalises(self) -> bool:
        """Whether it divides by a deviation. Of an even picture, that leaves only rounding."""
        norms = self._graph.of_op(op_kinds.FUSED_BATCH_NORMS)
        differences = self._graph.of_op(("SquaredDifference", "Sub"))
        return any(node.attr("is_training", True) for node in norms) or any(
            skip(node.inputs[1]).op == "Mean" for node in differences
        )

    @cached_property
    def thresholds(self) -> list[float]:
        """The constants with which values are compared."""
        by_value = varying(self._graph, self._inputs)
        return self._constants(n for n in self._graph.of_op(op_kinds.COMPARISONS) if n in by_value)

    @cached_property
    def matched(self) -> list[np.ndarray]:
        """The constant arrays that are tested for equality."""
        tests = self._graph.of_op(("Equal", "NotEqual"))
        known = (evaluate(operand) for node in tests for operand in node.inputs)
        arrays = [each for each in known if each is not None and each.dtype.kind in "fiu"]
        return [each for each in arrays if each.size and np.isfinite(each).all()][:_MOST_HINTS]

    @cached_property
    def sizes(self) -> list[int]:
        """Sizes with which the graph compares one, and those that a resize may round either way."""
        by_value = varying(self._graph, self._inputs)
        limits = self._constants(
            node
            for node in self._graph.of_op(op_kinds.COMPARISONS | {"Minimum", "Maximum"})
            if node not in by_value
        )
        sizes = [int(limit) + step for limit in limits for step in (0, 1)]
        wanted = (skip(node.inputs[1]) for node in self._graph.of_op("ResizeNearestNeighbor"))
        sides = {int(side) for each in wanted if each.op == "Const" for side in each.node.value}
        tying = [size for side in sorted(sides)[:2] for size in _tying_sizes(side)]
        return [size for size in dict.fromkeys(tying + sizes) if 2 < size <= _LARGEST_SIZE]

    def _inputs_behind(self, roots: Iterable[Node | Tensor]) -> set[str]:
        hiding = op_kinds.SHAPE_READERS | op_kinds.LAYERS
        behind = self._graph.ancestors(roots, controls=False, stop=lambda n: n.op in hiding)
        names = {node.name for node in behind}
        return {port.tensor for port in self._inputs if port.placeholder in names}

    def _constants(self, readers: Iterable[Node]) -> list[float]:
        operands = (skip(tensor, op_kinds.CARRIERS) for node in readers for tensor in node.inputs)
        values = (each.node.value for each in operands if each.op == "Const")
        numbers = {float(v.item()) for v in values if v.size == 1 and v.dtype.kind in "fiu"}
        return sorted(filter(np.isfinite, numbers), key=abs, reverse=True)[:_MOST_HINTS]


def _sizing_operands(node: Node) -> Sequence[Tensor]:
    if node.op in ("Range", "RaggedRange", "LoopCond"):
        return node.inputs
    if node.op in _BEGINS_WITH_A_SIZE:
        return list(filter(_is_whole, node.inputs))
    return () if node.op in _TAKES_ANY_INTEGERS else list(filter(_is_whole, node.inputs[1:]))


def _is_whole(tensor: Tensor) -> bool:
    return tensor.op != "Const" and "int" in str(tensor.dtype)


def _tying_sizes(side: int) -> list[int]:
    """Returns sizes from which a nearest resize to this side reads other pixels, if it divides by
    the scale where TensorFlow multiplies."""
    sizes = np.arange(3, _LARGEST_SIZE, dtype=np.float32)[:, None]
    found: list[int] = []
    for centre in (0.5, 0):
        places = np.arange(side, dtype=np.float32) + np.float32(centre)
        differs = np.floor(places * (sizes / side)) != np.floor(places / (side / sizes))
        tying = sizes[differs.any(axis=1), 0].astype(int).tolist()
        found += sorted(tying, key=lambda size: abs(size - 2 * side))[:2]
    return found
