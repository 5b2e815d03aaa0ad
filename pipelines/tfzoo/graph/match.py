"""Matches a tensor's producers against a pattern of ops, whatever the nodes are named.

    match(tensor, Op("Floor", Op(ADDS, "keep", Op("RandomUniform", name="noise"))))

A string captures any tensor; one used twice must capture the same. Identities are looked through,
and the operands of a commutative op match in either order.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from tfzoo.graph import op_kinds
from tfzoo.graph.node import Node, Tensor

Captures = dict[str, Tensor]
_COMMUTATIVE = op_kinds.ADDS | {"Mul", "Maximum", "Minimum", "SquaredDifference"}


class Op:
    """A pattern for a tensor that one of these kinds of op makes.

    With no operands given, any will do. `name` captures the tensor, and `where` is a further test
    of its node. `direct` forbids identities between the op and its reader.
    """

    def __init__(
        self,
        kinds: str | Collection[str],
        *operands: "Op | str",
        name: str = "",
        where: Callable[[Node], bool] = lambda node: True,
        direct: bool = False,
    ) -> None:
        self.kinds = {kinds} if isinstance(kinds, str) else kinds
        self.operands = operands
        self.name = name
        self.where = where
        self.direct = direct


def skip(tensor: Tensor, kinds: Collection[str] = op_kinds.IDENTITIES) -> Tensor:
    """Returns the first producer, along first inputs, that is not of these kinds."""
    while tensor.op in kinds and tensor.inputs:
        tensor = tensor.inputs[0]
    return tensor


def variable_behind(tensor: Tensor) -> Node | None:
    """Returns the variable whose plain value this tensor is."""
    node = skip(tensor, op_kinds.CARRIERS | {"Cast"}).node
    return node if node.op in op_kinds.VARIABLES else None


def match(tensor: Tensor, pattern: Op) -> Captures | None:
    """Returns what the first match captures, or None."""
    return next(matches(tensor, pattern), None)


def matches_at(node: Node, *patterns: Op) -> Iterator[Captures]:
    """Yields each match, of any of the patterns, whose outermost op is this very node."""
    for pattern in patterns:
        if node.op in pattern.kinds:
            yield from matches(node.out(), pattern)


def matches(tensor: Tensor, pattern: Op | str, found: Captures | None = None) -> Iterator[Captures]:
    """Yields what each match captures, beyond the captures already `found`."""
    found = found or {}
    if isinstance(pattern, str):
        if pattern not in found:
            yield {**found, pattern: tensor}
        elif skip(found[pattern], op_kinds.CARRIERS) == skip(tensor, op_kinds.CARRIERS):
            yield found
        return
    if tensor.op not in pattern.kinds and not pattern.direct:
        tensor = skip(tensor)
    if tensor.op not in pattern.kinds or not pattern.where(tensor.node):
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
