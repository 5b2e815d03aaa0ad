"""The TensorArrays and TensorLists through which a loop reads and writes its sequences."""

from dataclasses import dataclass

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.tensor_arrays import INDEXED_READS, contents, filling, is_array_op, role
from tfzoo.graph.terms import Term
from tfzoo.lowering.recurrence.frame import LoopFrame, carrier_of, following, initial
from tfzoo.lowering.recurrence.record import Unliftable


def picked_from(frame: LoopFrame, pick: Node) -> Tensor:
    """Returns the outer tensor whose rows fill the array that a node of the loop reads."""
    array = frame.outside(contents(pick))
    filler = skip(array).node if array else None
    if filler is None or role(filler) != "fill" or not fills_in_order(filler):
        raise Unliftable(f"{pick} reads an array that is not made from one tensor")
    return filling(filler)


def fills_in_order(node: Node) -> bool:
    if not node.op.startswith("TensorArrayScatter"):
        return True
    places = skip(node.inputs[1])
    if places.op == "Range":
        return equals(places.inputs[0], 0) and equals(places.inputs[2], 1)
    listed = evaluate(places)
    return listed is not None and np.array_equal(listed, np.arange(listed.size))


@dataclass(frozen=True)
class Written:
    """An array to which each iteration writes one row."""

    index: Tensor
    row: Tensor
    size: int | None  # None where the array grows, or the data decide its size
    outer_size: Tensor | None  # None where it grows
    readers: list[Node]  # after the loop


def written_by(graph: Graph, frame: LoopFrame, variable: Node) -> Written | None:
    """Returns the array that this variable of the loop stands for, or None for a plain one."""
    creator = skip(initial(variable)).node
    if not is_array_op(creator) or frame.outside(variable.out()):
        return None
    write = skip(following(variable)).node
    is_plain = role(write) == "write" and carrier_of(contents(write)) is variable
    if role(creator) != "create" or not is_plain:
        raise Unliftable(f"it does not write {creator.name} once in each iteration")
    exits = [frame.exits[variable]] if variable in frame.exits else []
    carriers = graph.descendants(exits, through=lambda node: node.op in op_kinds.IDENTITIES)
    readers = [node for node in graph if node not in carriers and _reads_any(node, carriers)]
    known = (*INDEXED_READS, "count", "stack")
    if strange := [node for node in readers if role(node) not in known]:
        raise Unliftable(f"{strange[0]} uses one of its arrays")
    outer_size = None if creator.attr("dynamic_size") else creator.inputs[-1]
    size = evaluate(outer_size) if outer_size else None
    row = write.inputs[2]
    return Written(write.inputs[1], row, None if size is None else int(size), outer_size, readers)


def _reads_any(node: Node, producers: set[Node]) -> bool:
    return any(tensor.node in producers for tensor in node.inputs)


def replace_readers(add: Builder, array: Written, rows: Tensor) -> None:
    """Makes all that reads the array after the loop read this tensor of its rows."""
    whole = [n for n in array.readers if role(n) == "stack" or _takes_all(n, array)]
    for node in array.readers:
        if role(node) == "count":
            value = Term(add, rows).shape[0].tensor
        elif node in whole:
            value = rows
        else:
            value = add.gather(rows, node.inputs[1])
        add.graph.become_identity(node, value)


def _takes_all(pick: Node, array: Written) -> bool:
    """Returns whether it is a `stack()`, which gathers the indices from 0 up to the size."""
    if role(pick) != "gather":
        return False
    if (indices := skip(pick.inputs[1])).op != "Range":
        return array.size is not None and equals(indices, np.arange(array.size))
    first, limit, step = map(skip, indices.inputs)
    is_size = limit.node in array.readers or (array.outer_size and limit == skip(array.outer_size))
    return bool(is_size) and (evaluate(first), evaluate(step)) == (0, 1)
