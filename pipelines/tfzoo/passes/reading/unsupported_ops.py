"""Stops where inference needs an op that cannot be deployed; leaves behind the ones it does not."""

import re

from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.cuts import Cuts
from tfzoo.graph.serialise import called_functions
from tfzoo.graph.signatures import signature_of
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import TfzooError, listing

_CHANGES_VARIABLE = re.compile(
    r"(Resource)?(Sparse)?Apply.*|(Resource)?Scatter(Nd)?(Update|Add|Sub|Mul|Div|Min|Max)|"
    r"(Resource)?(CountUpTo|StridedSliceAssign)"
)


def is_unknown(graph: Graph, op: str) -> bool:
    return signature_of(op) is None and op not in graph.functions


@Pass.define("unsupported_ops", Phase.INFERENCE, exact=True)
def refuse(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path(controls=True)
    if obstacles := [node for node in path if _obstacle(graph, node.op)]:
        last, why = obstacles[-1], _obstacle(graph, obstacles[-1].op)
        raise TfzooError(f"Inference needs {last}, which {why}. {_cure(draft, obstacles)}")
    needed = graph.copy(draft.outputs)
    for function in called_functions(needed):
        for inner in function.node_def:
            if why := _obstacle(graph, inner.op):
                raise TfzooError(
                    f"Inference calls the function {function.signature.name}, whose {inner.op} "
                    f"{why}. {_cure(draft, [node for node in path if _calls_functions(node)])}"
                )
    stray = [node for node in graph if is_unknown(graph, node.op)]
    kinds = listing(sorted({node.op for node in stray}))
    report.fixed(stray, f"unknown to TensorFlow and not needed: {kinds}", name="stray_ops")


def _obstacle(graph: Graph, op: str) -> str:
    if op in graph.functions:
        return ""
    if op in op_kinds.PYTHON_CALLS:
        return "calls Python code that the checkpoint does not hold"
    if is_unknown(graph, op):
        return "is an op that TensorFlow does not know"
    if op_kinds.touches_outside_world(op):
        return "uses files, the network or an input pipeline"
    return "changes a variable" if _CHANGES_VARIABLE.fullmatch(op) else ""


def _calls_functions(node: Node) -> bool:
    return any(attr.func.name or attr.list.func for attr in node.attrs.values())


def _cure(draft: Draft, nodes: list[Node]) -> str:
    """Advises only cuts that leave out all of these nodes."""
    if cuts := Cuts(draft.graph, draft.outputs, at_text=True).advice(nodes):
        return f"Cut the graph there: {', or '.join(cuts)}."
    return (
        "No cut leaves it out and keeps the network. Build the graph without that op, "
        "and name its file in model.graph."
    )
