"""Replaces single ops by what their rules compute."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from tfzoo.graph import op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node
from tfzoo.graph.shapes import infer_shapes
from tfzoo.graph.terms import Rule, Term


def apply_rules(
    graph: Graph, rules: Mapping[str, Rule], among: Iterable[Node] | None = None
) -> list[Node]:
    """Returns the nodes that were replaced. Each keeps its name and its outputs."""
    if not (nodes := [node for node in (graph if among is None else among) if node.op in rules]):
        return []
    contexts = Contexts(graph.ancestors(nodes) if graph.of_op(op_kinds.CONTROL_FLOW) else ())
    # Taken first, as a replaced node's readers get inputs that `contexts` has not seen.
    deepest = {
        node: max(range(len(node.inputs)), key=lambda i: len(contexts.of(node.inputs[i])))
        for node in nodes
        if contexts.running(node)
    }
    replaced, shapes = [], cache(lambda: infer_shapes(graph))
    for node in nodes:
        beside = node.inputs[deepest[node]] if node in deepest else None
        builder = Builder(graph, node.name, beside, shapes)
        if outputs := rules[node.op](node, *(Term(builder, each) for each in node.inputs)):
            _replace(graph, node, outputs)
            replaced.append(node)
    return replaced


def _replace(graph: Graph, node: Node, outputs: Sequence[Term]) -> None:
    tensors = [output.tensor for output in outputs]
    if len(tensors) == 1:
        graph.become_identity(node, tensors[0])
        return
    for port, tensor in enumerate(tensors):  # so that pruning drops the outputs that nothing reads
        graph.redirect(node.out(port), tensor)
    graph.become(node, "IdentityN", tensors)
