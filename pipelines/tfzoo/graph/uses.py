"""Finds the ops that make use of a tensor's values, wherever those are moved first."""

from typing import NamedTuple

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import Graph
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.shapes import recorded_shape

_MOVES_FIRST_INPUT = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.EXITS
    | op_kinds.BACK_EDGES
    | op_kinds.named(
        "Cast Transpose StridedSlice Slice Pad Tile Gather GatherV2 GatherNd Unique ReverseV2 "
        "ReverseSequence EnsureShape"
    )
)
_MOVES_ANY_INPUT = op_kinds.MERGES | op_kinds.named("Pack ConcatV2")
_LOOKUPS = op_kinds.named("Gather GatherV2 ResourceGather")
ARRAY_WRITES = op_kinds.named("TensorArrayWriteV3 TensorArrayScatterV3")
ARRAY_READS = op_kinds.named("TensorArrayReadV3 TensorArrayGatherV3")


class Use(NamedTuple):
    """A node that reads the values, as its input of this number."""

    node: Node
    operand: int


def uses(graph: Graph, tensor: Tensor) -> list[Use]:
    """Returns the uses by ops that do more than move the values, nearest first."""
    found, reached, seen = [], [tensor], {tensor}
    for current in reached:  # grows as the values move on
        for reader in graph.consumers(current):
            for operand in (i for i, read in enumerate(reader.inputs) if read == current):
                moved = _moved_to(graph, reader, operand)
                if moved is None:
                    found.append(Use(reader, operand))
                reached += [each for each in moved or () if each not in seen]
                seen.update(moved or ())
    return found


def follows_values(tensor: Tensor) -> bool:
    """Returns whether the tensor follows from more than sizes, flags and constants."""
    pending, seen = [tensor], {tensor}
    while pending:
        tensor = pending.pop()
        if tensor.op in op_kinds.PLACEHOLDERS and tensor.dtype != "bool":
            return True
        if tensor.op not in op_kinds.SHAPE_READERS and tensor.dtype != "bool":
            pending += set(tensor.inputs) - seen
            seen.update(tensor.inputs)
    return False


def rows_indexed(graph: Graph, tensor: Tensor) -> int | None:
    """Returns the size of the smallest table that these numbers index."""
    sizes = []
    for node, operand in uses(graph, tensor):
        is_lookup = node.op in _LOOKUPS or node.op.startswith("SparseSegment")
        if is_lookup and operand == 1:
            sizes += _table_shape(node.inputs[0])[:1]
        elif node.op == "OneHot" and (depth := evaluate(node.inputs[1])) is not None:
            sizes.append(int(depth))
    return min((size for size in sizes if size > 0), default=None)


def _table_shape(table: Tensor) -> list[int]:
    if shape := recorded_shape(skip(table, op_kinds.CARRIERS)):
        return shape
    value = evaluate(table)
    return [] if value is None else list(value.shape)


def _moved_to(graph: Graph, node: Node, operand: int) -> list[Tensor] | None:
    """Returns the tensors that hold the operand's values, or None if the node computes on them."""
    if node.op in op_kinds.SWITCHES and operand == 0:
        return [node.out(0), node.out(1)]
    if (node.op in _MOVES_FIRST_INPUT and operand == 0) or node.op in _MOVES_ANY_INPUT:
        return [node.out()]
    if node.op in op_kinds.SELECTS and operand > 0:
        return [node.out()]
    if node.op == "IdentityN":
        return [node.out(operand)]
    if (node.op, operand) in (("Unpack", 0), ("Split", 1), ("SplitV", 0)):
        return [node.out(port) for port in range(node.attr("num") or node.attr("num_split"))]
    if (node.op, operand) == ("SparseFillEmptyRows", 1):
        return [node.out(1)]
    if node.op in ARRAY_WRITES and operand == 2:
        array = skip(node.inputs[0], op_kinds.CARRIERS)
        return [use.node.out() for use in uses(graph, array) if use.node.op in ARRAY_READS]
    return None
