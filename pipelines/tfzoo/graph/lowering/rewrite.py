"""Applies lowering rules to a graph."""

from collections.abc import Iterable, Mapping, Sequence

from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.graph import Graph
from tfzoo.graph.lowering.terms import Rule, Term, inputs_of
from tfzoo.graph.node import Node


def apply_rules(
    graph: Graph, rules: Mapping[str, Rule], among: Iterable[Node] | None = None
) -> list[Node]:
    """Returns the nodes that were replaced. Each keeps its name and its outputs."""
    if not (nodes := [node for node in (graph if among is None else among) if node.op in rules]):
        return []
    contexts = Contexts(graph.ancestors(nodes))
    # Taken first, as a replaced node's readers get inputs that `contexts` has not seen.
    deepest = {
        node: max(range(len(node.inputs)), key=lambda i: len(contexts.of(node.inputs[i])))
        for node in nodes
        if contexts.running(node)
    }
    replaced = []
    for node in nodes:
        builder = Builder(graph, node.name, node.inputs[deepest[node]] if node in deepest else None)
        if outputs := rules[node.op](node, *inputs_of(node, builder)):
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
    graph.become(node, "IdentityN", tensors, T=[tensor.dtype for tensor in tensors])
