"""Tells logits from probabilities by the bounds that the graph puts on an output."""

from collections.abc import Sequence
from functools import cache
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Tensor, op_kinds

_DEEPEST = 40  # ops behind an output; a layer or an activation comes long before
_ROUNDING = 1e-3  # a probability may have a small epsilon added
_MOVES = (
    op_kinds.IDENTITIES
    | op_kinds.RESHAPES
    | op_kinds.SLICES
    | op_kinds.RESIZES
    | {"Transpose", "Cast", "Gather", "GatherV2", "GatherNd", "Unpack", "Tile", "EnsureShape"}
    | {"Mean", "Max", "Min", "AvgPool", "MaxPool", "DepthToSpace", "BatchToSpaceND"}
)
_UNBOUNDED = op_kinds.LAYERS | op_kinds.FUSED_BATCH_NORMS | {"BiasAdd", "Einsum"}


class _Bounds(NamedTuple):
    low: float
    high: float
    is_as_fed: bool = False  # the values are the caller's, and may mean anything


_ACTIVATIONS = {
    **dict.fromkeys(("Sigmoid", "Softmax"), _Bounds(0, 1)),
    **dict.fromkeys(("Tanh", "Softsign"), _Bounds(-1, 1)),
    **dict.fromkeys(("Elu", "Selu", "LeakyRelu", "Log"), _Bounds(-inf, inf)),
    "LogSoftmax": _Bounds(-inf, 0),
    "Relu6": _Bounds(0, 6),
}


def by_output(outputs: Sequence[Tensor]) -> dict[str, bool]:
    """Returns True for each output that can be negative, and False for each within 0 to 1."""
    found = {str(each): _bounds(each, 0) for each in outputs if each.dtype.is_float}
    _bounds.cache_clear()
    return {
        name: bounds.low < -_ROUNDING
        for name, bounds in found.items()
        if bounds and not bounds.is_as_fed
        if bounds.low < -_ROUNDING or bounds.high <= 1 + _ROUNDING
    }


@cache
def _bounds(tensor: Tensor, depth: int) -> _Bounds | None:
    """Returns None where an op's effect on them is not known."""
    op, operands = tensor.op, tensor.inputs
    if op in _ACTIVATIONS:
        return _ACTIVATIONS[op]
    if op in _UNBOUNDED or op in op_kinds.PLACEHOLDERS:
        return _Bounds(-inf, inf, is_as_fed=op in op_kinds.PLACEHOLDERS)
    if op == "Const":
        value = tensor.node.value
        return _span(value.min(), value.max()) if value.size and value.dtype.kind in "fiu" else None
    if depth == _DEEPEST or not operands:
        return None
    if op in _MOVES:
        return _bounds(operands[0], depth + 1)
    if op == "ConcatV2":
        operands = operands[:-1]
    elif op in op_kinds.SELECTS:
        operands = operands[1:]
    elif op == "Sum":
        operands = operands[:1]
    parts = [bounds for each in operands if (bounds := _bounds(each, depth + 1))]
    return _computed(op, parts) if len(parts) == len(operands) else None


def _computed(op: str, parts: list[_Bounds]) -> _Bounds | None:
    lows, highs, _ = zip(*parts, strict=True)
    first, last = parts[0], parts[-1]
    match op:
        case "Add" | "AddV2" | "AddN":
            return _span(sum(lows), sum(highs))
        case "Sub":
            return _span(first.low - last.high, first.high - last.low)
        case "Neg":
            return _span(-first.high, -first.low)
        case "Mul":
            return _span(*(a * b for a in first[:2] for b in last[:2]))
        case "RealDiv" | "Div" if last.low > 0:
            return _span(*(a / b for a in first[:2] for b in last[:2]))
        case "Exp":
            return _span(*np.exp(np.minimum(first[:2], 700)))
        case "Relu":
            return _span(max(first.low, 0), max(first.high, 0))
        case "Sum":
            return _span(-inf if first.low < 0 else 0, inf)
        case "Maximum":
            return _span(max(lows), max(highs))
        case "Minimum":
            return _span(min(lows), min(highs))
        case "ClipByValue":
            return _span(max(lows[:2]), min(first.high, last.high))
        case "ConcatV2" | "Pack" | "Select" | "SelectV2":
            return _span(*lows, *highs)
    return None


def _span(*values: float) -> _Bounds:
    numbers = [0.0 if isnan(value) else float(value) for value in values]  # 0 times infinity
    return _Bounds(min(numbers), max(numbers))
