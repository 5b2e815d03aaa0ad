"""Runs a few elementwise ops on trial values, so that a pass can prove what they compute."""

from collections.abc import Callable, Collection, Container, Mapping

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.kernels.arithmetic import ARITHMETIC
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor

PLAIN_IDENTITIES = op_kinds.IDENTITIES - {"ReadVariableOp"}
SCALINGS = op_kinds.DIVISIONS | {"Mul"}
LINEAR = PLAIN_IDENTITIES | op_kinds.ADDS | SCALINGS | {"Sub", "Neg"}
# Each element of their result is an element of one operand.
MOVES = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.SLICES
    | op_kinds.named("Tile BroadcastTo Transpose Gather GatherV2 Unpack Split")
)
_UNARY: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Relu": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sign": np.sign,
    "Rint": np.rint,
    "Log1p": np.log1p,
}
ELEMENTWISE = (
    LINEAR
    | op_kinds.SELECTS
    | op_kinds.COMPARISONS
    | frozenset(_UNARY)
    | op_kinds.named(
        "Cast Abs Maximum Minimum Floor Ceil Round Exp Log Sqrt Rsqrt Square Pow Reciprocal Tanh "
        "LogicalAnd LogicalOr LogicalNot"
    )
)
_PROBES = 32  # values that stand for each unknown tensor
_DEEPEST_FILLING = 6


def moved_operand(node: Node) -> Tensor:
    return node.inputs[1 if node.op == "Split" else 0]


def compute(node: Node, operands: list[np.ndarray]) -> np.ndarray:
    """Returns an elementwise op's result. All numbers are float64, and truth is 0 or 1."""
    with np.errstate(all="ignore"):
        if node.op == "Cast":
            kind = node.out().dtype
            result = operands[0] != 0 if kind == "bool" else operands[0]
            result = result if kind.is_float or kind == "bool" else np.trunc(result)
        elif node.op in op_kinds.SELECTS:
            result = np.where(*operands)
        elif node.op in _UNARY:
            result = _UNARY[node.op](*operands)
        else:
            result = ARITHMETIC[node.op](node, *operands)
    return np.asarray(result, np.float64)


class Numbers:
    """Finds the tensors that are one known number. `signal` holds nodes that cannot be."""

    def __init__(self, interpreter: Interpreter, signal: Container[Node]) -> None:
        self.interpreter, self.signal = interpreter, signal

    def single(self, tensor: Tensor) -> float | None:
        """Returns the value of a constant with one element."""
        value = None if tensor.node in self.signal else self.interpreter.constant(tensor)
        if value is None or value.size != 1 or value.dtype.kind not in "fiub":
            return None
        return float(value.flat[0])

    def filling(self, tensor: Tensor, depth: int = _DEEPEST_FILLING) -> float | None:
        """Returns the value of a tensor of any shape that has the same throughout."""
        node = tensor.node
        if node in self.signal or depth == 0:
            return None
        if (number := self.single(tensor)) is not None:
            return number
        if node.op in ("ZerosLike", "OnesLike"):
            return float(node.op == "OnesLike")
        if node.op == "Const":
            return self.interpreter.scalar(tensor)
        if node.op == "Fill" or node.op in MOVES:
            operand = node.inputs[1] if node.op == "Fill" else moved_operand(node)
            return self.filling(operand, depth - 1)
        if node.op in ELEMENTWISE:
            operands = [self.filling(operand, depth - 1) for operand in node.inputs]
            if None not in operands:
                return float(compute(node, [np.asarray(each) for each in operands]))
        return None

    def operand(self, reader: Node, tensor: Tensor) -> float | None:
        """Returns an operand's number. What is scaled counts as data, even a state of zeros."""
        return self.single(tensor) if reader.op in SCALINGS else self.filling(tensor)


class Trial:
    """One run, in which each tensor that is neither given nor computed takes arbitrary values.

    Given values are columns, with one row for each case to try. The arbitrary ones are rows. So a
    result with two dimensions depends on what is given, and one with fewer does not.

    Nodes that are `inside` are always computed. Others are if their op is among `ops`, up to
    `depth` of them in a row.
    """

    def __init__(
        self,
        numbers: Numbers,
        given: Mapping[Tensor, np.ndarray],
        inside: Callable[[Tensor], bool],
        ops: Collection[str] = LINEAR,
        depth: int = 4,
    ) -> None:
        self.values: dict[Tensor, np.ndarray] = dict(given)  # operands come before their readers
        self.unknowns: dict[Tensor, np.ndarray] = {}
        self._numbers, self._inside, self._ops, self._depth = numbers, inside, ops, depth
        self._rng = np.random.default_rng(0)

    def __call__(self, tensor: Tensor) -> np.ndarray:
        return self._value(tensor, self._depth)

    def tensor_equal_to(self, value: np.ndarray, like: Tensor, tolerance: float) -> Tensor | None:
        """Returns the tensor of `like`'s dtype that is nearest this value, whatever is given."""
        errors = {
            tensor: np.abs(value - candidate).max()
            for tensor, candidate in reversed(self.values.items())  # the later of equals wins
            if candidate.ndim == 1
            and tensor.dtype == like.dtype
            and np.allclose(value, candidate, rtol=tolerance, atol=1e-6)
        }
        return min(errors, key=errors.__getitem__, default=None)

    def _value(self, tensor: Tensor, depth: int) -> np.ndarray:
        if tensor not in self.values:
            self.values[tensor] = self._compute(tensor, depth)
        return self.values[tensor]

    def _compute(self, tensor: Tensor, depth: int) -> np.ndarray:
        node = tensor.node
        if self._inside(tensor) and node.op in MOVES:
            return self._value(moved_operand(node), depth)
        if self._inside(tensor) and node.op in ELEMENTWISE:
            return compute(node, [self._operand(node, each, depth) for each in node.inputs])
        if node.op in PLAIN_IDENTITIES:
            return self._value(node.inputs[0], depth)
        if depth and node.op in self._ops:
            return compute(node, [self._operand(node, each, depth - 1) for each in node.inputs])
        return self._unknown(tensor)

    def _operand(self, reader: Node, tensor: Tensor, depth: int) -> np.ndarray:
        number = None if tensor in self.values else self._numbers.operand(reader, tensor)
        return self._value(tensor, depth) if number is None else np.asarray(number)

    def _unknown(self, tensor: Tensor) -> np.ndarray:
        origin = skip(tensor, op_kinds.CARRIERS)
        if origin not in self.unknowns:
            values = self._rng.uniform(-2, 2, _PROBES)
            self.unknowns[origin] = (values > 0) * 1.0 if tensor.dtype == "bool" else values
        return self.unknowns[origin]
