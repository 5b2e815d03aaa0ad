"""Random tensors, and the dropout masks made from them."""

from collections.abc import Iterator
from typing import NamedTuple

from tfzoo.graph import op_kinds
from tfzoo.graph.evaluate import Evaluator
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor

_PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast"}
_KEEPS_BELOW = {"Less": True, "LessEqual": True, "Greater": False, "GreaterEqual": False}
_LONGEST_CHAIN = 8


class Noise(NamedTuple):
    """`scale * source + offset`, for a standard normal or uniform source."""

    source: Node
    scale: float
    offset: float

    @property
    def mean(self) -> float:
        return self.offset + (self.scale / 2 if self.source.op == "RandomUniform" else 0)


class Mask(NamedTuple):
    """`scale` with probability `keep`, and otherwise zero."""

    source: Node
    keep: float
    scale: float


def scalings(tensor: Tensor, evaluator: Evaluator) -> Iterator[tuple[Tensor, float]]:
    """Each way to see the tensor as another one times a known number."""
    if tensor.op == "Mul":
        for operand, other in (tensor.inputs, tensor.inputs[::-1]):
            if (factor := evaluator.scalar(other)) is not None:
                yield operand, factor
    elif tensor.op in op_kinds.DIVISIONS and (divisor := evaluator.scalar(tensor.inputs[1])):
        yield tensor.inputs[0], 1 / divisor


def as_noise(tensor: Tensor, evaluator: Evaluator, depth: int = _LONGEST_CHAIN) -> Noise | None:
    tensor = skip(tensor, _PASSING)
    if tensor.op == "RandomUniform" or tensor.op in op_kinds.NORMAL_RANDOM:
        return Noise(tensor.node, 1.0, 0.0)
    if depth == 0:
        return None
    for operand, factor in scalings(tensor, evaluator):
        if inner := as_noise(operand, evaluator, depth - 1):
            return Noise(inner.source, inner.scale * factor, inner.offset * factor)
    if tensor.op in op_kinds.ADDS:
        for operand, other in (tensor.inputs, tensor.inputs[::-1]):
            shift = evaluator.scalar(other)
            if shift is not None and (inner := as_noise(operand, evaluator, depth - 1)):
                return Noise(inner.source, inner.scale, inner.offset + shift)
    return None


def as_mask(tensor: Tensor, evaluator: Evaluator, depth: int = _LONGEST_CHAIN) -> Mask | None:
    tensor = skip(tensor, _PASSING)
    if tensor.op == "Floor":
        noise = _unit_uniform(tensor.inputs[0], evaluator)
        if noise and 0 <= noise.offset <= 1:
            return Mask(noise.source, noise.offset, 1.0)
    elif tensor.op in _KEEPS_BELOW:
        for side, below in enumerate((_KEEPS_BELOW[tensor.op], not _KEEPS_BELOW[tensor.op])):
            noise = _unit_uniform(tensor.inputs[side], evaluator)
            bound = evaluator.scalar(tensor.inputs[1 - side]) if noise else None
            if noise and noise.offset == 0 and bound is not None:
                return Mask(noise.source, bound if below else 1 - bound, 1.0)
    elif depth:
        for operand, factor in scalings(tensor, evaluator):
            if inner := as_mask(operand, evaluator, depth - 1):
                return inner._replace(scale=inner.scale * factor)
    return None


def _unit_uniform(tensor: Tensor, evaluator: Evaluator) -> Noise | None:
    noise = as_noise(tensor, evaluator)
    return noise if noise and noise.source.op == "RandomUniform" and noise.scale == 1 else None
