"""Ops on sparse tensors, which come as indices, values and a shape."""

from functools import partial

import numpy as np

from tfzoo.graph.lowering.terms import Rule, Term
from tfzoo.graph.node import Node


def _with_dense(
    op: str, node: Node, indices: Term, values: Term, shape: Term, dense: Term
) -> list[Term]:
    """Combines each value with the dense tensor's value at its place."""
    missing_axes = shape.op("Size") - dense.op("Rank")
    sizes = missing_axes.reshape(1).op("Fill", 1).joined(dense.shape)
    places = indices.cast(np.int32).pair("Minimum", sizes - 1)  # an axis of one is broadcast
    types = {"Tparams": dense.dtype, "Tindices": np.int32}
    return [values.pair(op, dense.op("Reshape", sizes).untyped("GatherNd", places, **types))]


def _product(node: Node, indices: Term, values: Term, shape: Term, dense: Term) -> list[Term]:
    """Sums the products entry by entry, so that two entries at one place both count."""
    row, column = (each.reshape(-1) for each in indices.cast(np.int32).split(2, axis=1))
    rows = shape.cast(np.int32)[1 if node.attr("adjoint_a") else 0]
    if node.attr("adjoint_a"):
        row, column = column, row
    dense = dense.transpose(1, 0) if node.attr("adjoint_b") else dense
    terms = dense.take(column) * values.expand(1)
    return [terms.op("UnsortedSegmentSum", row, rows, Tindices=np.int32)]


def _product_of_mostly_zeros(node: Node, a: Term, b: Term) -> list[Term]:
    transposes = {name: node.attr(name, False) for name in ("transpose_a", "transpose_b")}
    return [a.cast(np.float32).op("MatMul", b.cast(np.float32), **transposes)]


SPARSE: dict[str, Rule] = {
    "SparseDenseCwiseMul": partial(_with_dense, "Mul"),
    "SparseDenseCwiseDiv": partial(_with_dense, "RealDiv"),
    "SparseDenseCwiseAdd": partial(_with_dense, "Add"),
    "SparseTensorDenseMatMul": _product,
    "SparseMatMul": _product_of_mostly_zeros,
}
