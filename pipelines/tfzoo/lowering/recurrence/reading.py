"""Reads a loop's body as polynomials, and finds the recurrent layers among them."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter, Traced, apply_kernel, evaluate
from tfzoo.graph.match import Op, matches_at
from tfzoo.lowering.recurrence.body import Body, Variable, columns_joined
from tfzoo.lowering.recurrence.polynomials import Polynomial, Symbol
from tfzoo.lowering.recurrence.projections import Projection, projection_of
from tfzoo.lowering.recurrence.recognition import Layer, recognise
from tfzoo.lowering.recurrence.record import Unliftable
from tfzoo.lowering.recurrence.schedule import Schedule

Blocks = list[Polynomial]  # a matrix, as those that stand side by side in it

_ARITHMETIC: dict[str, Callable[[Polynomial, Polynomial], Polynomial]] = {
    **dict.fromkeys((*op_kinds.ADDS, "AddN", "BiasAdd"), operator.add),
    **dict.fromkeys(op_kinds.DIVISIONS, operator.truediv),
    "Sub": operator.sub,
    "Mul": operator.mul,
}
_ACTIVATIONS = op_kinds.named("Sigmoid Tanh Relu")
_CLIPS = (
    Op("Maximum", Op("Minimum", "x", "high"), "low"),
    Op("Minimum", Op("Maximum", "x", "low"), "high"),
    Op("ClipByValue", "x", "low", "high"),
)
_CUTS = {"Split": 1, "SplitV": 0, "Slice": 0, "StridedSlice": 0}  # the place of what each cuts
_TALL = 2**20  # a cut that keeps so many rows keeps those of any batch
_SAME_WIDTH = {*_ARITHMETIC, *_ACTIVATIONS, "Relu6", "Maximum", "Minimum", "ClipByValue"}


class State(NamedTuple):
    """A loop's variable, or a part of one: early TensorFlow joined all states in one matrix."""

    variable: Variable
    start: int
    width: int
    following: Tensor


class Reading:
    """What an iteration computes for a real frame. With `projected`, a dense layer that gives a
    sequence is read as a part of the loop."""

    def __init__(self, body: Body, schedule: Schedule, *, projected: bool) -> None:
        self.sequences: dict[Symbol, Tensor | Projection] = {}
        self.states: dict[Symbol, State] = {}
        self.layers: dict[Symbol, Layer] = {}  # by the symbol for the output, lowest layer first
        self._schedule, self._projected, self._constants = schedule, projected, Interpreter()
        self._blocks: dict[Tensor, Blocks] = {}
        self._following: dict[Symbol, Polynomial] = {}
        self._widths: dict[Tensor, int] = {}
        order = body.graph.ancestors(body.ends)
        for node in order:
            self._measure(node)
        for variable in body.variables:
            if variable not in schedule.counters:
                self._add_states(variable)
        for node in order:
            with suppress(Unliftable):  # that matters only if a result needs the node
                for port, blocks in enumerate(self._read(node)):
                    self._blocks[node.out(port)] = blocks
            self._find_layer(node)

    def value(self, tensor: Tensor) -> Polynomial:
        if len(blocks := self._operand(tensor)) != 1:
            raise Unliftable(f"{tensor.node} joins matrices that no kernel takes")
        return blocks[0]

    def _measure(self, node: Node) -> None:
        """Works out the widths that follow from kernels, so that TensorFlow need not be loaded."""
        widths = [self._widths.get(self._schedule.origin(tensor), 0) for tensor in node.inputs]
        with suppress(Unliftable):
            if node.op == "MatMul":
                self._widths[node.out()] = self._kernel(node).shape[1]
            elif node.op in _SAME_WIDTH:
                self._widths[node.out()] = max(widths)
            elif node.op in _CUTS:
                for port, span in enumerate(_spans(node, widths[_CUTS[node.op]])):
                    self._widths[node.out(port)] = len(span)

    def _parts(self, tensor: Tensor) -> list[Tensor]:
        return columns_joined(tensor, self._schedule.origin)

    def _add_states(self, variable: Variable) -> None:
        blocks, start = [], 0
        for part in self._parts(variable.following):
            if variable.current.dtype != "float32" or not (width := self._widths.get(part)):
                raise Unliftable(f"{variable.current.node.name} is no state of a cell")
            symbol = Symbol()
            self.states[symbol] = State(variable, start, width, part)
            blocks.append(Polynomial.of(symbol, width))
            start += width
        self._blocks[variable.current] = blocks

    def _find_layer(self, node: Node) -> None:
        """From a layer's output on, the body is read in terms of that output."""
        tensor = node.out()
        states = [symbol for symbol, state in self.states.items() if state.following == tensor]
        if len(self._blocks.get(tensor, ())) != 1:
            return
        self._following |= dict.fromkeys(states, self.value(tensor))
        for state in states:
            if layer := recognise(state, self._following, [*self.sequences, *self.layers]):
                output = Symbol()
                self.layers[output] = layer
                self._blocks[tensor] = [Polynomial.of(output, layer.cell.units)]
                return

    def _operand(self, tensor: Tensor) -> Blocks:
        tensor = self._schedule.origin(tensor)
        if tensor in self._blocks:
            return self._blocks[tensor]
        value = self._constants.constant(tensor)
        if value is None and (fill := self._schedule.fill_of(tensor)) is not None:
            return [Polynomial.constant(fill)]
        if value is None:
            raise Unliftable(f"{tensor.node} is no part of an LSTM, a GRU or a plain RNN")
        return [Polynomial.constant(value)]

    def _read(self, node: Node) -> list[Blocks]:
        """Returns the value of each output, or none for an op that no cell has."""
        if node.out().dtype != "float32":
            return []
        if sequence := self._schedule.sequence_of(node.out()):
            return [[self._frame(sequence)]]
        if node.op in _ARITHMETIC:
            return [[reduce(_ARITHMETIC[node.op], map(self.value, node.inputs))]]
        if node.op in _ACTIVATIONS:
            return [[self.value(node.inputs[0]).through(node.op)]]
        if node.op == "Relu6":
            return [[self.value(node.inputs[0]).clipped(*map(Polynomial.constant, (0, 6)))]]
        for found in matches_at(node, *_CLIPS):
            x, low, high = (self.value(found[name]) for name in ("x", "low", "high"))
            if low.value is not None and high.value is not None:
                return [[x.clipped(low, high)]]
        if node.op == "MatMul":
            return [[_product(self._operand(node.inputs[0]), self._kernel(node))]]
        if node.op in _CUTS:
            blocks = self._blocks.get(self._schedule.origin(node.inputs[_CUTS[node.op]]), [])
            widths = [block.width or 0 for block in blocks]
            spans = _spans(node, sum(widths) if all(widths) else 0)
            return [_columns(blocks, span) for span in spans]
        if node.op in ("Concat", "ConcatV2") and (parts := self._parts(node.out())) != [node.out()]:
            return [[block for part in parts for block in self._operand(part)]]
        return []

    def _frame(self, sequence: Tensor) -> Polynomial:
        symbol = Symbol()
        if self._projected and (dense := projection_of(sequence)):
            self.sequences[symbol] = dense
            return Polynomial.of(symbol) @ dense.kernel + Polynomial.constant(dense.bias)
        self.sequences[symbol] = sequence
        return Polynomial.of(symbol)

    def _kernel(self, product: Node) -> np.ndarray:
        kernel = self._constants.constant(product.inputs[1])
        if kernel is None or product.attr("transpose_a") or kernel.dtype != np.float32:
            raise Unliftable(f"{product} has no constant kernel")
        return kernel.T if product.attr("transpose_b") else kernel


