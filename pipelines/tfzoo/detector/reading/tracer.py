"""Traces one image through a loop-free detector.

With the image's shape alone this gives every anchor, size and branch. With synthetic values put in
at some tensors, it shows what the part of the graph behind them does.
"""

from collections.abc import Mapping

import numpy as np

from tfzoo.detector.errors import NotUnderstood
from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.interpreter import Interpreter, Missing, Traced


class Tracer(Interpreter):
    """A tracing interpreter that raises NotUnderstood where it cannot work a tensor out."""

    def __init__(self, graph: Graph, given: Mapping[Tensor, Traced]) -> None:
        super().__init__(given, tracing=True)
        self.graph = graph

    def shape(self, tensor: Tensor) -> tuple[int, ...]:
        result = self(tensor)
        if isinstance(result, Missing):
            raise NotUnderstood(f"the shape of {self._culprit(tensor)} could not be worked out")
        return result.array.shape

    def value(self, tensor: Tensor) -> np.ndarray:
        value = self.constant(tensor)
        if value is None:
            raise NotUnderstood(f"the value of {tensor} could not be worked out")
        return value

    def varies(self, tensor: Tensor) -> bool:
        """Returns whether the tensor is computed, and from more than shapes and constants."""
        result = self(tensor)
        return result is Missing.SHAPELESS or (isinstance(result, Traced) and not result.known)

    def probe(self, values: Mapping[Tensor, np.ndarray]) -> "Tracer":
        """Returns a tracer for the same graph, in which these tensors have these values."""
        return self.with_given({tensor: Traced(value) for tensor, value in values.items()})

    def with_given(self, given: Mapping[Tensor, Traced]) -> "Tracer":
        twin = Tracer(self.graph, {**self.given, **given})
        stale = self.graph.descendants(given)
        twin._outputs = {
            node: outputs
            for node, outputs in self._outputs.items()
            if node not in stale and outputs is not Missing.SHAPELESS
        }
        return twin

    def _culprit(self, tensor: Tensor) -> Node:
        while earlier := [t for t in tensor.inputs if self._result(t) is Missing.SHAPELESS]:
            tensor = earlier[0]
        return tensor.node
