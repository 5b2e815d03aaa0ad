"""Writes a recurrent layer as a loop over blocks of frames, where no op of a runtime is faster.

A loop costs little then, and the frames of a block share one product with the input's kernel.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.cells import gru_step, lstm_step
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.scan import Loop
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.recurrence.polynomials import HARD_SIGMOID
from tfzoo.lowering.recurrent_cell import STAND_IN, Cell, with_idle_frame
from tfzoo.passes.base import Pass, Phase, Report

_BLOCK_FRAMES = 8
_GROUP_BLOCKS = 16  # a queue is copied in each iteration, so more blocks go in nested loops
_ORDERS = {"LSTM": "icfo", "GRU": "rzh", "RNN": "h"}

# Takes frames and the states. Returns the outputs as one matrix, and the new states.
_Run = Callable[[Term, list[Term]], tuple[Term, list[Term]]]


def write_loops(*, has_arrays: bool, unless: Callable[[Cell], bool] = lambda cell: False) -> Pass:
    """Returns the pass. Unless a runtime `has_arrays`, the loops' outputs go into queues."""

    def rewrite(draft: GraphDraft, report: Report) -> None:
        nodes = [n for n in draft.graph.of_op(STAND_IN) if not unless(draft.cells[n.attr("seed")])]
        apply_rules(draft.graph, {STAND_IN: partial(_as_loops, draft.cells, has_arrays)}, nodes)

    return Pass("recurrent_layers", Phase.LOWERING, True, rewrite)


def _as_loops(cells: list[Cell], has_arrays: bool, node: Node, *operands: Term) -> list[Term]:
    cell, given = cells[node.attr("seed")], operands[0].builder
    length, samples, _ = given.shapes().get(str(node.out())) or [-1] * 3
    # A file stores each node's name, and the source's scopes are long.
    add = Builder(given.graph, f"tfzoo/{cell.kind}_{node.attr('seed')}")
    x, *first = (Term(add, each.tensor) for each in operands)
    frames, batch = x.sizes(2)
    rows: Any = samples if samples > 0 else batch
    states = [each.reshape(rows, cell.units) for each in first[: 2 if cell.kind == "LSTM" else 1]]
    counts, size = _layout(frames, length, nested=not has_arrays)
    if length < 0 or math.prod(counts, start=size) != length:
        padding = [0, math.prod(counts, start=frames.constant(size)) - frames], [0, 0], [0, 0]
        if add.graph.consumers(node.out(2)):
            cell, x, idle = with_idle_frame(cell, x)
            x = (x - idle).padded(*padding) + idle
        else:
            x = x.padded(*padding)
    run: _Run = partial(_unrolled, cell, size)
    for _ in counts:
        run = partial(_in_loop, run, [max(samples * size, -1), cell.units], has_arrays)
    outputs, states = run(x.reshape(*counts, rows * size, cell.features), states)
    outputs = outputs.window([0, 0], [frames * rows, -1]).reshape(frames, rows, cell.units)
    return [outputs, states[0].expand(0), states[-1].expand(0)]


def _layout(frames: Term, length: int, nested: bool) -> tuple[list[Any], int]:
    """Returns the iterations of each loop, outermost first, and the frames in a block."""
    if length > 0:
        blocks = math.ceil(length / _BLOCK_FRAMES)
        groups = min(math.ceil(blocks / _GROUP_BLOCKS), math.isqrt(blocks)) if nested else 1
        inner = math.ceil(blocks / groups)
        return [n for n in (groups, inner) if n > 1], math.ceil(length / (groups * inner))
    count = _divided(frames, _BLOCK_FRAMES).pair("Maximum", 1)
    if not nested:
        return [count], _BLOCK_FRAMES
    root = count.cast(np.float32).op("Sqrt").cast(np.int32).pair("Maximum", 1)
    outer = _divided(count, _GROUP_BLOCKS).pair("Minimum", root)
    return [outer, _divided(count, outer)], _BLOCK_FRAMES


