"""Reductions over groups of rows, as embedding bags and graph networks take them."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DIVISORS = {
    "SparseSegmentSum": None,
    "SparseSegmentMean": "Identity",
    "SparseSegmentSqrtN": "Sqrt",
}
_UNSORTED = ("UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMax")


def sums(rows: Term, groups: Term, count: Term) -> Term:
    """Returns the sum of the rows of each of `count` groups."""
    groups, count = groups.cast(np.int32), count.cast(np.int32)
    return rows.op("UnsortedSegmentSum", groups, count)


def count_of(groups: Term) -> Term:
    """Returns the number of groups up to the highest of these."""
    return groups.joined(groups.vector(-1)).op("Max", 0) + 1


def as_rows(x: Term, groups: Term, rank: int) -> Term:
    """Flattens the leading axes, which the tensor shares with `groups` of this rank."""
    if rank == 1:
        return x
    return x.op("Reshape", groups.op("Size").reshape(1).joined(x.shape.window([rank], [-1])))


def with_row_of_zeros(rows: Term) -> Term:
    sizes = rows.vector(1).joined(rows.shape.window([1], [-1]))
    return rows.joined(sizes.op("Fill", rows.constant(0)))


def _reduced(divisor: str | None, rows: Term, groups: Term, count: Term | None) -> list[Term]:
    """`divisor` is the op that a group's size goes through, before its sum is divided by it."""
    groups = groups.cast(np.int32)
    count = count_of(groups) if count is None else count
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


@rule("SegmentMax", on=("onnx", "tflite"))
@rule("SegmentSum", on=("tflite",))
@rule("SegmentProd", on=("openvino", "tflite"))
def _sorted_groups(node: Node, rows: Term, groups: Term) -> list[Term] | None:
    """An empty group stops TFLite. Its maximum is zero, which tf2onnx gets wrong."""
    groups = groups.cast(np.int32)
    reduced = rows.op(f"Unsorted{node.op}", groups, count_of(groups))
    if node.op != "SegmentMax":
        return [reduced]
    return [reduced.pair("Equal", limits_of(rows).min).choose(0, reduced)]


def limits_of(x: Term) -> np.finfo | np.iinfo:
    return np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)


@rule(*_UNSORTED, on=("openvino",))
def _of_empty_rows(node: Node, rows: Term, groups: Term, count: Term) -> list[Term] | None:
    """OpenVINO may crash on rows that hold no values."""
    if (rank := groups.rank) is None or 0 not in (sizes := (rows.static_shape or [])[rank:]):
        return None
    shape = count.cast(np.int32).reshape(1).joined(rows.shape.window([rank], [len(sizes)]))
    return [shape.op("Fill", rows.constant(0))]


@rule(*_UNSORTED, on=("onnx", "openvino"))
def _groups_of_one_axis(node: Node, rows: Term, groups: Term, count: Term) -> list[Term] | None:
    if (rank := groups.rank) is None or rank == 1:
        return None
    return [as_rows(rows, groups, rank).op(node.op, groups.reshape(-1), count)]


@rule("UnsortedSegmentProd", on=("openvino",))
def _masked_product(node: Node, rows: Term, groups: Term, count: Term) -> list[Term] | None:
    """Each group multiplies all rows, with ones in place of those of other groups."""
    if (shape := rows.static_shape) is None:
        return None
    is_own = groups.cast(np.int32).expand(1).pair("Equal", count.cast(np.int32).arange())
    for _ in shape[1:]:
        is_own = is_own.expand(-1)
    factors, length = is_own.choose(rows.expand(1), 1), shape[0]
    if rows.dtype.kind == "f" or length < 1:
        return [factors.op("Prod", 0)]
    while length > 1:  # in pairs, as a reduction of integers rounds or saturates
        factors = factors.padded((0, length % 2), *[(0, 0)] * len(shape), fill=1)
        first, second = factors.split(2, axis=0)
        factors, length = first * second, -(-length // 2)
    return [factors[0]]


@rule("UnsortedSegmentProd", on=("onnx",))
def _integer_product(node: Node, rows: Term, *operands: Term) -> list[Term] | None:
    is_counted = (rows.static_shape or [-1])[0] > 0
    return _masked_product(node, rows, *operands) if is_counted and rows.dtype.kind == "i" else None


@rule(*_UNSORTED, on=("onnx",))
@rule("UnsortedSegmentMax", on=("openvino",))
def _with_spare_group(node: Node, rows: Term, groups: Term, count: Term) -> list[Term]:
    """Gives the rows of negative groups a further one, as they would be counted from the end.

    That group also gets a row of its own, since tf2onnx fails where there is none.
    """
    count = count.cast(groups.dtype)
    groups = groups.pair("Less", 0).choose(count, groups).joined(count.reshape(1))
    every = with_row_of_zeros(rows).op(node.op, groups, count + 1)
    return [every.take(count.cast(np.int32).arange())]


@rule("UnsortedSegmentMax", on=("onnx",))
def _finite_maximum(node: Node, rows: Term, *operands: Term) -> list[Term] | None:
    """tf2onnx takes only floats, and makes an empty group's maximum infinite."""
    if rows.dtype.kind != "f" and rows.dtype.itemsize > 4:  # float64 does not hold these
        return None
    floats = rows if rows.dtype.kind == "f" else rows.cast(np.float64)
    return [floats.op(node.op, *operands).pair("Maximum", limits_of(rows).min).cast(rows.dtype)]


@rule("Bincount", on=("tflite",))
@rule("DenseBincount")
def _counts(node: Node, bins: Term, count: Term, weights: Term) -> list[Term] | None:
    if (node.op == "DenseBincount" and bins.rank != 1) or (sizes := weights.static_shape) is None:
        return None
    bins, count = bins.reshape(-1).cast(np.int32), count.cast(np.int32)
    added = bins.flag("GreaterEqual", 0, weights.dtype) if 0 in sizes else weights.reshape(-1)
    totals = sums(added, bins.pair("Minimum", count), count + 1).take(count.arange())
    return [totals.pair("Minimum", 1) if node.attr("binary_output") else totals]


@rule("UniqueWithCounts", on=("tflite",))
def _unique_with_counts(node: Node, x: Term) -> list[Term]:
    values = x.op("Unique")
    groups, index_type = values.port(1), node.out(1).dtype.numpy
    counts = sums(groups.op("ZerosLike") + 1, groups, values.shape[0])
    return [values, groups.cast(index_type), counts.cast(index_type)]
