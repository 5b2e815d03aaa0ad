"""Folds away the side of a conditional that a constant predicate never takes."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import is_branch
from tfzoo.graph.interpreter import Interpreter, VariableReader
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft, reads_data
from tfzoo_runtime.errors import TfzooError

_DEEPEST_CHAIN = 100  # of predicates that are themselves results of conditionals


class DeadOutput(TfzooError):
    """An output lies in a branch that does not run."""


@Pass.define("dead_branches", Phase.INFERENCE, exact=True)
def remove(draft: Draft, report: Report) -> None:
    on_path = set(draft.path(controls=True))
    # Updates of moving statistics sit behind the same flags, and the batch norm fix reads them.
    updates = draft.graph.of_op(op_kinds.ASSIGNMENTS)
    folded = fold(draft.graph, draft.outputs, draft.variables.read, updates)
    report.fixed(
        [node for node in folded if node in on_path],
        "conditionals with a constant predicate folded to the side that runs",
    )


def fold(
    graph: Graph, outputs: Sequence[Tensor], read: VariableReader, others: Sequence[Node] = ()
) -> list[Node]:
    """Folds the conditionals before the outputs and the `others`, and returns their nodes."""
    folded: list[Node] = []
    for _ in range(_DEEPEST_CHAIN):
        order = graph.ancestors([*outputs, *others], stop=reads_data)
        interpreter = Interpreter(read_variable=read)
        taken = {
            node: int(value != 0)
            for node in order
            if is_branch(node) and (value := interpreter.scalar(node.inputs[1])) is not None
        }
        selected = {
            node: node.inputs[1 if value else 2]
            for node in order
            if _selects_whole(node) and (value := interpreter.scalar(node.inputs[0])) is not None
        }
        if not taken and not selected:
            break
        dead = _dead_nodes(order, taken)
        for output in outputs:
            if _is_dead(output, dead, taken):
                raise DeadOutput(
                    f"The output {output} lies in a branch that does not run with these flags. "
                    "Name the conditional's Merge in model.outputs, or change model.constants."
                )
        for node, source in selected.items():
            graph.become_identity(node, source)
        _rewire(graph, order, dead, taken)
        others = [node for node in others if node not in dead]
        folded += [*taken, *selected]
    return folded


def _selects_whole(node: Node) -> bool:
    if node.op != "SelectV2":
        return node.op == "Select"
    shapes = [
        recorded_shape(tensor) for tensor in (node.out(), *node.inputs[1:])
    ]  # this op broadcasts
    return shapes[0] is not None and shapes[0] == shapes[1] == shapes[2]


def _is_dead(tensor: Tensor, dead: set[Node], taken: dict[Node, int]) -> bool:
    return tensor.node in dead or taken.get(tensor.node, tensor.port) != tensor.port


def _dead_nodes(order: list[Node], taken: dict[Node, int]) -> set[Node]:
    dead: set[Node] = set()
    for node in order:
        inputs = [_is_dead(t, dead, taken) for t in node.inputs if t.op not in op_kinds.BACK_EDGES]
        if node.op in op_kinds.MERGES:
            if all(inputs):
                dead.add(node)
        elif any(inputs) or not dead.isdisjoint(node.controls):
            dead.add(node)
    return dead


def _rewire(graph: Graph, order: list[Node], dead: set[Node], taken: dict[Node, int]) -> None:
    for node in order:
        if node.op in op_kinds.MERGES and node not in dead:
            live = [t for t in node.inputs if not _is_dead(t, dead, taken)]
            if len(live) == 1:
                if graph.consumers(node.out(1)):
                    index = node.inputs.index(live[0])
                    chosen = graph.constant(
                        f"{node.name}/index", index, np.int32, beside=node.out()
                    )
                    graph.redirect(node.out(1), chosen)
                graph.become_identity(node, live[0])
            graph.connect(node, controls=[c for c in node.controls if c not in dead])
    for node in dead:  # so that no later search finds its way through them
        graph.become(node, "NoOp")
        graph.connect(node, controls=[])
    for node, port in taken.items():
        if node not in dead:
            graph.redirect(node.out(port), node.out())
            graph.become(node, "Identity", node.inputs[:1], T=node.attr("T"))
