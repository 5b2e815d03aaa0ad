"""Remove noise that regularises training, and tell of any randomness that stays."""

import math

from tfzoo.errors import listing
from tfzoo.graph import Node, op_kinds
from tfzoo.graph.randomness import as_noise
from tfzoo.passes.work import Work

_NEUTRAL = {"Add": 0.0, "AddV2": 0.0, "Sub": 0.0, "Mul": 1.0}


def apply(work: Work) -> None:
    path, evaluator = work.path(), work.evaluator()
    if not any(node.op in op_kinds.RANDOM for node in path):
        return
    signal = work.graph.descendants(
        n for n in path if n.op in op_kinds.SOURCES | op_kinds.VARIABLES
    )
    removed: list[Node] = []
    for node in path:
        if node.op not in _NEUTRAL or as_noise(node.out(), evaluator):
            continue
        for clean, other in [node.inputs] if node.op == "Sub" else [node.inputs, node.inputs[::-1]]:
            noise = as_noise(other, evaluator) if clean.node in signal else None
            if noise and math.isclose(noise.mean, _NEUTRAL[node.op], abs_tol=1e-6):
                work.graph.become_identity(node, clean)
                removed += [node, noise.source]
                break
    work.report("noise", removed, True, "removed")


def report_remaining(work: Work) -> None:
    left = [node for node in work.path() if node.op in op_kinds.RANDOM]
    work.report("random_ops_left", left, False, "not dropout or noise, so left in the model")
    if left:
        work.notes.append(
            f"The model is random: {listing(left)} is neither dropout nor noise. "
            "To control it, name it in model.inputs or model.constants."
        )
