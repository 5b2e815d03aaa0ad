"""Runs a graph in NumPy as far as its values are known, and on shapes from there."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.kernels import KERNELS, is_foldable
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.shapes import recorded_shape

VariableReader = Callable[[Node], np.ndarray | None]


class Traced(NamedTuple):
    """What is known of a tensor: its value or, where not `known`, only its shape and dtype."""

    array: np.ndarray
    known: bool = True


class Missing(Enum):
    """The reason why nothing is known of a tensor."""

    UNTAKEN = "in the arm of a condition that does not run"
    SHAPELESS = "of a shape that depends on what is not known"


Result = Traced | Missing


def unknown(shape: Iterable[int], dtype: type | np.dtype = np.float32) -> Traced:
    """Returns a tensor of which only the shape and the dtype are known."""
    return Traced(np.broadcast_to(np.zeros((), dtype), tuple(map(int, shape))), known=False)


class Interpreter:
    """Works out what a tensor is. It remembers its results, so make a new one after an edit.

    By default it finds constants: the value that a tensor has whenever it runs, whatever the
    inputs are. With `tracing` it follows one run instead: it takes one arm of each condition,
    and goes on with shapes where values are unknown.

    `given` supplies any tensors, and `read_variable` the values of variables.
    """

    def __init__(
        self,
        given: Mapping[Tensor, Traced] | None = None,
        read_variable: VariableReader | None = None,
        *,
        tracing: bool = False,
    ) -> None:
        self.given = dict(given or {})
        self._read_variable = read_variable
        self._tracing = tracing
        self._outputs: dict[Node, list[Result] | Missing] = {}

    def __call__(self, tensor: Tensor) -> Result:
        stack = [self._begin(tensor.node)] if self._is_pending(tensor) else []
        while stack:
            node, awaited = stack[-1]
            if producer := next(awaited, None):
                stack.append(self._begin(producer))
            else:
                self._outputs[node] = self._run(node)
                stack.pop()
        return self._result(tensor)

    def constant(self, tensor: Tensor) -> np.ndarray | None:
        """Returns the tensor's value, or None where that is not known."""
        result = self(tensor)
        return result.array if isinstance(result, Traced) and result.known else None

    def scalar(self, tensor: Tensor) -> float | None:
        """Returns the tensor's value, where that is one number throughout."""
        value = self.constant(tensor)
        if value is None or value.size == 0 or value.dtype.kind not in "fiub":
            return None
        return float(value.flat[0]) if (value == value.flat[0]).all() else None

    def _is_pending(self, tensor: Tensor) -> bool:
        return tensor.node not in self._outputs and tensor not in self.given

    def _result(self, tensor: Tensor) -> Result:
        if tensor in self.given:
            return self.given[tensor]
        outputs = self._outputs.get(tensor.node, Missing.SHAPELESS)
        if isinstance(outputs, Missing):
            return outputs
        return outputs[tensor.port] if tensor.port < len(outputs) else Missing.SHAPELESS

    def _begin(self, node: Node) -> tuple[Node, Iterator[Node]]:
        self._outputs[node] = Missing.SHAPELESS  # which also ends the walk round a loop
        return node, self._awaited(node)

    def _awaited(self, node: Node) -> Iterator[Node]:
        """Yields the producers that have to run before the node, one after the other."""
        pivots = [control.out() for control in node.controls] if self._tracing else []
        for tensor in (*self._operands(node), *pivots):
            if self._is_pending(tensor):
                yield tensor.node
            if not self._tracing and isinstance(self._result(tensor), Missing):
                return  # the node is no constant, which spares reading its weights

    def _operands(self, node: Node) -> tuple[Tensor, ...]:
        if self._tracing or is_foldable(node.op):
            return node.inputs
        return node.inputs[:1] if _carries_first_input(node) else ()

    def _run(self, node: Node) -> list[Result] | Missing:
        results = [self._result(tensor) for tensor in self._operands(node)]
        if self._tracing and node.op in op_kinds.MERGES:
            taken: list[Result] = [result for result in results if result is not Missing.UNTAKEN]
            return taken if len(taken) == 1 else Missing.SHAPELESS if taken else Missing.UNTAKEN
        if any(self._result(control.out()) is Missing.UNTAKEN for control in node.controls):
            return Missing.UNTAKEN
        for missing in (Missing.UNTAKEN, Missing.SHAPELESS):
            if any(result is missing for result in results):
                return missing
        operands = [result for result in results if isinstance(result, Traced)]
        if node.op == "Const":
            return [Traced(node.value)]
        if node.op in op_kinds.VARIABLES:
            return self._variable(node)
        if self._tracing and node.op in op_kinds.SWITCHES:
            return _switch(*operands)
        if self._tracing and node.op == "IdentityN":  # a custom gradient leaves it, as in swish
            return [*operands]
        if _carries_first_input(node):
            return [operands[0], operands[0]]
        runs = node.op in KERNELS if self._tracing else is_foldable(node.op)
        computed = apply_kernel(node, operands) if runs else None
        return [*computed] if computed else Missing.SHAPELESS

    def _variable(self, node: Node) -> list[Result] | Missing:
        value = self._read_variable(node) if self._read_variable else None
        if value is not None:
            return [Traced(value)]
        return [unknown(recorded_shape(node.out()) or ())] if self._tracing else Missing.SHAPELESS


def evaluate(tensor: Tensor) -> np.ndarray | None:
    """Returns the value of a tensor that depends on no input and no variable, or else None."""
    return Interpreter().constant(tensor)


def equals(tensor: Tensor, wanted: Any) -> bool:
    """Returns whether the tensor is a constant of this value and shape."""
    return (value := evaluate(tensor)) is not None and np.array_equal(value, wanted)


def apply_kernel(node: Node, operands: list[Traced]) -> list[Traced] | None:
    """Returns the node's outputs, or None to leave it to run time, which reports any error."""
    kernel, arrays = KERNELS[node.op], [operand.array for operand in operands]
    if not all(operand.known for operand in operands[kernel.shape_operands]):
        return None
    known = node.op in op_kinds.SHAPE_READERS or all(operand.known for operand in operands)
    try:
        with np.errstate(all="ignore"):
            if kernel.shape and not (known and kernel.value):
                return [unknown(kernel.shape(node, *arrays), node.out().dtype.numpy)]
            result = kernel.value(node, *arrays) if kernel.value else []
    except (ValueError, IndexError, TypeError, AttributeError, ArithmeticError):
        return None
    parts = [np.asarray(part) for part in (result if isinstance(result, list) else [result])]
    return [Traced(part) if known else unknown(part.shape, part.dtype) for part in parts]


def _carries_first_input(node: Node) -> bool:
    # A loop variable's Enter holds only its first value.
    return node.op in op_kinds.SWITCHES or (node.op in op_kinds.ENTERS and node.attr("is_constant"))


def _switch(data: Traced, condition: Traced) -> list[Result] | Missing:
    if not condition.known or condition.array.size != 1:
        return Missing.SHAPELESS
    return [Missing.UNTAKEN, data] if condition.array else [data, Missing.UNTAKEN]
