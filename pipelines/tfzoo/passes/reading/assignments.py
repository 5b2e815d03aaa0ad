"""Replaces the assignments that the model reads by their values, and carries state."""

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.match import variable_behind
from tfzoo.graph.updates import averaged, new_value
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading import state

_RANGE_REDUCTIONS = ("Min", "Max", "Mean")


@Pass.define("assignments", Phase.INFERENCE, exact=False)
def replace_by_values(draft: Draft, report: Report) -> Draft:
    advances = state.find(draft)
    _rewrite_path(draft, report)
    return state.carry(draft, report, advances)


def _rewrite_path(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path()
    dragged_in = [node for node in draft.path(controls=True) if node.op in op_kinds.ASSIGNMENTS]
    if not dragged_in:
        return
    varying = graph.descendants(node for node in path if node.op in op_kinds.SOURCES)
    running = {node for node in dragged_in if _is_running_statistic(node, varying)}
    held: list[Node] = []
    computed: list[Node] = []
    for node in path:
        if node in running:
            graph.become_identity(node, node.inputs[0])
            held.append(node)
            continue
        for index, tensor in enumerate(node.inputs):
            update = _ordered_before(node, variable_behind(tensor))
            if update is not None and update not in running and node.op not in op_kinds.ASSIGNMENTS:
                graph.set_input(node, index, new_value(graph, update))
                computed.append(update)
    for node in draft.path():
        if node.op in op_kinds.ASSIGNMENTS:
            graph.become_identity(node, new_value(graph, node))
            computed.append(node)
    report.fixed(held, "held at their saved values", name="running_statistics")
    report.fixed(computed, "replaced by the value that they assign", exact=True)


def _is_running_statistic(update: Node, varying: set[Node]) -> bool:
    def is_statistic(tensor: Tensor) -> bool:
        return tensor.node in varying and tensor.op not in op_kinds.ADDS | op_kinds.CARRIERS | {
            "Mul",
            "Sub",
        }

    statistic = averaged(update, is_statistic)
    if statistic is None:
        return False
    reduced = [statistic, *statistic.inputs]  # a range may be widened to hold zero
    return statistic.op in op_kinds.FUSED_BATCH_NORMS or any(
        t.op in _RANGE_REDUCTIONS for t in reduced
    )


def _ordered_before(reader: Node, variable: Node | None) -> Node | None:
    """Returns the assignment to this variable that the reader's control inputs wait for."""
    pending = list(reader.controls) if variable is not None else []
    while pending:
        control = pending.pop()
        if control.op in op_kinds.ASSIGNMENTS and variable_behind(control.inputs[0]) is variable:
            return control
        if control.op in op_kinds.IDENTITIES | {"NoOp"}:
            pending += control.parents
    return None
