"""Replaces each loop that holds only LSTMs, GRUs or plain RNNs by a stand-in for each of them."""

from tfzoo.graph import Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import equals
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft, Lowered
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.lowering.recurrence import arrays
from tfzoo.lowering.recurrence.body import Body, Variable, Write
from tfzoo.lowering.recurrence.frame import LoopFrame, loops_with_layers
from tfzoo.lowering.recurrence.polynomials import Polynomial, Symbol
from tfzoo.lowering.recurrence.projections import Projection
from tfzoo.lowering.recurrence.reading import Reading, State
from tfzoo.lowering.recurrence.recognition import Layer
from tfzoo.lowering.recurrence.record import Unliftable
from tfzoo.lowering.recurrence.schedule import Schedule
from tfzoo.lowering.recurrence.timeline import Timeline
from tfzoo.lowering.recurrent_cell import Cell, stand_in, with_idle_frame
from tfzoo.passes.base import Pass, Phase, Report


def fuse(detail: str) -> Pass:
    """Returns the pass, for a back end that writes the layers as `detail` says."""

    def rewrite(draft: Lowered, report: Report) -> None:
        if draft.model is not None or not draft.graph.of_op("LoopCond"):
            return
        # INT8 reaches a dense layer before a loop, but not the weights of a recurrent op.
        projected = not PrecisionOptions.of(draft.config.target).is_int8
        fused = []
        for frame in loops_with_layers(draft.graph, draft.ends):
            try:
                _fuse(draft, frame, projected)
                fused.append(frame.name)
            except Unliftable as reason:
                report.declined(frame.name, str(reason))
        report.fixed(fused, detail)

    return Pass("recurrent_layers", Phase.LOWERING, True, rewrite)


def _fuse(draft: GraphDraft, frame: LoopFrame, projected: bool) -> None:
    body = Body(draft.graph, frame)
    schedule = Schedule(draft.graph, body)
    reading = Reading(body, schedule, projected=False)
    if projected and not reading.layers:
        reading = Reading(body, schedule, projected=True)
    if not reading.layers:
        raise Unliftable("it is no plain LSTM, GRU or RNN")
    _Rewiring(Builder(draft.graph, f"{frame.name}/fused"), body, schedule, reading).run(draft.cells)


