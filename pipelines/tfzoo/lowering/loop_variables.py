"""Loop variables that the body overwrites without reading, as in `last = f(x[i])`."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import is_loop_merge
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report

_DTYPES = ("float32", "int32", "int64", "bool")


@Pass.define("overwritten_loop_variables", Phase.LOWERING, exact=True)
def keep_read(draft: GraphDraft, report: Report) -> None:
    """Adds to each one's next value a zero that is computed from its present one.

    OpenVINO otherwise loses the first value, which is the result of a loop that never runs.
    TFLite's converter refuses a variable that only the condition reads.
    """
    graph = draft.graph
    variables = [n for n in graph if is_loop_merge(n) and n.out().dtype in _DTYPES]
    unread = [node for node in variables if not _is_read(graph, node)]
    for node in unread:
        present = graph.add("Identity", f"{node.name}/present", [_in_body(graph, node)])
        add = Builder(graph, present.node.name, present)
        back_edge = next(t.node for t in node.inputs if t.op in op_kinds.BACK_EDGES)
        value = Term(add, back_edge.inputs[0])
        zero = unknown_zero(Term(add, present)).cast(value.dtype)
        value = value.pair("LogicalOr", zero) if value.dtype == np.bool_ else value + zero
        graph.set_input(back_edge, 0, value.tensor)
    report.fixed(unread, "Read in the loop's body, or the converter loses the variable.")


def unknown_zero(x: Term) -> Term:
    """Returns a zero that the converter cannot compute ahead."""
    head = x.reshape(-1).op("StridedSlice", [0], [1], [1])
    if x.dtype == np.uint8:  # LiteRT aborts on comparing these
        head = head.cast(np.int32)
    return head.flag("Equal", head, np.int32).op("Sum", 0).pair("Minimum", 0)


def _frame(variable: Node) -> str:
    return next(t.node.attr("frame_name") for t in variable.inputs if t.op in op_kinds.ENTERS)


def _switches(graph: Graph, variable: Node) -> list[Node]:
    readers = graph.consumers(variable.out())
    return [n for n in readers if n.op in op_kinds.SWITCHES and n.inputs[1].op == "LoopCond"]


def _is_read(graph: Graph, variable: Node) -> bool:
    readers = (n for each in _switches(graph, variable) for n in graph.consumers(each.out(1)))
    return any(node.op in op_kinds.BACK_EDGES for node in graph.descendants(readers))


def _in_body(graph: Graph, variable: Node) -> Tensor:
    """Returns the variable as the body gets it. Pruning may have removed its Switch."""
    if switches := _switches(graph, variable):
        return switches[0].out(1)
    frame = _frame(variable)
    condition = next(
        switch.inputs[1]
        for node in graph
        if is_loop_merge(node) and _frame(node) == frame
        for switch in _switches(graph, node)
    )
    return graph.add("Switch", f"{variable.name}/Switch", [variable.out(), condition]).node.out(1)
