"""Inlines function calls, and lowers If and While to the Switch and Merge that the fixes read.

Keras layers and TensorFlow 1.15's second control flow hide batch norm and dropout in functions.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from tfzoo.graph import DType, Graph, Node, Tensor, op_kinds
from tfzoo.graph.signatures import signature_of
from tfzoo.graph.validation import validate, validate_function, validate_nodes
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import TfzooError

_CALLS = op_kinds.named("PartitionedCall StatefulPartitionedCall")
_IFS = op_kinds.named("If StatelessIf")
_WHILES = op_kinds.named("While StatelessWhile")
_NAMELESS_CALL = re.compile(r"(^|/)(Stateful)?PartitionedCall(_\d+)*$")
_DEEPEST_NESTING = 16


@Pass.define("functions", Phase.READING, exact=True)
def inline(draft: Draft, report: Report) -> None:
    # TensorFlow 2 wraps all in calls whose names say nothing, and those inside have whole names.
    keeps_names = draft.meta_graph.HasField("object_graph_def")
    report.fixed(inline_all(draft.graph, keeps_names), "inlined")


def inline_all(graph: Graph, keeps_names: bool = False) -> list[Node]:
    """Returns the nodes that called functions."""
    inlined: list[Node] = []
    call = partial(_call, keeps_names=keeps_names)
    for _ in range(_DEEPEST_NESTING):
        callers = [n for n in graph if n.op in _CALLS | _IFS | _WHILES or n.op in graph.functions]
        if not callers:
            break
        for node in callers:
            lower = _lower_if if node.op in _IFS else _lower_while if node.op in _WHILES else call
            results = lower(graph, node)
            for port, result in enumerate(results):
                graph.redirect(node.out(port), result)
            # It stays under its name, as it may be asked for as an output.
            graph.become(node, "IdentityN" if results else "NoOp", results)
            if results:
                node.set(T=_result_dtypes(graph, results))
        inlined += callers
    if inlined:
        validate(graph)  # the functions' bodies have only now been read
        graph.take_edits()  # their nodes are the source's own, and no steps towards a call's result
    return inlined


def _result_dtypes(graph: Graph, results: list[Tensor]) -> list[DType]:
    """Returns their dtypes, also where one comes from a function that is still to be inlined."""
    dtypes = []
    for result in results:
        called = graph.functions.get(result.op)
        declared = called.signature.output_arg[result.port : result.port + 1] if called else ()
        dtypes.append(DType.from_number(declared[0].type) if declared else result.dtype)
    return dtypes


def _call(graph: Graph, node: Node, keeps_names: bool) -> list[Tensor]:
    pivot = graph.anchor(node.inputs[0]) if node.inputs else next(iter(node.controls), None)
    name = node.attr("f") if node.op in _CALLS else node.op
    scope = _NAMELESS_CALL.sub("", node.name) if keeps_names else node.name
    function = _function(graph, name, len(node.inputs))
    return _inline(graph, function, scope, node.inputs, pivot)


def _lower_if(graph: Graph, node: Node) -> list[Tensor]:
    name, (condition, *operands) = node.name, node.inputs
    if condition.dtype != "bool":
        condition = graph.add("Cast", f"{name}/cast", [condition], SrcT=condition.dtype, DstT=bool)
    dtypes = [DType("bool"), *node.attr("Tin")]
    switches = [
        graph.add("Switch", f"{name}/Switch", [tensor, condition], T=dtype).node
        for tensor, dtype in zip([condition, *operands], dtypes, strict=True)
    ]
    sides = []
    for port, branch in enumerate(("else_branch", "then_branch")):
        pivot, *taken = (switch.out(port) for switch in switches)
        function = _function(graph, node.attr(branch), len(taken), len(node.attr("Tout") or ()))
        sides.append(_inline(graph, function, f"{name}/{branch}", taken, graph.anchor(pivot)))
    return [
        graph.add("Merge", f"{name}/Merge", pair, T=dtype, N=2)
        for *pair, dtype in zip(*sides, node.attr("Tout"), strict=True)
    ]


def _lower_while(graph: Graph, node: Node) -> list[Tensor]:
    name, dtypes = node.name, node.attr("T")
    body = _function(graph, node.attr("body"), len(node.inputs), len(node.inputs))
    condition = _function(graph, node.attr("cond"), len(node.inputs), 1)
    state, merges = [], {}
    for index, (tensor, dtype) in enumerate(zip(node.inputs, dtypes, strict=True)):
        fixed = _passes_through(body, index)
        entered = graph.add(
            "Enter", f"{name}/Enter", [tensor], T=dtype, frame_name=name, is_constant=fixed
        )
        if not fixed:
            entered = graph.add("Merge", f"{name}/Merge", [entered, entered], T=dtype, N=2)
            merges[index] = entered.node
        state.append(entered)
    if not merges:
        raise TfzooError(
            f"The loop {name} changes nothing, so it never ends. Export the model without it."
        )
    first = min(merges)
    (going,) = _inline(graph, condition, f"{name}/cond", state, merges[first])
    going = graph.add("LoopCond", f"{name}/LoopCond", [going])
    results = list(node.inputs)
    for index, merge in merges.items():
        switch = graph.add("Switch", f"{name}/Switch", [merge.out(), going], T=dtypes[index])
        results[index] = graph.add("Exit", f"{name}/Exit", [switch], T=dtypes[index])
        state[index] = graph.anchor(switch.node.out(1)).out()
    following = _inline(graph, body, f"{name}/body", state, state[first].node)
    for index, merge in merges.items():
        back = graph.add(
            "NextIteration", f"{name}/NextIteration", [following[index]], T=dtypes[index]
        )
        graph.connect(back.node, controls=[state[first].node])
        graph.set_input(merge, 1, back)
    return results


def _passes_through(body: Any, index: int) -> bool:
    identities = {node.name: node.input[0] for node in body.node_def if node.op == "Identity"}
    returned = body.ret[body.signature.output_arg[index].name]
    for _ in identities:
        returned = identities.get(returned.split(":")[0], returned)
    return bool(returned == body.signature.input_arg[index].name)


def _function(graph: Graph, name: str, inputs: int, outputs: int | None = None) -> Any:
    """Returns the function, which has to have as many inputs and outputs as its caller."""
    if name not in graph.functions:
        raise TfzooError(f"The graph calls {name!r}, which its file lacks. Export the graph again.")
    validate_function(graph.functions[name], inputs, outputs)
    return graph.functions[name]


def _inline(
    graph: Graph, function: Any, scope: str, operands: Sequence[Tensor], pivot: Node | None
) -> list[Tensor]:
    arguments = dict(zip((arg.name for arg in function.signature.input_arg), operands, strict=True))
    nodes = {
        proto.name: graph.add(proto.op, f"{scope}/{proto.name}".lstrip("/"), **proto.attr).node
        for proto in function.node_def
    }

    def tensor(reference: str) -> Tensor:
        name, *rest = reference.split(":")
        if name in arguments:
            return arguments[name]
        return nodes[name].out(_first_port(nodes[name], rest[0]) + int(rest[1]))

    for proto in function.node_def:
        references = [reference for reference in proto.input if not reference.startswith("^")]
        controls = [nodes[name[1:]] for name in proto.input if name[1:] in nodes and name[0] == "^"]
        # A node with control inputs is tied in through those, perhaps to a loop further in.
        if pivot is not None and not controls and all(each in arguments for each in references):
            controls.append(pivot)
        graph.connect(nodes[proto.name], map(tensor, references), controls)
    validate_nodes(nodes.values())
    frames: dict[str, str] = {}  # each call has loops of its own
    for entry in (node for node in nodes.values() if node.op in op_kinds.ENTERS):
        entry.set(frame_name=frames.setdefault(entry.attr("frame_name"), entry.name))
    return [tensor(function.ret[arg.name]) for arg in function.signature.output_arg]


def _first_port(node: Node, output: str) -> int:
    """Returns the first port of an output, which inside a function goes by its name."""
    signature = signature_of(node.op)
    ports = signature.tensors(signature.outputs, node.attrs) if signature else ()
    return next((port for port, (name, _) in enumerate(ports) if name == output), 0)
