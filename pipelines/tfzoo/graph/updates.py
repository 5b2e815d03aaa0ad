"""Moving averages, recognised by the assignments that update them."""

from collections.abc import Callable

from tfzoo.graph import op_kinds
from tfzoo.graph.match import variable_behind
from tfzoo.graph.node import Node, Tensor

_ARITHMETIC = op_kinds.ADDS | op_kinds.DIVISIONS | {"Sub", "Mul"}
_PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast"}


def averaged(update: Node, wanted: Callable[[Tensor], bool]) -> Tensor | None:
    """Returns the one `wanted` tensor that this assignment blends into its variable's value."""
    if (
        update.op not in op_kinds.ASSIGNMENTS
        or (variable := variable_behind(update.inputs[0])) is None
    ):
        return None
    found: set[Tensor] = set()
    reads_itself = False
    seen, pending = set(), [update.inputs[1]]
    while pending:
        tensor = pending.pop()
        if tensor in seen:
            continue
        seen.add(tensor)
        if variable_behind(tensor) is variable:
            reads_itself = True
        elif wanted(tensor):
            found.add(tensor)
        elif tensor.op in _PASSING:
            pending.append(tensor.inputs[0])
        elif tensor.op in _ARITHMETIC:
            pending += tensor.inputs
    return found.pop() if reads_itself and len(found) == 1 else None
