"""Finds the constants that have a batch size built in, and makes them follow the input's.

Such a constant has an equal row for each sample, as a zero state or a decoder's start symbols do.
Or it counts the samples, or is the first size of a shape.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import Contexts, is_branch, is_loop_merge
from tfzoo.graph.interpreter import Interpreter
from tfzoo.passes.batch.run_time_sizes import dimension, packed

_BROADCASTS = (
    op_kinds.ADDS
    | op_kinds.DIVISIONS
    | op_kinds.named(
        "Sub Mul Maximum Minimum SquaredDifference Pow LogicalAnd LogicalOr Equal NotEqual Less "
        "LessEqual Greater GreaterEqual SelectV2"
    )
)
_ALL_OPERANDS = op_kinds.MERGES | op_kinds.named("Select ConcatV2 Pack AddN")
# The operands that hold samples, where that is not just the first. The others are settings.
_SAMPLE_OPERANDS: dict[str, Sequence[int]] = {
    **dict.fromkeys(("Gather", "GatherV2", "GatherNd", "Split"), (1,)),
    **dict.fromkeys(("ReverseSequence", "CTCGreedyDecoder", "CTCBeamSearchDecoder"), (1,)),
    **dict.fromkeys(("Conv2DBackpropInput", "Conv3DBackpropInputV2", "TensorArrayWriteV3"), (2,)),
    **dict.fromkeys(op_kinds.MATRIX_PRODUCTS - {"MatMul"}, (0, 1)),
    **dict.fromkeys(("BlockLSTM", "BlockLSTMV2"), (2, 3)),
    "GRUBlockCell": (0, 1),
    "LSTMBlockCell": (0, 1, 2),
    **dict.fromkeys(op_kinds.RANDOM | op_kinds.named("Fill Assert SparseToDense ScatterNd"), ()),
}
_SHAPE_OPERANDS = {
    **dict.fromkeys(op_kinds.NORMAL_RANDOM | {"RandomUniform", "Fill"}, 0),
    **dict.fromkeys(("Reshape", "BroadcastTo"), 1),
}


class BakedKind(Enum):
    """How a constant has the batch size in it."""

    ROWS = auto()  # an equal row for each sample
    BROADCAST_ROWS = auto()  # the same, where one row would do as well
    COUNT = auto()  # a number for each sample, evenly spaced
    SIZE = auto()  # the first size of a shape


class Baked(NamedTuple):
    """A constant operand with what may be a batch size in it."""

    node: Node
    operand: int
    kind: BakedKind
    batch: int


class BakedBatches:
    """Looks at these nodes, given producers first. `shapes` are their tensors', where known."""

    def __init__(
        self, graph: Graph, nodes: list[Node], shapes: Mapping[str, list[int] | None]
    ) -> None:
        self._graph, self._nodes, self._shapes = graph, nodes, shapes
        self._values, self._contexts = Interpreter(), Contexts(nodes)

    def likely_sizes(self) -> list[int]:
        """Returns the batch sizes that constants may have in them, commonest first."""
        sizes = [
            each.batch
            for each in self._found()
            if each.batch > 1 or (each.kind is BakedKind.ROWS and self._limits_to_one(each.node))
            if not self._is_bias(each)
        ]
        sizes += [
            int(target.flat[0])
            for node in self._nodes
            if node.op == "Reshape" and self._values.constant(node.inputs[0]) is None
            if (target := self._values.constant(node.inputs[1])) is not None and target.size
        ]
        return [size for size, _ in Counter(sizes).most_common() if size > 0]

    def free(self, fed: Tensor, batch: int) -> list[Node]:
        """Makes the constants of this batch size follow that of `fed`. Returns their readers."""
        found = [each for each in self._found() if each.batch == batch]
        if batch == 1:  # which broadcasts nearly everywhere
            found = [each for each in found if self._needs_every_row(each)]
        for each in found:
            self._graph.set_input(each.node, each.operand, self._following(each, fed))
        return [each.node for each in found]

    def batch_at(self, reader: Node, operand: int, fed: Tensor) -> Tensor:
        """Returns the batch size of `fed`, brought into the operand's loops and branches."""
        batch = dimension(self._graph, fed, 0)
        context = self._contexts.running(reader)
        if reader.op in op_kinds.MERGES:  # its operands lie in different branches
            context = self._contexts.of(reader.inputs[operand])
        for opener in context:
            if is_branch(opener.node):
                operands = [batch, opener.inputs[1]]
                switch = self._graph.add("Switch", f"{batch.node.name}/Switch", operands)
                batch = switch.node.out(opener.port)
            entries = opener.inputs if is_loop_merge(opener.node) else [opener]
            for entry in [each.node for each in entries if each.op in op_kinds.ENTERS]:
                name = f"{batch.node.name}/Enter"
                batch = self._graph.add("Enter", name, [batch], is_constant=True)
                for key in entry.attrs.keys() & {"frame_name", "parallel_iterations"}:
                    batch.node.attrs[key] = entry.attrs[key]
        return batch

    def _is_bias(self, baked: Baked) -> bool:
        """Returns whether the constant is a vector along a dense layer's units, not its samples."""
        if baked.kind is not BakedKind.BROADCAST_ROWS or baked.node.op not in op_kinds.ADDS:
            return False
        layer, bias = baked.node.inputs[1 - baked.operand], baked.node.inputs[baked.operand]
        if layer.op != "MatMul" or np.asarray(self._values.constant(bias)).ndim != 1:
            return False
        return self._values.constant(layer.inputs[1]) is not None

    def _limits_to_one(self, reader: Node) -> bool:
        """Returns whether a constant of one row may keep this node from taking more samples."""
        if reader.op == "Tile":  # computed repeats are the usual way to follow the batch
            return self._values.constant(reader.inputs[1]) is not None
        picks_a_size = reader.op in ("Gather", "GatherV2") and reader.inputs[0].op == "Shape"
        return not picks_a_size and reader.op not in _BROADCASTS

    def _found(self) -> Iterator[Baked]:
        for node in self._nodes:
            if self._values.constant(node.out()) is not None:
                continue
            if node.op in _SHAPE_OPERANDS:
                yield from self._first_size(node)
            for operand, tensor in enumerate(node.inputs):
                value = self._values.constant(tensor)
                if value is not None and value.ndim and value.size:
                    kind = self._kind(node, operand, value)
                    yield from [Baked(node, operand, kind, len(value))] if kind else []

    def _first_size(self, node: Node) -> Iterator[Baked]:
        """Yields a shape's first size. A constant Reshape is left to those who know its input."""
        holder, operand = node, _SHAPE_OPERANDS[node.op]
        shape = node.inputs[operand]
        if self._values.constant(shape) is None and shape.op in ("Pack", "ConcatV2"):
            holder, operand = shape.node, 0
        elif node.op == "Reshape":
            return
        sizes = self._values.constant(holder.inputs[operand])
        if sizes is not None and sizes.size and sizes.dtype == np.int32:
            yield Baked(holder, operand, BakedKind.SIZE, int(sizes.flat[0]))

    def _kind(self, node: Node, operand: int, value: np.ndarray) -> BakedKind | None:
        use = self._use_of_rows(node, operand, value)
        # The first three tests spare reading all of a layer's weights.
        if use and (len(value) == 1 or (_has_one_row(value[:2]) and _has_one_row(value))):
            return use
        steps = np.diff(value) if value.dtype.kind == "i" and value.ndim == 1 else np.zeros(0)
        counts = steps.size and value[0] >= 0 and steps[0] > 0 and (steps == steps[0]).all()
        if counts and node.op in op_kinds.ADDS | {"Pack"} and self._partner_rank(node) in (1, None):
            return BakedKind.COUNT
        return None

    def _use_of_rows(self, node: Node, operand: int, value: np.ndarray) -> BakedKind | None:
        if node.op in _BROADCASTS:
            rank = self._partner_rank(node)
            has_more_axes = value.ndim == 1 if rank is None else rank > value.ndim
            return BakedKind.BROADCAST_ROWS if has_more_axes else BakedKind.ROWS
        if node.op == "ConcatV2" and (value.ndim == 1 or self._values.scalar(node.inputs[-1]) == 0):
            return None
        holds_samples = node.op in _ALL_OPERANDS or operand in _SAMPLE_OPERANDS.get(node.op, (0,))
        return BakedKind.ROWS if holds_samples else None

    def _partner_rank(self, node: Node) -> int | None:
        """Returns the highest rank of the operands that are not constant, if it is known."""
        varying = [tensor for tensor in node.inputs if self._values.constant(tensor) is None]
        shapes = [self._shapes.get(str(tensor)) for tensor in varying]
        return None if None in shapes else max((len(shape or ()) for shape in shapes), default=0)

    def _needs_every_row(self, baked: Baked) -> bool:
        node = baked.node
        value = self._values.constant(node.inputs[baked.operand])
        if baked.kind is not BakedKind.ROWS or value is None or value.ndim < 2:
            return False
        return node.op in op_kinds.ENTERS | {"Select", "ConcatV2"}

    def _following(self, baked: Baked, fed: Tensor) -> Tensor:
        graph, tensor = self._graph, baked.node.inputs[baked.operand]
        value, name = np.asarray(self._values.constant(tensor)), f"{tensor.node.name}/per_sample"
        add = Builder(graph, name, beside=tensor)
        if baked.kind is BakedKind.BROADCAST_ROWS:
            return add.constant(value[:1])
        batch = self.batch_at(baked.node, baked.operand, fed)
        if baked.kind is BakedKind.SIZE:
            return (
                packed(graph, name, [batch, *value[1:].tolist()], tensor) if value.ndim else batch
            )
        if baked.kind is BakedKind.COUNT:
            numbers = add.cast(add("Range", 0, batch, 1), value.dtype.type)
            spaced = add("Mul", numbers, add.constant(value[1] - value[0]))
            return add("Add", spaced, add.constant(value[0]))
        repeats = packed(graph, name, [batch, *[1] * (value.ndim - 1)], tensor)
        return add("Tile", add.constant(value[:1]), repeats)


def _has_one_row(value: np.ndarray) -> bool:
    """Returns whether all rows are equal, but for the rounding of a matrix product."""
    if value.dtype.kind == "f" and np.isfinite(value[0]).all():
        return bool(np.allclose(value, value[0], rtol=1e-5, atol=1e-6 * np.abs(value[0]).max()))
    return bool((value == value[0]).all())
