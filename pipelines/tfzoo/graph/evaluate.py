"""The value of a tensor that does not depend on the model's inputs."""

from collections.abc import Callable, Mapping

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.kernels import KERNELS, compute
from tfzoo.graph.node import Node, Tensor

VariableReader = Callable[[Node], np.ndarray | None]


class Evaluator:
    """Call it with a tensor for its value, or None. It remembers, so make a new one after edits.

    `given` supplies values for any tensors, and `read_variable` for variables.
    """

    def __init__(
        self,
        given: Mapping[Tensor, np.ndarray] | None = None,
        read_variable: VariableReader | None = None,
    ) -> None:
        self._given = given or {}
        self._read_variable = read_variable
        self._outputs: dict[Node, list[np.ndarray] | None] = {}

    def __call__(self, tensor: Tensor) -> np.ndarray | None:
        pending = [tensor]
        while pending:
            node = pending[-1].node
            if pending[-1] in self._given:
                pending.pop()
                continue
            first_visit = node not in self._outputs
            self._outputs.setdefault(node, None)  # also ends a cycle
            # One operand at a time: the first unknown one spares reading the rest.
            operand = next((t for t in self._operands(node) if self._known(t) is None), None)
            if operand is not None and operand.node not in self._outputs:
                pending.append(operand)
                continue
            pending.pop()
            if operand is None and (first_visit or self._outputs[node] is None):
                self._outputs[node] = self._compute(node)
        return self._known(tensor)

    def scalar(self, tensor: Tensor) -> float | None:
        """The value, where it is one number throughout."""
        value = self(tensor)
        if value is None or value.size == 0 or value.dtype.kind not in "fiub":
            return None
        return float(value.flat[0]) if (value == value.flat[0]).all() else None

    def _known(self, tensor: Tensor) -> np.ndarray | None:
        if tensor in self._given:
            return self._given[tensor]
        outputs = self._outputs.get(tensor.node)
        return outputs[tensor.port] if outputs and tensor.port < len(outputs) else None

    @staticmethod
    def _carries(node: Node) -> bool:
        # A loop variable's Enter holds only its first value.
        return node.op in op_kinds.SWITCHES or (
            node.op in op_kinds.ENTERS and node.attr("is_constant")
        )

    def _operands(self, node: Node) -> tuple[Tensor, ...]:
        if self._carries(node):
            return node.inputs[:1]
        return node.inputs if node.op in KERNELS else ()

    def _compute(self, node: Node) -> list[np.ndarray] | None:
        if node.op == "Const":
            return [node.value]
        if node.op in op_kinds.VARIABLES and self._read_variable is not None:
            value = self._read_variable(node)
            return None if value is None else [value]
        operands = [v for tensor in self._operands(node) if (v := self._known(tensor)) is not None]
        if self._carries(node):
            return operands * 2
        return compute(node, operands) if node.op in KERNELS else None


def evaluate(tensor: Tensor) -> np.ndarray | None:
    return Evaluator()(tensor)
