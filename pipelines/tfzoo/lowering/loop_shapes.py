"""The shapes inside loops. TFLite's converter takes it that no loop variable changes its own."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import Contexts, is_branch, is_loop_merge
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import Shape, infer_shapes
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.loop_variables import unknown_zero
from tfzoo.lowering.recurrence.frame import following, initial
from tfzoo.passes.base import Pass, Phase, Report


def first_shapes(whole: Graph) -> dict[str, Shape]:
    """Returns the shapes in each loop's first iteration. TensorFlow infers none for all of them.

    After a loop, the sizes that this iteration has changed are open.
    """
    graph = whole.copy()
    for node in graph.of_op(op_kinds.EXITS):
        if is_loop_merge(variable := skip(node.inputs[0], op_kinds.CARRIERS).node):
            graph.become(node, "Merge", [node.inputs[0], following(variable)])
    for node in graph:
        if is_loop_merge(node):
            graph.become_identity(node, _entry(node).out())
        elif node.op in op_kinds.ENTERS:
            node.set(is_constant=True)
    return infer_shapes(graph)


@Pass.define("growing_loop_variables", Phase.LOWERING, exact=True)
def open_changing_sizes(draft: GraphDraft, report: Report) -> None:
    """Hides each first size that a loop may change, or it is folded into every iteration."""
    graph = draft.graph
    if not graph.of_op("LoopCond") or not draft.inputs:
        return
    opened: dict[Node, set[int]] = {node: set() for node in draft.path() if is_loop_merge(node)}
    zero = None
    while True:  # one variable's size may follow from another's
        shapes = first_shapes(graph)
        changing = {
            node: axes for node in opened if (axes := _changing(node, shapes) - opened[node])
        }
        if not changing:
            break
        fed = Term(Builder(graph, "tfzoo/unknown_zero"), graph[draft.inputs[0].placeholder].out())
        zero = zero or unknown_zero(fed).tensor
        contexts = Contexts(draft.path(controls=True))
        for node, axes in changing.items():
            first, context = initial(node), contexts.of(initial(node))
            add = Builder(graph, f"{node.name}/open", first if context else None)
            x, inside = Term(add, first), Term(add, _brought_into(graph, zero, context))
            for axis in sorted(axes):
                x = x.take((x.shape[axis] + inside).arange(), axis)
            graph.set_input(_entry(node), 0, x.tensor)
            opened[node] |= axes
    changed = [node for node, axes in opened.items() if axes]
    report.fixed(changed, "Given open sizes, as the loop may change them.")


def _entry(variable: Node) -> Node:
    return next(t.node for t in variable.inputs if t.op not in op_kinds.BACK_EDGES)


def _changing(variable: Node, shapes: dict[str, Shape]) -> set[int]:
    first, second = (shapes.get(str(each(variable))) or () for each in (initial, following))
    return {axis for axis, (a, b) in enumerate(zip(first, second, strict=False)) if -1 != a != b}


def _brought_into(graph: Graph, tensor: Tensor, context: tuple[Tensor, ...]) -> Tensor:
    name = tensor.node.name
    for opener in context:
        if is_branch(opener.node):
            switch = graph.add("Switch", f"{name}/Switch", [tensor, opener.inputs[1]])
            tensor = switch.node.out(opener.port)
        elif opener.op not in op_kinds.SWITCHES:
            entry = _entry(opener.node) if is_loop_merge(opener.node) else opener.node
            attrs = {**entry.attrs, "T": np.int32, "is_constant": True}
            tensor = graph.add("Enter", f"{name}/Enter", [tensor], **attrs)
    return tensor
