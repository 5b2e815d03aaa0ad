"""Run a loop-free graph in NumPy as far as its values are known, and on shapes from there.

With the image's shape alone this gives every anchor, size and branch. With made-up values put in
at some tensors, it shows what the part of the graph behind them does.
"""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.tasks.detection.errors import NotUnderstood
from tfzoo.tasks.detection.kernels import SHAPES, SUPPRESSIONS, VALUES


class Traced(NamedTuple):
    array: np.ndarray  # where not `known`, only its shape means anything
    known: bool = True


class Missing(Enum):
    UNTAKEN = "in the arm of a condition that does not run"
    SHAPELESS = "of a shape that depends on the image's content"


Result = Traced | Missing


def unknown(shape: Iterable[int], dtype: type | np.dtype = np.float32) -> Traced:
    return Traced(np.broadcast_to(np.zeros((), dtype), tuple(map(int, shape))), known=False)


class Tracer:
    def __init__(self, graph: Graph, given: Mapping[Tensor, Traced]) -> None:
        self.graph = graph
        self.given = dict(given)
        self._outputs: dict[Node, list[Result] | Missing] = {}

    def __call__(self, tensor: Tensor) -> Result:
        if tensor not in self.given and tensor.node not in self._outputs:
            done = {t.node for t in self.given}
            order = self.graph.ancestors([tensor], stop=lambda n: n in self._outputs or n in done)
            for node in order:
                if node not in self._outputs and node not in done:
                    self._outputs[node] = self._run(node)
        return self._result(tensor)

    def shape(self, tensor: Tensor) -> tuple[int, ...]:
        result = self(tensor)
        if isinstance(result, Missing):
            raise NotUnderstood(f"the shape of {self._culprit(tensor)} could not be worked out")
        return result.array.shape

    def value(self, tensor: Tensor) -> np.ndarray:
        result = self(tensor)
        if isinstance(result, Missing) or not result.known:
            raise NotUnderstood(f"the value of {tensor} could not be worked out")
        return result.array

    def varies(self, tensor: Tensor) -> bool:
        """Whether the tensor is computed, and from more than shapes and constants."""
        result = self(tensor)
        return result is Missing.SHAPELESS or (isinstance(result, Traced) and not result.known)

    def probe(self, values: Mapping[Tensor, np.ndarray]) -> "Tracer":
        """A tracer for the same graph in which these tensors have these values."""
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

    def _result(self, tensor: Tensor) -> Result:
        if tensor in self.given:
            return self.given[tensor]
        outputs = self._outputs.get(tensor.node, Missing.SHAPELESS)
        if isinstance(outputs, Missing):
            return outputs
        return outputs[tensor.port] if tensor.port < len(outputs) else Missing.SHAPELESS

    def _culprit(self, tensor: Tensor) -> Node:
        while earlier := [t for t in tensor.inputs if self._result(t) is Missing.SHAPELESS]:
            tensor = earlier[0]
        return tensor.node

    def _run(self, node: Node) -> list[Result] | Missing:
        results = [self._result(tensor) for tensor in node.inputs]
        if node.op in op_kinds.MERGES:
            taken: list[Result] = [result for result in results if result is not Missing.UNTAKEN]
            return taken if len(taken) == 1 else Missing.SHAPELESS if taken else Missing.UNTAKEN
        if any(self._result(control.out()) is Missing.UNTAKEN for control in node.controls):
            return Missing.UNTAKEN
        for missing in Missing:
            if any(result is missing for result in results):
                return missing
        operands = [result for result in results if isinstance(result, Traced)]
        if node.op == "Const":
            return [Traced(node.value)]
        if node.op in op_kinds.VARIABLES:
            return [unknown(node.attr("shape") or ())]
        if node.op in op_kinds.SWITCHES:
            data, condition = operands
            if not condition.known:
                return Missing.SHAPELESS
            return [Missing.UNTAKEN, data] if condition.array else [data, Missing.UNTAKEN]
        try:
            with np.errstate(all="ignore"):
                return _compute(node, operands) or Missing.SHAPELESS
        except (ValueError, IndexError, TypeError, ArithmeticError):
            return Missing.SHAPELESS


# The operands of these ops, from this position on, decide the shape of their result.
_SHAPE_OPERANDS_FROM = {
    **dict.fromkeys(SUPPRESSIONS | {"Where", "Range", "Fill"}, 0),
    **dict.fromkeys(op_kinds.named("Reshape Slice StridedSlice Tile TopKV2 Pad PadV2"), 1),
}


def _compute(node: Node, operands: list[Traced]) -> list[Result] | None:
    arrays = [operand.array for operand in operands]
    known = node.op in op_kinds.SHAPE_READERS or all(operand.known for operand in operands)
    deciding = operands[_SHAPE_OPERANDS_FROM.get(node.op, len(operands)) :]
    if not all(operand.known for operand in deciding):
        return None
    if node.op in SHAPES and not (known and node.op in VALUES):
        return [unknown(SHAPES[node.op](node, *arrays), node.out().dtype.numpy)]
    if node.op not in VALUES:
        return None
    result = VALUES[node.op](node, *arrays)
    parts = [np.asarray(part) for part in (result if isinstance(result, list) else [result])]
    return [Traced(part) if known else unknown(part.shape, part.dtype) for part in parts]
