"""Removes noise that regularises training, and tells of any randomness that stays."""

import math

from tfzoo.errors import listing
from tfzoo.graph import Node, op_kinds
from tfzoo.graph.match import Op, matches_at
from tfzoo.graph.randomness import as_noise
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_NEUTRAL = {"Add": 0.0, "AddV2": 0.0, "Sub": 0.0, "Mul": 1.0}
_DISTURBED = Op(_NEUTRAL, "clean", "noise")


@Pass.define("noise", Phase.INFERENCE, exact=False)
def remove(draft: Draft, report: Report) -> None:
    path, interpreter = draft.path(), draft.interpreter()
    if not any(node.op in op_kinds.RANDOM for node in path):
        return
    signal = draft.graph.descendants(
        n for n in path if n.op in op_kinds.SOURCES | op_kinds.VARIABLES
    )
    removed: list[Node] = []
    for node in path:
        if node.op not in _NEUTRAL or as_noise(node.out(), interpreter):
            continue
        for found in matches_at(node, _DISTURBED):
            noise = as_noise(found["noise"], interpreter) if found["clean"].node in signal else None
            if noise and math.isclose(noise.mean, _NEUTRAL[node.op], abs_tol=1e-6):
                draft.graph.become_identity(node, found["clean"])
                removed += [node, noise.source]
                break
            if noise:
                report.declined(
                    node, f"its noise has the mean {noise.mean:g}, so it is not neutral"
                )
    report.fixed(removed, "removed")


@Pass.define("random_ops_left", Phase.INFERENCE, exact=True)
def report_remaining(draft: Draft, report: Report) -> None:
    left = [node for node in draft.path() if node.op in op_kinds.RANDOM]
    report.fixed(left, "not dropout or noise, so left in the model")
    if left:
        report.note(
            f"The model is random: {listing(left)} is neither dropout nor noise. "
            "To control it, name it in model.inputs or model.constants."
        )
