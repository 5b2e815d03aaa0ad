"""Moving averages, recognised by the assignments that update them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import Graph
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import variable_behind
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.trial import compute
from tfzoo.graph.walk import reachable

_ARITHMETIC = op_kinds.ADDS | op_kinds.DIVISIONS | {"Sub", "Mul"}
_PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast"}
_POOLING = op_kinds.named("Mean AddN Pack ConcatV2")  # of groups of a batch, or of towers
_IN_PLACE = {"AssignAdd": "Add", "AssignSub": "Sub"}
_ANY_NUMBER = 0.9  # stands for one that is not known, such as a fed decay


class Blend(NamedTuple):
    """An update makes its variable `old * variable + new * statistic + added`."""

    old: float
    new: float
    added: float
    is_exact: bool  # all its numbers are known


def averaged(update: Node, wanted: Callable[[Tensor], bool]) -> Tensor | None:
    """Returns the one `wanted` tensor that this assignment blends into its variable's value."""
    found, reads_itself = _ingredients(update, wanted, _ARITHMETIC)
    return found.pop() if reads_itself and len(found) == 1 else None


def recorded_by(update: Node, wanted: Callable[[Tensor], bool]) -> Tensor | None:
    """Returns the one `wanted` tensor that this assignment blends, adds or copies in."""
    found, _ = _ingredients(update, wanted, _ARITHMETIC | _POOLING)
    return found.pop() if len(found) == 1 else None


def _ingredients(
    update: Node, wanted: Callable[[Tensor], bool], through: frozenset[str]
) -> tuple[set[Tensor], bool]:
    """Returns the `wanted` tensors in the assigned value, and whether the variable is in it."""
    variable = variable_behind(update.inputs[0]) if update.op in op_kinds.ASSIGNMENTS else None

    def operands(tensor: Tensor) -> tuple[Tensor, ...]:
        if variable_behind(tensor) is variable or wanted(tensor):
            return ()
        if tensor.op in _PASSING:
            return tensor.inputs[:1]
        return tensor.inputs if tensor.op in through else ()

    read = reachable(update.inputs[1:2] if variable else (), operands)
    others = [tensor for tensor in read if variable_behind(tensor) is not variable]
    return set(filter(wanted, others)), len(others) < len(read)


def blend_of(update: Node, statistic: Tensor | None, interpreter: Interpreter) -> Blend:
    """Returns the update's weights, found by running it on ones and zeros."""
    variable = variable_behind(update.inputs[0])
    old, new = np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
    guessed: list[Tensor] = []

    @cache
    def value(tensor: Tensor) -> np.ndarray:
        if variable_behind(tensor) is variable:
            return old
        if tensor == statistic:
            return new
        is_assigned = any(node.op in op_kinds.ASSIGNMENTS for node in tensor.node.controls)
        if tensor.op == "ReadVariableOp" and is_assigned:  # so it is not the saved value
            guessed.append(tensor)
            return np.full(3, _ANY_NUMBER)
        if tensor.op in _PASSING | {"Mean"}:
            return value(tensor.inputs[0])
        if tensor.op in _ARITHMETIC:
            return compute(tensor.node, [value(operand) for operand in tensor.inputs])
        number = interpreter.scalar(tensor)
        guessed.extend([tensor] if number is None else [])
        return np.full(3, _ANY_NUMBER if number is None else number)

    result = value(update.inputs[1])
    if op := _IN_PLACE.get(update.op.removesuffix("VariableOp")):
        result = old + result if op == "Add" else old - result
    with_old, with_new, added = map(float, result)
    return Blend(with_old - added, with_new - added, added, not guessed)


def new_value(graph: Graph, update: Node) -> Tensor:
    """Returns a tensor with the value that the assignment leaves in its variable."""
    old, value = update.inputs
    op = _IN_PLACE.get(update.op.removesuffix("VariableOp"))
    if op is None:
        return value
    if update.op.endswith("VariableOp"):
        old = graph.add("ReadVariableOp", f"{update.name}/old", [old], dtype=value.dtype)
    result = graph.add(op, f"{update.name}/result", [old, value], T=value.dtype)
    graph.connect(result.node, controls=update.controls)
    return result
