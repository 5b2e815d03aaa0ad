"""Random tensors, and the dropout masks made from them."""

from collections.abc import Iterator
from typing import NamedTuple

from tfzoo.graph import op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import Op, matches_at, skip
from tfzoo.graph.node import Node, Tensor

_PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast"}
_KEEPS_BELOW = {"Less": True, "LessEqual": True, "Greater": False, "GreaterEqual": False}
_LONGEST_CHAIN = 8
_PRODUCT = Op("Mul", "x", "factor")
_QUOTIENT = Op(op_kinds.DIVISIONS, "x", "divisor")
_SUM = Op(op_kinds.ADDS, "x", "shift")


class Noise(NamedTuple):
    """Noise is `scale * source + offset`, for a standard normal or uniform source."""

    source: Node
    scale: float
    offset: float

    @property
    def mean(self) -> float:
        return self.offset + (self.scale / 2 if self.source.op == "RandomUniform" else 0)


class Mask(NamedTuple):
    """A mask is `scale` with probability `keep`, and otherwise zero."""

    source: Node
    keep: float
    scale: float


def scalings(tensor: Tensor, interpreter: Interpreter) -> Iterator[tuple[Tensor, float]]:
    """Yields each way to see the tensor as another one times a known number."""
    for found in matches_at(tensor.node, _PRODUCT):
        if (factor := interpreter.scalar(found["factor"])) is not None:
            yield found["x"], factor
    for found in matches_at(tensor.node, _QUOTIENT):
        if divisor := interpreter.scalar(found["divisor"]):
            yield found["x"], 1 / divisor


def as_noise(tensor: Tensor, interpreter: Interpreter, depth: int = _LONGEST_CHAIN) -> Noise | None:
    """Returns the tensor as scaled and shifted noise, if that is what it is."""
    tensor = skip(tensor, _PASSING)
    if tensor.op == "RandomUniform" or tensor.op in op_kinds.NORMAL_RANDOM:
        return Noise(tensor.node, 1.0, 0.0)
    if depth == 0:
        return None
    for operand, factor in scalings(tensor, interpreter):
        if inner := as_noise(operand, interpreter, depth - 1):
            return Noise(inner.source, inner.scale * factor, inner.offset * factor)
    for found in matches_at(tensor.node, _SUM):
        shift = interpreter.scalar(found["shift"])
        if shift is not None and (inner := as_noise(found["x"], interpreter, depth - 1)):
            return Noise(inner.source, inner.scale, inner.offset + shift)
    return None


def as_mask(tensor: Tensor, interpreter: Interpreter, depth: int = _LONGEST_CHAIN) -> Mask | None:
    """Returns the tensor as a random mask, if that is what it is."""
    tensor = skip(tensor, _PASSING)
    if tensor.op == "Floor":
        noise = _unit_uniform(tensor.inputs[0], interpreter)
        if noise and 0 <= noise.offset <= 1:
            return Mask(noise.source, noise.offset, 1.0)
    elif tensor.op in _KEEPS_BELOW:
        for side, below in enumerate((_KEEPS_BELOW[tensor.op], not _KEEPS_BELOW[tensor.op])):
            noise = _unit_uniform(tensor.inputs[side], interpreter)
            bound = interpreter.scalar(tensor.inputs[1 - side]) if noise else None
            if noise and noise.offset == 0 and bound is not None:
                return Mask(noise.source, bound if below else 1 - bound, 1.0)
    elif depth:
        for operand, factor in scalings(tensor, interpreter):
            if inner := as_mask(operand, interpreter, depth - 1):
                return inner._replace(scale=inner.scale * factor)
    return None


def _unit_uniform(tensor: Tensor, interpreter: Interpreter) -> Noise | None:
    noise = as_noise(tensor, interpreter)
    return noise if noise and noise.source.op == "RandomUniform" and noise.scale == 1 else None
