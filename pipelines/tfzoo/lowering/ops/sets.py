"""Unions, intersections and differences of the sets along a last axis."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("DenseToDenseSetOperation")
def _of_dense_sets(node: Node, a: Term, b: Term) -> list[Term] | None:
    """Sorts the candidates, and keeps the first of each value that belongs in the result."""
    if a.dtype not in (np.int32, np.int64) or (rank := a.rank) is None:
        return None
    kind, last = node.attr("set_operation"), rank - 1
    a, b = (b, a) if kind == "b-a" else (a, b)
    candidates = a.joined(b, axis=last) if kind == "union" else a
    count = candidates.shape[-1]
    ascending = -1 - (-1 - candidates).op("TopKV2", count)
    previous = ascending.take((count.arange() - 1).pair("Maximum", 0), last)
    kept = ascending.flag("NotEqual", previous, np.int32) + count.arange().flag("Equal", 0)
    if kind != "union":
        matches = ascending.expand(rank).flag("Equal", b.expand(last), np.int32).op("Sum", rank)
        kept *= matches.flag("Greater" if kind == "intersection" else "Equal", 0)
    places = kept.pair("Greater", 0).op("Where")
    sizes = kept.op("Cumsum", last)
    columns = (sizes - 1).op("GatherNd", places).expand(1).cast(np.int64)
    leading = places.take(places.vector(*range(last)), 1)
    shape = a.vector(*a.sizes(last), sizes.reshape(-1).op("Max", 0))
    return [leading.joined(columns, axis=1), ascending.op("GatherNd", places), shape.cast(np.int64)]
