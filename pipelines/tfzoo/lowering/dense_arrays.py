"""Keeps each TensorArray and TensorList in a plain tensor, which any back end's loops carry.

The tensor has a row for each element, and then one of zeros, so that it is never empty. An
element's open sizes start at 1, and the first write broadcasts them.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from tfzoo.graph import DType, Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.shapes import Shape
from tfzoo.graph.tensor_arrays import contents, filling, is_array_op, role
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.loop_shapes import first_shapes
from tfzoo.lowering.recurrence.arrays import fills_in_order
from tfzoo.lowering.recurrence.frame import depends_on_values
from tfzoo.passes.base import Pass, Phase, Report

_CARRIERS = op_kinds.IDENTITIES | op_kinds.CONTROL_FLOW | {"IdentityN"}
_GROWS = "resize_if_index_out_of_bounds"
_CHANGES = ("write", "fill", "resize")


@dataclass
class _Array:
    """One array: the ops that make, change and read it, and the tensors that pass it on."""

    first: Node
    ops: set[Node] = field(default_factory=set)
    carried: set[Tensor] = field(default_factory=set)

    @property
    def dtype(self) -> DType:
        return self.first.attr("dtype") or self.first.attr("element_dtype")


@Pass.define("dense_arrays", Phase.LOWERING, exact=True)
def replace(draft: GraphDraft, report: Report) -> None:
    """Replaces all arrays or none, as one that is left stops the converter anyway."""
    if not any(map(is_array_op, draft.graph)):
        return
    graph = draft.graph.copy()
    ends = [graph.tensor(name) for name in draft.outputs]
    ops = [node for node in graph.ancestors(ends) if is_array_op(node)]
    if not all(role(node) and fills_in_order(node) for node in ops):
        return
    firsts = [n for n in ops if role(n) == "create" or n.op == "TensorListFromTensor"]
    pending = [_followed(graph, node) for node in firsts]
    if any(array.dtype in ("string", "variant") for array in pending):
        return
    while pending:  # what one array holds may tell the rank of the next
        graph.prune([*ends, *(graph[port.placeholder] for port in draft.inputs)])
        shapes = first_shapes(graph)
        elements = [_element_shape(array, shapes) for array in pending]
        if all(element is None for element in elements):
            return
        for array, element in zip(pending, elements, strict=True):
            if element is not None:
                _rewrite(graph, array, element, [node for node in ops if node in array.ops])
        pending = [a for a, element in zip(pending, elements, strict=True) if element is None]
    draft.graph = graph
    report.fixed(firsts, "Kept in plain tensors, as the converter does not take these arrays.")


@Pass.define("dense_arrays", Phase.LOWERING, exact=True)
def replace_if_irregular(draft: GraphDraft, report: Report) -> None:
    """OpenVINO drops what is written past the end of a TensorList, and the rows never written."""
    graph = draft.graph
    writes = graph.of_op("TensorListSetItem")
    if graph.of_op("TensorListResize") or any(
        node.attr(_GROWS) or _may_end_early(graph, node) for node in writes
    ):
        replace.rewrite(draft, report)


def _may_end_early(graph: Graph, write: Node) -> bool:
    """Returns whether the inputs' values, and not only their sizes, end the write's loop."""
    switch = skip(contents(write))
    if switch.op not in op_kinds.SWITCHES or switch.inputs[1].op != "LoopCond":
        return False
    return depends_on_values(graph, [switch.inputs[1]])


def _followed(graph: Graph, first: Node) -> _Array:
    array = _Array(first, {first})
    pending = [first.out(1 if first.op.startswith("TensorArray") else 0)]
    for tensor in pending:  # it grows
        for reader in graph.consumers(tensor):
            if reader.op in _CARRIERS:
                ports = [0, 1] if reader.op in op_kinds.SWITCHES else [0]
                if reader.op == "IdentityN":
                    ports = [n for n, each in enumerate(reader.inputs) if each == tensor]
                pending += [t for t in map(reader.out, ports) if t not in array.carried]
                array.carried.update(map(reader.out, ports))
            elif role(reader) and reader not in array.ops and contents(reader) == tensor:
                array.ops.add(reader)
                pending += [reader.out()] if role(reader) in _CHANGES else []
    return array


def _element_shape(array: _Array, shapes: dict[str, Shape]) -> Shape:
    """Returns the declared shape of an element, or else only the rank of one that is put in."""
    first = array.first
    declared = first.attr("element_shape")
    if first.op == "TensorListReserve" and (sizes := evaluate(first.inputs[0])) is not None:
        declared = sizes.tolist() if sizes.ndim else None
    if declared is not None:
        return list(declared)
    for node in array.ops:  # tf.map_fn declares it only where it stacks the results
        sizes = evaluate(node.inputs[1]) if node.op == "TensorListStack" else None
        if sizes is not None and sizes.ndim and (sizes >= 0).all():
            return list(sizes.tolist())
    for node in array.ops:
        is_fill = role(node) == "fill"
        if is_fill or role(node) == "write":
            shape = shapes.get(str(filling(node) if is_fill else node.inputs[2]))
            if shape is not None:
                return [-1] * (len(shape) - is_fill)
    return None


def _rewrite(graph: Graph, array: _Array, element: list[int], ops: list[Node]) -> None:
    for tensor in array.carried:
        types = tensor.node.attr("T")
        if isinstance(types, list):
            tensor.node.set(T=[array.dtype if n == tensor.port else t for n, t in enumerate(types)])
        else:
            tensor.node.set(T=array.dtype)
    for node in ops:
        if node.op.startswith("TensorArray") and node is not array.first:
            graph.set_input(node, 0, contents(node))  # in the handle's place, as a list has it
    rule = partial(_on_rows, array.dtype.numpy, element)
    apply_rules(graph, {node.op: rule for node in ops}, ops)


def _on_rows(dtype: np.dtype, element: list[int], node: Node, *operands: Term) -> list[Term]:
    rows, kind = operands[0], role(node)
    if kind == "create":
        sizes = rows.vector(operands[-1] + 1, *(1 if size < 0 else size for size in element))
        zeros = sizes.op("Fill", rows.constant(0, dtype))
        return [zeros] if node.op == "TensorListReserve" else [zeros, zeros]
    if node.op == "TensorListFromTensor":
        return [_with_zeros(rows, 1, len(element))]
    if kind in ("read", "gather"):
        return [rows.take(operands[1])]
    count = rows.shape[0] - 1
    if kind == "count":
        return [count]
    if kind == "stack":
        return [rows.take(count.arange())]
    if kind == "fill":
        unfilled = (count - operands[2].shape[0]).pair("Maximum", 0)
        return [_with_zeros(operands[2], unfilled + 1, len(element))]
    if kind == "resize":
        places = (operands[1] + 1).arange()
        is_kept = places.pair("Less", count.pair("Minimum", operands[1]))
        return [rows.take(is_kept.choose(places, count))]
    index, row = operands[1:3]
    rows = rows.op("BroadcastTo", rows.vector(count + 1, *row.sizes(len(element))))
    places = (count.pair("Maximum", index + 1) + 1).arange()
    order = places.pair("Equal", index).choose(count + 1, places.pair("Minimum", count))
    return [rows.joined(row.expand(0)).take(order)]


def _with_zeros(rows: Term, count: int | Term, element_rank: int) -> Term:
    sizes = rows.vector(count, *rows.sizes(element_rank + 1)[1:])
    return rows.joined(sizes.op("Fill", rows.constant(0)))
