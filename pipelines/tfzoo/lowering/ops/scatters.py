"""Ops that write rows to given places."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.ops.segments import as_rows, count_of, limits_of, sums, with_row_of_zeros
from tfzoo.lowering.rules import rule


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
    rows = updates.reshape(places.shape[0], inner.joined(inner.vector(1)).op("Prod", 0))
    return [sums(rows, places, outer.op("Prod", 0)).op("Reshape", shape)]


@rule("ScatterNd", on=("tflite",))
def _scatter_of_32_bits(node: Node, indices: Term, updates: Term, shape: Term) -> list[Term] | None:
    """TFLite's segment sums lack int64, which its own scatter takes."""
    return None if updates.dtype == np.int64 else _scatter(node, indices, updates, shape)


def _flattened(x: Term, indices: Term, updates: Term) -> tuple[Term, Term, Term] | None:
    """Returns the tensor and the updates as matrices, and the row of each update."""
    sizes = indices.static_shape
    if x.dtype.kind not in "fi" or sizes is None or len(sizes) < 2 or sizes[-1] < 1:
        return None
    outer = x.shape.window([0], [sizes[-1]])
    places = flat_places(indices.reshape(-1, sizes[-1]), outer)
    rows = x.reshape(outer.op("Prod", 0), -1)
    return rows, updates.reshape(places.shape[0], rows.shape[1]), places


def _last_at_each(places: Term, count: Term) -> Term:
    """Returns the number of the last entry for each place, or a negative one if it has none."""
    return places.shape[0].arange().op("UnsortedSegmentMax", places, count).pair("Maximum", -1)


@rule("TensorScatterUpdate", on=("tflite",))
def _last_update(node: Node, x: Term, indices: Term, updates: Term) -> list[Term] | None:
    """Keeps the last of the updates that share a place, which TFLite would sum."""
    if (flat := _flattened(x, indices, updates)) is None:
        return None
    rows, updates, places = flat
    count = rows.shape[0]
    last = _last_at_each(places, count)
    order = last.pair("Less", 0).choose(count.arange(), last + count)
    return [rows.joined(updates).take(order).op("Reshape", x.shape)]


@rule("TensorScatterMax", "TensorScatterMin", on=("openvino", "tflite"))
def _extreme_update(node: Node, x: Term, indices: Term, updates: Term) -> list[Term] | None:
    if (flat := _flattened(x, indices, updates)) is None:
        return None
    (rows, updates, places), kind = flat, node.op.removeprefix("TensorScatter")
    extremes = updates.op(f"UnsortedSegment{kind}", places, rows.shape[0])
    is_untouched = extremes.pair("Equal", limits_of(x).min if kind == "Max" else limits_of(x).max)
    return [is_untouched.choose(rows, rows.pair(f"{kind}imum", extremes)).op("Reshape", x.shape)]


@rule("TensorScatterSub", on=("openvino", "tflite"))
def _scatter_differences(node: Node, x: Term, places: Term, updates: Term) -> list[Term]:
    return [x.op("TensorScatterAdd", places, -updates, **node.attrs)]


@rule("SparseToDense", on=("onnx", "openvino"))
def _at_rows_of_indices(node: Node, places: Term, shape: Term, *values: Term) -> list[Term] | None:
    """These take the indices only as a matrix, and ONNX only as int64."""
    is_flat = places.rank in (0, 1)
    if places.dtype == np.int64 and not is_flat:
        return None
    places = places.reshape(-1, 1) if is_flat else places
    attrs = {**node.attrs, "Tindices": np.int64}
    return [places.cast(np.int64).op(node.op, shape.cast(np.int64), *values, **attrs)]


@rule("DynamicStitch", "ParallelDynamicStitch")
def _stitch(node: Node, *operands: Term) -> list[Term] | None:
    """Places may repeat or be left out, which no converter allows for."""
    indices, parts = operands[: node.attr("N")], operands[node.attr("N") :]
    ranks = [rank for each in indices if (rank := each.rank) is not None]
    if len(ranks) < len(indices) or parts[0].dtype == object:
        return None
    places = Term.joined(*(each.reshape(-1) for each in indices))
    rows = Term.joined(*map(as_rows, parts, indices, ranks))
    last = _last_at_each(places, count_of(places))
    return [with_row_of_zeros(rows).take(last.pair("Less", 0).choose(places.shape[0], last))]


@rule("DynamicPartition", on=("tflite",))
def _partition(node: Node, x: Term, groups: Term) -> list[Term] | None:
    if (rank := groups.rank) is None:
        return None
    rows, flat = as_rows(x, groups, rank), groups.reshape(-1)
    masks = (flat.pair("Equal", group) for group in range(node.attr("num_partitions")))
    return [rows.take(mask.op("Where").reshape(-1)) for mask in masks]
