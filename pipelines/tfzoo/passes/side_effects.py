"""Drop the asserts, prints, summaries and updates that control dependencies drag in."""

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import skip
from tfzoo.passes.work import Work

_CHECKS = op_kinds.named("Print CheckNumerics CheckNumericsV2 DebugIdentity DebugIdentityV2")


def apply(work: Work) -> None:
    graph = work.graph
    checks = [node for node in work.path() if node.op in _CHECKS]
    for node in checks:
        graph.become_identity(node, node.inputs[0])
    work.report("prints_and_checks", checks, False, "passed through")

    before = work.path(controls=True)
    contexts = Contexts(before)
    visited: set[Node] = set()
    pending = [output.node for output in work.outputs]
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
    after = set(work.path(controls=True))
    dropped = [node for node in before if node not in after and _has_effect(node)]
    work.report("control_dependencies", dropped, False, "not run by inference")


def _is_pivot(control: Node) -> bool:
    return skip(control.out()).op in op_kinds.SWITCHES or (
        control.op in op_kinds.MERGES and any(t.op in op_kinds.BACK_EDGES for t in control.inputs)
    )


def _has_effect(node: Node) -> bool:
    return (
        node.op in op_kinds.ASSIGNMENTS
        or node.op == "Assert"
        or node.op.endswith("Summary")
        or op_kinds.touches_outside_world(node.op)
    )
