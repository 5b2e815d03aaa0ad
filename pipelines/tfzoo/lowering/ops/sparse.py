"""Ops on sparse tensors, which come as indices, values and a shape."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.ops.scatters import flat_places, strides
from tfzoo.lowering.ops.segments import sums
from tfzoo.lowering.rules import rule

_WITH_DENSE = {
    "SparseDenseCwiseMul": "Mul",
    "SparseDenseCwiseDiv": "RealDiv",
    "SparseDenseCwiseAdd": "Add",
}


@rule(*_WITH_DENSE)
def _with_dense(node: Node, indices: Term, values: Term, shape: Term, dense: Term) -> list[Term]:
    """Combines each value with the dense tensor's value at its place."""
    missing_axes = shape.op("Size") - dense.op("Rank")
    sizes = missing_axes.reshape(1).op("Fill", 1).joined(dense.shape)
    places = indices.cast(np.int32).pair("Minimum", sizes - 1)  # an axis of one is broadcast
    others = dense.op("Reshape", sizes).op("GatherNd", places)
    return [values.pair(_WITH_DENSE[node.op], others)]


@rule("SparseTensorDenseMatMul")
def _product(node: Node, indices: Term, values: Term, shape: Term, dense: Term) -> list[Term]:
    """Sums the products entry by entry, so that two entries at one place both count."""
    row, column = (each.reshape(-1) for each in indices.cast(np.int32).split(2, axis=1))
    rows = shape.cast(np.int32)[1 if node.attr("adjoint_a") else 0]
    if node.attr("adjoint_a"):
        row, column = column, row
    dense = dense.transpose(1, 0) if node.attr("adjoint_b") else dense
    terms = dense.take(column) * values.expand(1)
    return [sums(terms, row, rows)]


@rule("SparseMatMul")
def _product_of_mostly_zeros(node: Node, a: Term, b: Term) -> list[Term]:
    transposes = {name: node.attr(name, False) for name in ("transpose_a", "transpose_b")}
    return [a.cast(np.float32).op("MatMul", b.cast(np.float32), **transposes)]


@rule("SparseReshape")
def _reshape(node: Node, indices: Term, shape: Term, wanted: Term) -> list[Term]:
    """OpenVINO's own op misreads a size of -1."""
    sizes = wanted.cast(np.int32)
    is_open = sizes.flag("Less", 0)
    entries = shape.cast(np.int32).op("Prod", 0)
    sizes += is_open * (entries // sizes.op("Abs").op("Prod", 0).pair("Maximum", 1) + 1)
    places = flat_places(indices, shape).expand(1) // strides(sizes)
    return [(places - places // sizes * sizes).cast(np.int64), sizes.cast(np.int64)]


@rule("SparseSoftmax")
def _softmax(node: Node, indices: Term, values: Term, shape: Term) -> list[Term]:
    """Normalises the entries that share all indices but the last."""
    sizes = shape.cast(np.int32)
    rows, count = flat_places(indices, sizes) // sizes[-1], sizes.op("Prod", 0) // sizes[-1]
    largest = values.op("UnsortedSegmentMax", rows, count)
    weights = (values - largest.take(rows)).op("Exp")
    return [weights / sums(weights, rows, count).take(rows)]


@rule("SparseFillEmptyRows")
def _fill_empty_rows(
    node: Node, indices: Term, values: Term, shape: Term, default: Term
) -> list[Term] | None:
    """Appends an entry for each empty row, and sorts by row. OpenVINO's own op fails to run."""
    if values.dtype.kind not in "fi":
        return None
    rows = indices.window([0, 0], [-1, 1]).reshape(-1).cast(np.int32)
    is_empty = sums(rows.op("ZerosLike") + 1, rows, shape[0]).pair("Equal", 0)
    empty_rows = is_empty.op("Where")
    added = empty_rows.padded((0, 0), (0, shape.op("Size") - 1))
    defaults = empty_rows.reshape(-1).op("ZerosLike").cast(values.dtype) + default
    all_rows = rows.joined(empty_rows.reshape(-1).cast(np.int32)).cast(np.float32)
    order = all_rows.op("Neg").op("TopKV2", all_rows.op("Size")).port(1)
    new_places = order.op("InvertPermutation").window([0], [rows.op("Size")]).cast(np.int64)
    filled = indices.joined(added).take(order), values.joined(defaults).take(order)
    return [*filled, is_empty, new_places]
