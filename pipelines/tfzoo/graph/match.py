"""Match a tensor's producers against a pattern of ops, whatever the nodes are named.

    match(tensor, Op("Floor", Op(ADDS, "keep", Op("RandomUniform", name="noise"))))

A string captures any tensor; one used twice must capture the same. Identities are looked through,
and the operands of a commutative op match in either order.
"""

from collections.abc import Collection, Iterator, Sequence

from tfzoo.graph import op_kinds
from tfzoo.graph.node import Node, Tensor

Captures = dict[str, Tensor]
_COMMUTATIVE = op_kinds.ADDS | {"Mul", "Maximum", "Minimum", "SquaredDifference"}


class Op:
    """With no operands given, any will do."""

    def __init__(self, kinds: str | Collection[str], *operands: "Op | str", name: str = "") -> None:
        self.kinds = {kinds} if isinstance(kinds, str) else kinds
        self.operands = operands
        self.name = name


def skip(tensor: Tensor, kinds: Collection[str] = op_kinds.IDENTITIES) -> Tensor:
    """The first producer, along first inputs, that is not of these kinds."""
    while tensor.op in kinds and tensor.inputs:
        tensor = tensor.inputs[0]
    return tensor


def variable_behind(tensor: Tensor) -> Node | None:
    """The variable whose plain value this tensor is."""
    node = skip(tensor, op_kinds.CARRIERS | {"Cast"}).node
    return node if node.op in op_kinds.VARIABLES else None


def match(tensor: Tensor, pattern: Op) -> Captures | None:
    return next(matches(tensor, pattern), None)


def matches(tensor: Tensor, pattern: Op | str, found: Captures | None = None) -> Iterator[Captures]:
    found = found or {}
    if isinstance(pattern, str):
        if pattern not in found:
            yield {**found, pattern: tensor}
        elif skip(found[pattern], op_kinds.CARRIERS) == skip(tensor, op_kinds.CARRIERS):
            yield found
        return
    if tensor.op not in pattern.kinds:
        tensor = skip(tensor)
    if tensor.op not in pattern.kinds:
        return
    if pattern.name:
        found = {**found, pattern.name: tensor}
    if not pattern.operands:
        yield found
    elif len(pattern.operands) == len(tensor.inputs):
        yield from _all(tensor.inputs, pattern.operands, found)
        if tensor.op in _COMMUTATIVE:
            yield from _all(tensor.inputs[::-1], pattern.operands, found)


def _all(
    tensors: Sequence[Tensor], patterns: Sequence[Op | str], found: Captures
) -> Iterator[Captures]:
    if not patterns:
        yield found
        return
    for first in matches(tensors[0], patterns[0], found):
        yield from _all(tensors[1:], patterns[1:], first)
