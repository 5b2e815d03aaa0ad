"""Removes what only steers gradients, such as tfzoo adds to a trainable detector."""

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft


@Pass.define("gradient_paths", Phase.READING, exact=True)
def remove(draft: Draft, report: Report) -> None:
    removed = []
    for node in draft.graph.of_op(op_kinds.ADDS | {"Bitcast"}):
        if same := _cast_there_and_back(node) or _plus_nothing(node):
            draft.graph.become_identity(node, same)
            removed.append(node)
    report.fixed_if_needed(removed, "passed through")


def _cast_there_and_back(node: Node) -> Tensor | None:
    there = node.inputs[0]
    if node.op != "Bitcast" or there.op != "Bitcast":
        return None
    dtypes = (there.inputs[0].dtype, there.dtype, node.out().dtype)
    return there.inputs[0] if dtypes == ("float32", "int32", "float32") else None


def _plus_nothing(node: Node) -> Tensor | None:
    """Returns the x of `x + slope * (y - stop_gradient(y))`, whose slope is made from x."""
    if node.op not in op_kinds.ADDS or node.inputs[1].op != "Mul":
        return None
    kept, (slope, difference) = node.inputs[0], node.inputs[1].inputs
    if difference.op != "Sub" or difference.inputs[1].op != "StopGradient":
        return None
    own, fixed = difference.inputs
    ratio = slope.inputs[0] if slope.op == "Mul" else slope
    is_from_kept = ratio.op == "RealDiv" and ratio.inputs[0] == kept
    return kept if is_from_kept and fixed.inputs[0] == own else None
