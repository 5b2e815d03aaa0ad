"""Builds a while loop over sequences, in the form that `dynamic_rnn` has and converters know."""

from collections.abc import Callable, Sequence

from tfzoo.graph.attributes import shape_attr
from tfzoo.graph.builder import Builder
from tfzoo.graph.terms import Term

# Takes one entry of each sequence, the state and the constants. Returns entries and the new state.
Step = Callable[[list[Term], list[Term], list[Term]], tuple[Sequence[Term], Sequence[Term]]]


def scan(
    step: Step,
    sequences: Sequence[Term],
    state: Sequence[Term],
    constants: Sequence[Term],
    entry_shape: list[int],
) -> tuple[list[Term], list[Term]]:
    """Returns the steps' entries, each of the shape `entry_shape`, stacked; and the last state."""
    count = sequences[0].shape[0]
    loop = Loop(count)
    entries = [loop.entry_of(sequence) for sequence in sequences]
    variables = [loop.variable(initial) for initial in state]
    made, new_state = step(entries, variables, [loop.enter(each) for each in constants])
    for variable, value in zip(variables, new_state, strict=True):
        loop.carry(variable, value)
    return [loop.stack(entry, entry_shape) for entry in made], list(map(loop.last, variables))


class Loop:
    """A loop that runs `count` times. Terms inside it add their constants inside it."""

    def __init__(self, count: Term) -> None:
        self._count, self._graph = count, count.builder.graph
        self._frame = count.tensor.node.name.replace(count.tensor.op, "while")  # and so unique
        self._inside = Builder(self._graph, self._frame)
        counter = self._merged(count.constant(0))
        self._running = counter.pair("Less", self.enter(count)).op("LoopCond")
        self._index = self._switched(counter)
        self._inside = Builder(self._graph, self._frame, beside=self._index.tensor)
        self._index = Term(self._inside, self._index.tensor)
        self.carry(self._index, self._index + 1)

    def enter(self, outer: Term, is_constant: bool = True) -> Term:
        moved = Term(self._inside, outer.tensor)
        return moved.op("Enter", frame_name=self._frame, is_constant=is_constant)

    def variable(self, initial: Term) -> Term:
        return self._switched(self._merged(initial))

    def carry(self, variable: Term, value: Term) -> None:
        merge = variable.tensor.inputs[0].inputs[0].node
        self._graph.set_input(merge, 1, value.op("NextIteration").tensor)

    def entry_of(self, sequence: Term) -> Term:
        return self.enter(sequence).take(self._index)

    def last(self, variable: Term) -> Term:
        """Returns the variable's value after the loop."""
        return Term(self._count.builder, variable.tensor.inputs[0]).port(0).op("Exit")

    def stack(self, entry: Term, shape: list[int]) -> Term:
        attrs = {"dtype": entry.dtype, "element_shape": shape_attr(shape)}
        array = self._count.op("TensorArrayV3", **attrs)
        flow = self.variable(array.port(1))
        written = self.enter(array).op("TensorArrayWriteV3", self._index, entry, flow)
        self.carry(flow, written)
        return array.op("TensorArrayGatherV3", self._count.arange(), self.last(flow), **attrs)

    def _merged(self, initial: Term) -> Term:
        entered = self.enter(initial, is_constant=False)
        return entered.op("Merge", entered)  # `carry` replaces the second input

    def _switched(self, merged: Term) -> Term:
        return merged.op("Switch", self._running).port(1).op("Identity")
