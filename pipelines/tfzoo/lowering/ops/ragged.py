"""Ops on ragged tensors, which come as flat values and the places at which rows are split."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


def _count_below(ascending: Term, limits: Term) -> Term:
    """Returns, for each limit, the number of entries below it."""
    return ascending.flag("Less", limits.expand(1)).op("Sum", 1)


def _rows_of(places: Term, splits: Term) -> Term:
    return _count_below(splits, places + 1) - 1


def _longest_row(splits: Term) -> Term:
    return (splits - splits.vector(0).joined(splits).take(splits.shape[0].arange())).op("Max", 0)


def _laid_out(lengths: Term) -> tuple[Term, Term, Term]:
    """Returns the splits of rows of these lengths, and each value's row and column."""
    splits = lengths.vector(0).joined(lengths).op("Cumsum", 0)
    places = splits[-1].arange()
    rows = _rows_of(places, splits)
    return splits, rows, places - splits.take(rows)


@rule("RaggedRange")
def _ranges(node: Node, starts: Term, limits: Term, steps: Term) -> list[Term]:
    zeros = (starts + limits + steps).op("ZerosLike").reshape(-1)
    starts, steps = starts + zeros, steps + zeros
    if starts.dtype.kind == "f":
        lengths = ((limits - starts) / steps).op("Ceil")
    else:
        lengths = -((starts - limits) // steps)
    splits, rows, columns = _laid_out(lengths.cast(np.int32).pair("Maximum", 0))
    values = starts.take(rows) + columns.cast(steps.dtype) * steps.take(rows)
    return [splits.cast(node.out().dtype.numpy), values]


@rule("RaggedGather")
def _gather(node: Node, *operands: Term) -> list[Term] | None:
    *nested, values, picked = operands
    if picked.rank != 1:
        return None
    picked, results = picked.cast(np.int32), []
    for splits in nested:
        starts, ends = (splits.cast(np.int32).take(each) for each in (picked, picked + 1))
        new_splits, rows, columns = _laid_out(ends - starts)
        results.append(new_splits.cast(splits.dtype))
        picked = starts.take(rows) + columns
    return [*results, values.take(picked)]


@rule("RaggedTensorToSparse")
def _to_sparse(node: Node, *operands: Term) -> list[Term] | None:
    if (values := operands[-1]).rank != 1:
        return None
    nested = [splits.cast(np.int32) for splits in operands[:-1]]
    places = values.shape[0].arange()
    columns: list[Term] = []
    for splits in reversed(nested):
        rows = _rows_of(places, splits)
        columns.insert(0, places - splits.take(rows))
        places = rows
    shape = places.vector(nested[0].shape[0] - 1, *map(_longest_row, nested))
    return [places.op("Pack", *columns, axis=1).cast(np.int64), values, shape.cast(np.int64)]


@rule("RaggedTensorToTensor")
def _to_dense(
    node: Node, shape: Term, values: Term, default: Term, *partitions: Term
) -> list[Term] | None:
    """Gathers each place of the result. One that no value fills reads a row after the last."""
    if shape.rank is None or values.dtype == object:
        return None

    def size(axis: int, needed: Term) -> Term:
        if shape.rank == 0:
            return needed
        wanted = shape.cast(np.int32)[axis]
        return wanted.pair("Less", 0).choose(needed, wanted)

    nested = [each.cast(np.int32) for each in partitions]
    if node.attr("row_partition_types")[0] == "FIRST_DIM_SIZE":
        counts = [nested[0], *(row_ids.shape[0] for row_ids in nested[1:-1])]
        pairs = zip(nested[1:], counts, strict=True)
        nested = [_count_below(row_ids, (count + 1).arange()) for row_ids, count in pairs]
    count = nested[0].shape[0] - 1
    places = size(0, count).arange().pair("Minimum", count)
    for axis, splits in enumerate(nested, 1):
        ends = splits.joined(splits[-1].reshape(1)).take(places + 1).expand(-1)
        places = splits.take(places).expand(-1) + size(axis, _longest_row(splits)).arange()
        places = places.pair("Less", ends).choose(places, splits[-1])
    filler = default.op("BroadcastTo", values.vector(1).joined(values.shape.window([1], [-1])))
    return [values.joined(filler).take(places.pair("Minimum", values.shape[0]))]
