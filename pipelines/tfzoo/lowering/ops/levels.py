"""Dequantize of whole numbers that the model is fed, or computes itself."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("Dequantize")
def _dequantise(node: Node, levels: Term, low: Term, high: Term) -> list[Term] | None:
    source, axis = skip(levels.tensor), node.attr("axis", -1)
    if source.op not in ("Bitcast", "Cast") or source.inputs[0].dtype != levels.dtype.name:
        return None
    if axis != -1:
        if (rank := levels.rank) is None:
            return None
        low, high = (each.reshape(-1, *[1] * (rank - 1 - axis)) for each in (low, high))
    x, mode = Term(levels.builder, source.inputs[0]).cast(np.float32), node.attr("mode")
    least, most = np.iinfo(levels.dtype).min, np.iinfo(levels.dtype).max
    if mode == "SCALED":
        step, below = high / most, least + node.attr("narrow_range", False)
        return [x * (step.pair("Maximum", low / below) if least else step)]
    step = (high - low) / (most - least)
    if mode == "MIN_FIRST":  # the range is moved, so that zero is a level
        steps = low / step
        low = (steps.op("Abs") + 0.5).op("Floor") * steps.op("Sign") * step
    return [(x - least) * step + low]
