"""Which loops and branches a node runs in."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfzoo.graph import op_kinds
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor

# From the outside in, the tensor that opens each loop or branch.
Context = tuple[Tensor, ...]


def is_loop_merge(node: Node) -> bool:
    return node.op in op_kinds.MERGES and any(t.op in op_kinds.BACK_EDGES for t in node.inputs)


def is_branch(node: Node) -> bool:
    """Returns whether the node is a Switch of a conditional, as opposed to a loop."""
    return node.op in op_kinds.SWITCHES and skip(node.inputs[1]).op != "LoopCond"


class Contexts:
    """The loops and branches that each of these nodes, given producers first, runs in."""

    def __init__(self, ordered: Iterable[Node]) -> None:
        self._running: dict[Node, Context] = {}
        for node in ordered:
            incoming = [self.of(t) for t in node.inputs] + [self.after(c) for c in node.controls]
            self._running[node] = max(incoming, key=len, default=())

    def running(self, node: Node) -> Context:
        return self._running.get(node, ())

    def after(self, node: Node) -> Context:
        """Returns the context of a node that has this one as a control input."""
        return self.running(node) if node.op in op_kinds.SWITCHES else self.of(node.out())

    def of(self, tensor: Tensor) -> Context:
        node = tensor.node
        context = self.running(node)
        if node.op in op_kinds.ENTERS:
            return (*context, tensor)
        if node.op in op_kinds.SWITCHES and (tensor.port == 1 or is_branch(node)):
            last = context[-1] if context else tensor
            # TensorFlow 0.12 switches a branch's result a second time, on the same predicate.
            again = context and last.op in op_kinds.SWITCHES and last.inputs[1] == node.inputs[1]
            return context if again else (*context, tensor)
        if is_loop_merge(node):
            return (*context[:-1], node.out())
        if node.op in op_kinds.EXITS or node.op in op_kinds.MERGES:
            return context[:-1]
        return context


class Conditional(NamedTuple):
    """One result of a `tf.cond`."""

    merge: Node
    sides: tuple[Tensor, Tensor]  # where the predicate is false, and where it is true


def conditionals(ordered: Sequence[Node]) -> dict[Tensor, list[Conditional]]:
    """Returns the results that each predicate chooses, among nodes given producers first."""
    contexts = Contexts(ordered)
    found: dict[Tensor, list[Conditional]] = {}
    for merge in ordered:
        if merge.op not in op_kinds.MERGES or is_loop_merge(merge):
            continue
        openers = [opener for side in merge.inputs for opener in contexts.of(side)[-1:]]
        if sorted(opener.port for opener in openers if is_branch(opener.node)) == [0, 1]:
            first, second = merge.inputs
            sides = (second, first) if openers[0].port else (first, second)
            predicate = skip(openers[0].inputs[1], op_kinds.CARRIERS)
            found.setdefault(predicate, []).append(Conditional(merge, sides))
    return found