def _spans(cut: Node, width: int) -> list[range]:
    """Returns the columns of each of the op's outputs. A width of 0 is unknown.

    The op is tried on a table in which each entry is the sum of its row's and column's numbers.
    """
    if not width:
        raise Unliftable(f"the width of what {cut} cuts is unknown")
    table = sliding_window_view(np.arange(_TALL + width - 1, dtype=np.int32), width)
    operands = [table if n == _CUTS[cut.op] else evaluate(t) for n, t in enumerate(cut.inputs)]
    known = [each for each in operands if each is not None]
    if len(known) < len(operands):
        raise Unliftable(f"{cut} cuts at places that change")
    if cut.op == "SplitV":
        _, sizes, axis = known
        ends = np.where(sizes < 0, width - sizes.sum() - 1, sizes).cumsum()
        parts = np.split(table, ends[:-1], axis.item())
    else:
        parts = [part.array for part in apply_kernel(cut, list(map(Traced, known))) or ()]
    if not parts or not all(map(_is_span, parts)):
        raise Unliftable(f"{cut} does not cut columns")
    return [range(part[0, 0], part[0, -1] + 1) if part.size else range(0) for part in parts]


def _is_span(part: np.ndarray) -> bool:
    has_all_rows = part.ndim == 2 and len(part) == _TALL and (part[0] < part[-1]).all()
    return bool(has_all_rows and (np.diff(part[0]) == 1).all())


def _product(blocks: Blocks, kernel: np.ndarray) -> Polynomial:
    """One block's width may be unknown, as a frame's is. It takes the rows that are left."""
    left = len(kernel) - sum(block.width or 0 for block in blocks)
    widths = [block.width or left for block in blocks]
    if sum(widths) != len(kernel) or min(widths, default=0) < 1:
        raise Unliftable("the widths of a kernel's inputs are unknown")
    shares = np.split(kernel, np.cumsum(widths[:-1]).astype(int))
    return reduce(operator.add, map(operator.matmul, blocks, shares))


def _columns(blocks: Blocks, span: range) -> Blocks:
    taken, offset = [], 0
    for block in blocks:
        width = block.width or 0
        start, stop = max(span.start - offset, 0), min(span.stop - offset, width)
        taken += [block.columns(start, stop)] if start < stop else []
        offset += width
    return taken
