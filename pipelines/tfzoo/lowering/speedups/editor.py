"""What the rewrites share: the nodes that they may change, and those nodes' shapes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import Interpreter, Traced, unknown
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft

# Two sets of sizes for the inputs' open axes. Strided networks take multiples of 32.
_TRIAL_SIZES = ((2, 32, 64, 96, 32), (3, 96, 160, 64, 64))
# A size in each of the two trials. One that is equal in both is taken to be static.
Size = tuple[int, ...]
ONE: Size = (1, 1)


class Editor:
    """Edits a draft's graph. A tensor that stays keeps its value, so traced shapes stay true.

    Shapes are traced in NumPy, since inferring them would load TensorFlow.
    """

    def __init__(self, draft: GraphDraft) -> None:
        self.graph, self._draft = draft.graph, draft
        self._outputs = {end.node for end in draft.ends}
        # A trial follows only one branch or iteration, and does not tell the shape of noise.
        untraceable = self.graph.of_op(op_kinds.CONTROL_FLOW | op_kinds.RANDOM)
        self._left_alone = self.graph.descendants(untraceable)

    def nodes(self) -> Iterator[Node]:
        """Yields the float32 nodes that may be rewritten, producers first."""
        self._draft.prune()
        for node in self._draft.path():
            is_alive = node.readers or node in self._outputs
            if is_alive and node.inputs and self.may_change(node):
                yield node

    def may_change(self, node: Node) -> bool:
        return node not in self._left_alone and node.attr("T") == "float32"

    def is_output(self, node: Node) -> bool:
        return node in self._outputs

    def is_private(self, *tensors: Tensor) -> bool:
        """Returns whether each tensor has one reader, and so goes when that reader is replaced."""
        return all(len(t.node.readers) == 1 and not self.is_output(t.node) for t in tensors)

    def shape(self, tensor: Tensor) -> list[Size] | None:
        results = [trace(tensor) for trace in self._traces]
        shapes = [result.array.shape for result in results if isinstance(result, Traced)]
        if len(shapes) < len(results) or len(shapes[0]) != len(shapes[1]):
            return None
        return list(zip(*shapes, strict=True))

    def term(self, tensor: Tensor, scope: Node) -> Term:
        """Returns the tensor as a term, from which new nodes are named after `scope`."""
        return Term(Builder(self.graph, scope.name), tensor)

    def replace(self, node: Node, result: Term) -> bool:
        """Has the node's readers take the result, and frees all that only the node needed."""
        loose = node.parents
        if self.is_output(node):
            self.graph.become_identity(node, result.tensor)
        else:
            self.graph.redirect(node.out(), result.tensor)
            loose = [node]
        while loose:  # `is_private` counts readers, so the dead must not stay among them
            if not (each := loose.pop()).readers and not self.is_output(each):
                loose += each.parents
                self.graph.connect(each, [], [])
        return True

    @cached_property
    def _traces(self) -> list[Interpreter]:
        def trial(sizes: tuple[int, ...]) -> Interpreter:
            given = {
                self.graph[port.placeholder].out(): unknown(
                    [sizes[axis % len(sizes)] if n < 0 else n for axis, n in enumerate(port.shape)],
                    np.dtype(port.dtype),
                )
                for port in self._draft.inputs
                if port.shape is not None and port.dtype != "string"
                if port.placeholder in self.graph
            }
            return Interpreter(given, tracing=True)

        return list(map(trial, _TRIAL_SIZES))
