"""Undoes batch renormalisation as TensorFlow's layers build it for training.

Two corrections that pass no gradient set the batch's statistics against a second pair of averages.
Inference has neither, and reads the layer's usual moving statistics.
"""

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import Op, match, skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import Summaries
from tfzoo.passes.draft import Draft
from tfzoo.passes.training.moving_statistics import Moving, siblings

_CLIPPING = op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Minimum", "Maximum"}
_OFFSET = Op(op_kinds.DIVISIONS, Op("Sub", "statistic", "average"), "divisor")
_RATIO = Op(op_kinds.DIVISIONS, Op("Sqrt", Op(op_kinds.ADDS, "statistic", Op("Const"))), "divisor")


def drop_corrections(draft: Draft) -> dict[Tensor, Moving]:
    """Makes the corrections neutral, and returns the variables for their layers' statistics."""
    path = draft.path()
    summaries, contexts = Summaries(path, draft.outputs), Contexts(path)
    found: dict[Tensor, Moving] = {}
    for node in path:
        if node.op != "StopGradient" or node.out() not in summaries or contexts.running(node):
            continue
        quotient, shape = skip(node.out(), _CLIPPING), recorded_shape(node.out())
        ratio = match(quotient, _RATIO)
        parts = ratio or match(quotient, _OFFSET)
        average = _average_in(parts["divisor"]) if parts else None
        moving = siblings(draft.graph, average) if average else []
        if parts and moving and shape is not None and -1 not in shape:
            mean, variance = moving
            found[skip(parts["statistic"])] = Moving(variance if ratio else mean)
            draft.graph.become_constant(node, np.full(shape, bool(ratio), node.out().dtype.numpy))
    return found


def _average_in(divisor: Tensor) -> Node | None:
    """Returns the variable that is the divisor, but for a floor or a share of the batch's."""
    return variable_behind(skip(divisor, _CLIPPING | op_kinds.ADDS))
