"""Undoes batch renormalisation as TensorFlow's layers build it for training.

Two corrections that pass no gradient set the batch's statistics against a second pair of averages.
Inference has neither, and reads the layer's usual moving statistics.
"""

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import Summaries, is_variance
from tfzoo.passes.draft import Draft
from tfzoo.passes.moving_statistics import Moving, siblings


def drop_corrections(draft: Draft) -> dict[Tensor, Moving]:
    """Makes the corrections neutral, and returns the variables for their layers' statistics."""
    path = draft.path()
    summaries, contexts = Summaries(path, draft.outputs), Contexts(path)
    found: dict[Tensor, Moving] = {}
    neutral: dict[Node, np.ndarray] = {}
    for node in path:
        if node.op != "StopGradient" or node.out() not in summaries or contexts.running(node):
            continue
        average, shape = _divisor(draft, summaries, node), recorded_shape(node.out())
        moving = siblings(draft.graph, average) if average else []
        if not moving or shape is None or min(shape, default=0) < 0:
            continue
        reductions = summaries.reductions_behind(node.out())
        found |= {each.out(): Moving(moving[is_variance(each)]) for each in reductions}
        is_ratio = all(map(is_variance, reductions))  # the other correction is an offset
        neutral[node] = np.full(shape, is_ratio, node.out().dtype.numpy)
    for node, value in neutral.items():
        draft.graph.become_constant(node, value)
    return found


def _divisor(draft: Draft, summaries: Summaries, correction: Node) -> Node | None:
    """Returns the variable by which the correction divides a statistic."""

    def ends(node: Node) -> bool:
        return node.op == "Mean" or (node in summaries.signal and node.out() not in summaries)

    for node in draft.graph.ancestors([correction], controls=False, stop=ends):
        if node.op in op_kinds.DIVISIONS:
            parts = draft.graph.ancestors(node.inputs[1:], controls=False, stop=ends)
            return next(filter(None, (variable_behind(part.out()) for part in parts)), None)
    return None
