"""Conditionals that converters cannot read: those that hold a loop, and those of which one side
does not fit the input's shape. CRF decoding is both."""

from collections.abc import Sequence
from typing import Any

from tfzoo.graph import op_kinds
from tfzoo.graph.contexts import Contexts, is_branch, is_loop_merge
from tfzoo.graph.graph import Graph
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.serialise import to_graph_def
from tfzoo.lowering import loops
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.sources.checkpoint import protos


@Pass.define("static_branches", Phase.LOWERING, exact=True)
def fold_around_loops(draft: GraphDraft, report: Report) -> None:
    if _branches_with_loops(draft.graph, draft.ends):
        loops.fold_branches.rewrite(draft, report)


@Pass.define("openvino_loop_in_branch", Phase.LOWERING, exact=True)
def outline(draft: GraphDraft, report: Report) -> None:
    detail = "Written as an If, since OpenVINO cannot read a loop between Switch and Merge."
    report.fixed(_outline_branches(draft.graph, draft.ends), detail)


def _branches_with_loops(graph: Graph, outputs: Sequence[Tensor]) -> list[Node]:
    """Returns the Merges that end the outermost conditionals that hold a loop."""
    if not graph.of_op(op_kinds.ENTERS) or not any(map(is_branch, graph)):
        return []
    order = graph.ancestors(outputs)
    contexts = Contexts(order)
    around_loops = (contexts.running(node) for node in order if node.op in op_kinds.ENTERS)
    predicates = {_predicate(context[0]) for context in around_loops if context} - {None}
    merges = (n for n in order if n.op in op_kinds.MERGES and not is_loop_merge(n))
    return [
        merge
        for merge in merges
        if len(context := contexts.running(merge)) == 1 and _predicate(context[0]) in predicates
    ]


def _predicate(opener: Tensor) -> Tensor | None:
    return skip(opener.inputs[1]) if is_branch(opener.node) else None


def _outline_branches(graph: Graph, outputs: Sequence[Tensor]) -> list[str]:
    """Makes each conditional that holds a loop an `If` op, in a form that only OpenVINO reads.

    Returns the names of its Merges.
    """
    names = []
    while merges := _branches_with_loops(graph, outputs):
        contexts = Contexts(graph.ancestors(merges))
        predicate = _predicate(contexts.running(merges[0])[0])
        assert predicate is not None
        later = graph.descendants(reader for merge in merges for reader in graph.consumers(merge))
        together = [
            merge
            for merge in merges
            if merge not in later and _predicate(contexts.running(merge)[0]) == predicate
        ]
        _outline(graph, together, predicate, contexts)
        names += [merge.name for merge in together]
    return names


def _outline(graph: Graph, merges: list[Node], predicate: Tensor, contexts: Contexts) -> None:
    def is_outside(node: Node) -> bool:
        return not contexts.running(node)

    reached = graph.ancestors(merges, stop=is_outside)
    switches = [node for node in reached if is_outside(node) and node.op in op_kinds.SWITCHES]
    sides = {}
    for port, role in enumerate(("else_branch", "then_branch")):
        results = [t for merge in merges for t in merge.inputs if contexts.of(t)[0].port == port]
        name = f"branch_{len(graph.functions)}"
        _add_function(graph, name, switches, results)
        sides[role] = protos.AttrValue(func={"name": name})
    operands = [switch.inputs[0] for switch in switches]
    types = [merge.out().dtype for merge in merges]
    inputs = [predicate, *operands]
    choice = graph.add("If", f"{merges[0].name}/If", inputs, Tout=types, **sides).node
    for port, merge in enumerate(merges):
        graph.become_identity(merge, choice.out(port))
        graph.connect(merge, controls=[])


def _add_function(graph: Graph, name: str, switches: list[Node], results: list[Tensor]) -> None:
    """Adds the function that computes the results from the tensors that enter the Switches."""
    body = graph.copy([*switches, *results])
    ends = [body.add("Identity", f"{name}/result", [body.tensor(str(t))]) for t in results]
    arguments = [body[switch.name] for switch in switches]
    for number, node in enumerate(arguments):
        body.redirect(node.out(1), node.out(0))
        body.become(node, "Placeholder", dtype=node.attr("T"))
        body.connect(node, controls=[])
        body.rename(node, f"{name}_argument_{number}")
    inside = body.descendants(arguments) | set(body.ancestors(ends, controls=False))
    for node in inside:  # within a function, nothing needs to wait for its side to be taken
        waits = [c for c in node.controls if c in inside and skip(c.out()).node not in arguments]
        body.connect(node, controls=waits)
    body.functions = {**graph.functions, name: None}  # so that inner functions get other names
    _outline_branches(body, ends)
    body.prune([*arguments, *ends])
    graph.functions = {**body.functions, name: _as_function(body, name, arguments, ends)}


def _as_function(body: Graph, name: str, arguments: list[Node], ends: list[Tensor]) -> Any:
    def reference(tensor: Tensor) -> str:
        # TensorFlow would name the port, but OpenVINO knows the names of few ops' ports.
        return tensor.node.name if tensor.node in arguments else str(tensor)

    function = protos.GraphDef().library.function.add(signature={"name": name})
    for node in arguments:
        function.signature.input_arg.add(name=node.name, type=node.attr("dtype").number)
    for number, end in enumerate(ends):
        function.signature.output_arg.add(name=f"result_{number}", type=end.dtype.number)
        function.ret[f"result_{number}"] = reference(end)
    for node, proto in zip(body, to_graph_def(body).node, strict=True):
        if node not in arguments:
            proto.input[: len(node.inputs)] = list(map(reference, node.inputs))
            function.node_def.append(proto)
    return function