class _Rewiring:
    """Computes a loop's results for all frames at once."""

    def __init__(self, add: Builder, body: Body, schedule: Schedule, reading: Reading) -> None:
        self._add, self._body, self._schedule, self._reading = add, body, schedule, reading
        self._sequences = {
            symbol: each.frames(add) if isinstance(each, Projection) else Term(add, each)
            for symbol, each in reading.sequences.items()
        }
        limits = [body.outside(limit) for limit in schedule.limits]
        lowest = next(iter(reading.layers.values()))
        like = self._sequences[next(iter(lowest.inputs))]
        self._timeline = Timeline(add, limits, schedule.mask, like)
        self._packed: dict[Symbol, Term] = {}
        self._last_cell_states: dict[Symbol, Term] = {}

    def run(self, cells: list[Cell]) -> None:
        add, body, schedule = self._add, self._body, self._schedule
        carriers = [each for each in body.variables if each not in schedule.counters]
        if schedule.mask and not all(map(self._waits, carriers)):
            raise Unliftable("its mask does not hold every state")
        for output, layer in self._reading.layers.items():
            self._run_layer(output, layer, cells)
        rows = [self._rows(write) for write in body.writes]
        last = {each.exit: self._last(each) for each in body.variables if each.exit}
        # Nothing may decline from here on, as the outer graph's own nodes now change.
        for write, contents in zip(body.writes, rows, strict=True):
            arrays.replace_readers(add, write.array, contents.tensor)
        for node, value in last.items():
            add.graph.become_identity(node, value.tensor)

    def _waits(self, variable: Variable) -> bool:
        return self._schedule.origin(variable.following, skipped=True) == variable.current

    def _run_layer(self, output: Symbol, layer: Layer, cells: list[Cell]) -> None:
        cell, timeline = layer.cell, self._timeline
        first, *others = (self._frames(symbol, width) for symbol, width in layer.inputs.items())
        frames = first.joined(*others, axis=2)
        states = [self._reading.states[symbol] for symbol in layer.states]
        if timeline.is_real and any(state.variable.exit for state in states[1:]):
            cell, frames, idle = with_idle_frame(cell, frames)
            frames = timeline.is_packed_real.expand(2).choose(frames, idle)
        firsts = list(map(self._first, states))
        self._packed[output], *last = stand_in(cells, cell, frames, firsts)
        if last:  # without any frame, a runtime's op may not pass the first one on
            has_frames = timeline.frames.pair("Greater", 0)
            self._last_cell_states[layer.states[1]] = has_frames.choose(last[0], firsts[1])

    def _frames(self, symbol: Symbol, width: int) -> Term:
        if symbol not in self._packed:
            self._packed[symbol] = self._timeline.packed(self._sequences[symbol], width)
        return self._packed[symbol]

    def _first(self, state: State) -> Term:
        zeros, initial = self._timeline.zeros(state.width), state.variable.initial
        if self._schedule.fill_of(initial) == 0:  # Keras takes the zeros' shape from a trial step
            return zeros
        part = Term(self._add, initial).window([0, state.start], [-1, state.width])
        return part + zeros

    def _values(self, value: Polynomial) -> Term:
        """Returns the packed values of a sum of frames and layers' outputs, or their products with
        kernels. A residual connection gives one, and so does a dense layer in the loop."""
        timeline, terms, width = self._timeline, [], value.width or 0
        for monomial, factor in value.terms.items():
            if not monomial:
                continue
            symbol, *others = monomial
            is_known = symbol in self._packed or symbol in self._sequences
            if others or not is_known or not isinstance(symbol, Symbol) or not width:
                raise Unliftable("it gives more than its layers' outputs and last states")
            frames = self._frames(symbol, len(factor) if factor.ndim == 2 else width)
            if factor.ndim == 2:
                product = frames.reshape(-1, len(factor)) @ factor
                terms.append(product.reshape(timeline.frames, timeline.batch, width))
            else:
                terms.append(frames if (factor == 1).all() else frames * factor)
        if not terms:
            raise Unliftable("it gives a constant")
        total = sum(terms[1:], terms[0])
        return total + value.terms[()] if () in value.terms else total

    def _rows(self, write: Write) -> Term:
        """Returns what the loop leaves in the array."""
        schedule, timeline, array = self._schedule, self._timeline, write.array
        value = self._reading.value(write.row)
        rows = timeline.unpacked(self._values(value), value.width or 0, self._repeated(write.row))
        if array.size == 1 and equals(write.index, 0):  # Keras's way to keep only the last
            return rows.take(timeline.frames - 1).expand(0)
        if not schedule.is_counter(write.index) or array.outer_size is None:
            raise Unliftable("it does not write one row for each frame")
        return timeline.padded(rows, array.outer_size)

    def _repeated(self, row: Tensor) -> Term | None:
        """Returns the first value of the state that a skipped frame repeats, or None for zeros."""
        schedule = self._schedule
        skipped = schedule.origin(row, skipped=True)
        if not schedule.mask or schedule.fill_of(skipped) == 0:
            return None
        for state in self._reading.states.values():
            is_row = (state.variable.current, state.following) == (skipped, schedule.origin(row))
            if is_row and not self._timeline.may_end_early:
                return self._first(state)
        raise Unliftable("a skipped frame gives neither zeros nor the last output")

    def _last(self, variable: Variable) -> Term:
        if variable in self._schedule.counters:
            return self._timeline.iterations.cast(variable.current.dtype.numpy)
        parts = []
        for symbol, state in self._reading.states.items():
            if state.variable is variable and symbol in self._last_cell_states:
                parts.append(self._last_cell_states[symbol])
            elif state.variable is variable:
                values = self._values(self._reading.value(state.following))
                parts.append(self._timeline.last(values, state.width, self._first(state)))
        return parts[0].joined(*parts[1:], axis=1)
