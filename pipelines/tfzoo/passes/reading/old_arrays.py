"""Rewrites the TensorArrays of TensorFlow 0.x as the third version, which other tools know.

An old array's handle is a string, and its first flow is a constant. The third version gives both.
"""

from tfzoo.graph import DType, Graph, Node, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.terms import Term
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_HANDLE = DType("resource")
_USES = op_kinds.named("Read Write Gather Scatter Size Concat Split Pack Unpack")


@Pass.define("old_tensor_arrays", Phase.FREEZING, exact=True)
def modernise(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, set(draft.path(controls=True))
    changed = []
    for array in path.intersection(graph.of_op(("TensorArray", "TensorArrayV2"))):
        carriers = _carriers(graph, array) & path
        readers = {reader for node in carriers for reader in graph.consumers(node)}
        users = sorted((readers & path) - carriers, key=lambda node: node.name)
        if all(_use(node) in _USES for node in users):
            _modernise(graph, array, carriers - {array}, users)
            changed.append(array)
        else:
            report.declined(array, "its handle is used for more than reading and writing")
    report.fixed(sorted(changed, key=lambda node: node.name), "rewritten with today's ops")


def _carriers(graph: Graph, array: Node) -> set[Node]:
    return graph.descendants([array], through=lambda node: node.op in op_kinds.CARRIERS)


def _use(node: Node) -> str:
    is_array_op = node.op.startswith("TensorArray")
    return node.op.removeprefix("TensorArray").removesuffix("V2") if is_array_op else ""


def _modernise(graph: Graph, array: Node, carriers: set[Node], users: list[Node]) -> None:
    graph.become(array, "TensorArrayV3", array.inputs, **array.attrs)
    for node in carriers:
        attrs = {**node.attrs, "T": _HANDLE}
        graph.become(node, node.op.removeprefix("Ref"), node.inputs, **attrs)
    for node in users:
        _start_flow_at(graph, array, node)
    for node in users:
        _modernise_use(graph, node)


def _start_flow_at(graph: Graph, array: Node, user: Node) -> None:
    """Follows the user's flow back, and puts the array's own in place of the constant there."""
    reader, index = user, len(user.inputs) - 1
    while (flow := reader.inputs[index]).op != "Const":
        reader = flow.node
        if flow.op in op_kinds.MERGES:
            index = next(i for i, t in enumerate(reader.inputs) if t.op not in op_kinds.BACK_EDGES)
        elif flow.op in op_kinds.CARRIERS | op_kinds.EXITS:
            index = 0
        else:  # an earlier user, whose own flow is followed
            return
    graph.set_input(reader, index, array.out(1))


def _modernise_use(graph: Graph, node: Node) -> None:
    use, (handle, *rest) = _use(node), node.inputs
    add = Builder(graph, node.name, beside=rest[-1])
    if use == "Pack":
        count = add("TensorArraySizeV3", handle, *rest)
        use, rest = "Gather", [add("Range", 0, count, 1), *rest]
    elif use == "Unpack":
        rows = Term(add, rest[0]).shape[0].tensor
        use, rest = "Scatter", [add("Range", 0, rows, 1), *rest]
    graph.become(node, f"TensorArray{use}V3", [handle, *rest], **node.attrs)
