"""Drops the asserts, prints, summaries and updates that control dependencies drag in."""

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.contexts import Contexts, is_loop_merge
from tfzoo.graph.match import skip
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_CHECKS = op_kinds.named("Print CheckNumerics CheckNumericsV2 DebugIdentity DebugIdentityV2")


@Pass.define("side_effects", Phase.INFERENCE, exact=True)
def remove(draft: Draft, report: Report) -> None:
    graph = draft.graph
    checks = [node for node in draft.path() if node.op in _CHECKS]
    for node in checks:
        graph.become_identity(node, node.inputs[0])
    report.fixed(checks, "passed through", name="prints_and_checks")

    before = draft.path(controls=True)
    contexts = Contexts(before)
    visited: set[Node] = set()
    pending = [output.node for output in draft.outputs]
    while pending:
        node = pending.pop()
        if node in visited or node.op in op_kinds.READERS:
            continue
        visited.add(node)
        pivots = [control for control in node.controls if _is_pivot(control)]
        if len(pivots) < len(node.controls):
            # A control input may also be all that keeps the node in its loop or branch.
            context = contexts.running(node)
            left = [*map(contexts.of, node.inputs), *map(contexts.after, pivots)]
            if context and max(map(len, left), default=0) < len(context):
                pivots.append(graph.anchor(context[-1]))
            graph.connect(node, controls=pivots)
        pending += node.parents
    after = set(draft.path(controls=True))
    dropped = [node for node in before if node not in after and _has_effect(node)]
    report.fixed(dropped, "not run by inference", name="control_dependencies")


def _is_pivot(control: Node) -> bool:
    return skip(control.out()).op in op_kinds.SWITCHES or is_loop_merge(control)


def _has_effect(node: Node) -> bool:
    return (
        node.op in op_kinds.ASSIGNMENTS
        or node.op == "Assert"
        or node.op.endswith("Summary")
        or op_kinds.touches_outside_world(node.op)
    )
