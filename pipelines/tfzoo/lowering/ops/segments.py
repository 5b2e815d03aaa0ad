"""Sums and means over groups of rows, as embedding bags and graph networks take them."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DIVISORS = {
    "SparseSegmentSum": None,
    "SparseSegmentMean": "Identity",
    "SparseSegmentSqrtN": "Sqrt",
}


def sums(rows: Term, groups: Term, count: Term) -> Term:
    """Returns the sum of the rows of each of `count` groups."""
    groups, count = groups.cast(np.int32), count.cast(np.int32)
    return rows.op("UnsortedSegmentSum", groups, count)


def _reduced(divisor: str | None, rows: Term, groups: Term, count: Term | None) -> list[Term]:
    """`divisor` is the op that a group's size goes through, before its sum is divided by it."""
    groups = groups.cast(np.int32)
    if count is None:
        count = groups.joined(groups.vector(-1)).op("Max", 0) + 1
    total = sums(rows, groups, count)
    if divisor is None:
        return [total]
    sizes = sums(rows.op("ZerosLike") + 1, groups, count)
    return [total / sizes.pair("Maximum", 1).op(divisor)]


@rule(*_DIVISORS, *(f"{op}WithNumSegments" for op in _DIVISORS))
def _of_picked_rows(
    node: Node, table: Term, picked: Term, groups: Term, count: Term | None = None
) -> list[Term]:
    divisor = _DIVISORS[node.op.removesuffix("WithNumSegments")]
    return _reduced(divisor, table.take(picked), groups, count)


@rule("SegmentMean")
def _mean(node: Node, rows: Term, groups: Term) -> list[Term]:
    return _reduced("Identity", rows, groups, None)


@rule("SegmentMin", "UnsortedSegmentMin")
def _minimum(node: Node, rows: Term, *groups: Term) -> list[Term]:
    if node.op == "UnsortedSegmentMin" and rows.dtype.kind == "i":
        # An empty group's maximum is the least integer, which has no negative.
        return [-1 - (-1 - rows).op("UnsortedSegmentMax", *groups, **node.attrs)]
    greatest = rows.op("Neg").op(node.op.replace("Min", "Max"), *groups, **node.attrs)
    return [greatest.op("Neg")]


def flat_places(indices: Term, shape: Term) -> Term:
    """Returns where each row of indices lies among the flattened entries of that shape."""
    return (indices.cast(np.int32) * strides(shape)).op("Sum", 1)


def strides(shape: Term) -> Term:
    """Returns, for each axis, the product of the sizes after it."""
    axes = shape.op("Size").arange()
    is_later = axes.flag("Greater", axes.expand(1))
    return ((shape.cast(np.int32) - 1) * is_later + 1).op("Prod", 1)


@rule("ScatterNd", on=("onnx", "openvino"))
def _scatter(node: Node, indices: Term, updates: Term, shape: Term) -> list[Term] | None:
    """Sums the updates that share a place, of which OpenVINO's own op keeps one."""
    if updates.dtype.kind not in "fi":
        return None
    shape, depth = shape.cast(np.int32), indices.shape[-1]
    outer, inner = shape.window([0], [depth]), shape.window([depth], [-1])
    places = flat_places(indices.reshape(-1, depth), outer)
    rows = updates.reshape(-1, inner.joined(inner.vector(1)).op("Prod", 0))
    return [sums(rows, places, outer.op("Prod", 0)).op("Reshape", shape)]


@rule("ScatterNd", on=("tflite",))
def _scatter_of_32_bits(node: Node, indices: Term, updates: Term, shape: Term) -> list[Term] | None:
    """TFLite's segment sums lack int64, which its own scatter takes."""
    return None if updates.dtype == np.int64 else _scatter(node, indices, updates, shape)


@rule("TensorScatterUpdate", on=("tflite",))
def _last_update(node: Node, x: Term, indices: Term, updates: Term) -> list[Term] | None:
    """Keeps the last of the updates that share a place, which TFLite would sum."""
    sizes = indices.static_shape
    if x.dtype.kind not in "fi" or sizes is None or len(sizes) < 2 or sizes[-1] < 1:
        return None
    outer = x.shape.window([0], [sizes[-1]])
    places, count = flat_places(indices.reshape(-1, sizes[-1]), outer), outer.op("Prod", 0)
    rows = x.reshape(count, -1)
    # A place that nothing updates gets the least integer, and so keeps its own row.
    last = (places.shape[0].arange() + count).op("UnsortedSegmentMax", places, count)
    both = rows.joined(updates.reshape(places.shape[0], rows.shape[1]))
    return [both.take(last.pair("Maximum", count.arange())).op("Reshape", x.shape)]