def _divided(count: Term, size: int | Term) -> Term:
    """Returns the quotient, rounded up."""
    return (count + size - 1) // size


def _in_loop(
    run: _Run, block: list[int], has_arrays: bool, x: Term, states: list[Term]
) -> tuple[Term, list[Term]]:
    """Runs over the first axis. `block` is the shape of a block's outputs."""
    count, units = x.shape[0], block[1]
    loop = Loop(count)
    variables = [loop.variable(state) for state in states]
    outputs, following = run(loop.entry_of(x), variables)
    for variable, value in zip(variables, following, strict=True):
        loop.carry(variable, value)
    if has_arrays:
        stacked = loop.stack(outputs, block)
    else:  # the outputs enter a queue at its end, so that no shape changes
        # It starts with any values but constants, which a converter would store in the file.
        rows = x.shape.op("StridedSlice", [1], [-1], [1]).op("Prod", 0)
        column = x.reshape(count, rows, -1).window([0, 0, 0], [-1, -1, 1])
        queue = loop.variable(column.padded([0, 0], [0, 0], [0, units - 1]))
        loop.carry(queue, queue.joined(outputs.expand(0)).window([1, 0, 0], [-1, -1, -1]))
        stacked = loop.last(queue)
    return stacked.reshape(-1, units), list(map(loop.last, variables))


def _unrolled(cell: Cell, size: int, x: Term, states: list[Term]) -> tuple[Term, list[Term]]:
    kernel, recurrent, bias = cell.joined(_ORDERS[cell.kind])
    step, outputs = _STEPS[cell.kind](cell, x, recurrent), []
    projected = (x @ kernel).pair("BiasAdd", bias)
    for share in projected.split(size, axis=0) if size > 1 else [projected]:
        states = step(share, *states)
        outputs.append(states[0])
    return outputs[0].joined(*outputs[1:]), states


def _activations(cell: Cell) -> list[Callable[[Term], Term]]:
    def activate(name: str, x: Term) -> Term:
        return x.clip(0, 1) if name == HARD_SIGMOID else x.op(name)

    return [partial(activate, name) for name in cell.activations]


def _lstm(cell: Cell, like: Term, recurrent: np.ndarray) -> Callable[..., list[Term]]:
    kernel = like.constant(recurrent)
    peepholes = [like.constant(cell.peepholes[gate]) for gate in "ifo" if cell.peepholes]

    def step(share: Term, hidden: Term, memory: Term) -> list[Term]:
        gates = (share + hidden @ kernel).split(4, axis=1)
        made = lstm_step(gates, memory, peepholes, activations=_activations(cell))
        return [made.hidden, made.cell]

    return step


def _gru(cell: Cell, like: Term, recurrent: np.ndarray) -> Callable[..., list[Term]]:
    for_gates, for_new = map(like.constant, np.split(recurrent, [2 * cell.units], axis=1))

    def step(share: Term, hidden: Term) -> list[Term]:
        cut = share.op("SplitV", [2 * cell.units, cell.units], 1, num_split=2)

        def candidate(reset: Term) -> Term:
            if cell.recurrent_bias is None:
                return cut.port(1) + (reset * hidden) @ for_new
            return cut.port(1) + reset * (hidden @ for_new).pair("BiasAdd", cell.recurrent_bias)

        gates = (cut + hidden @ for_gates).split(2, axis=1)
        return gru_step(gates, hidden, candidate, _activations(cell))[-1:]

    return step


def _rnn(cell: Cell, like: Term, recurrent: np.ndarray) -> Callable[..., list[Term]]:
    kernel, (activate,) = like.constant(recurrent), _activations(cell)
    return lambda share, hidden: [activate(share + hidden @ kernel)]


_STEPS = {"LSTM": _lstm, "GRU": _gru, "RNN": _rnn}
