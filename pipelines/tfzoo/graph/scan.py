"""Builds a while loop over sequences, in the form that `dynamic_rnn` has and converters know."""

from collections.abc import Callable, Sequence

import numpy as np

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
) -> list[Term]:
    """Returns the entries that the steps give, stacked. They have the shape `entry_shape`."""
    count = sequences[0].shape[0]
    loop = _Loop(count)
    entries = [loop.entry_of(sequence) for sequence in sequences]
    variables = [loop.variable(initial) for initial in state]
    made, new_state = step(entries, variables, [loop.enter(each) for each in constants])
    for variable, value in zip(variables, new_state, strict=True):
        loop.carry(variable, value)
    return [loop.stack(entry, entry_shape) for entry in made]


class _Loop:
    """A loop that runs `count` times. Terms inside it add their constants inside it."""

    def __init__(self, count: Term) -> None:
        self._count, self._graph = count, count.builder.graph
        self._frame = f"{count.tensor.node.name}/while"
        self._inside = Builder(self._graph, self._frame)
        counter = self._merged(count.constant(0))
        self._running = counter.pair("Less", self.enter(count)).untyped("LoopCond")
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
        array, dtype = self._array(sequence.dtype, None), sequence.dtype
        filled = array.op(
            "TensorArrayScatterV3", self._count.arange(), sequence, array.port(1), T=dtype
        )
        handle, flow = self.enter(array), self.enter(filled)
        return handle.untyped("TensorArrayReadV3", self._index, flow, dtype=dtype)

    def stack(self, entry: Term, shape: list[int]) -> Term:
        array = self._array(entry.dtype, shape)
        flow = self.variable(array.port(1))
        written = self.enter(array).op(
            "TensorArrayWriteV3", self._index, entry, flow, T=entry.dtype
        )
        self.carry(flow, written)
        last_flow = Term(self._inside, flow.tensor.inputs[0]).port(0).op("Exit")
        attrs = {"dtype": entry.dtype, "element_shape": shape_attr(shape)}
        return array.untyped("TensorArrayGatherV3", self._count.arange(), last_flow, **attrs)

    def _array(self, dtype: np.dtype, shape: list[int] | None) -> Term:
        return self._count.untyped("TensorArrayV3", dtype=dtype, element_shape=shape_attr(shape))

    def _merged(self, initial: Term) -> Term:
        entered = self.enter(initial, is_constant=False)
        return entered.op("Merge", entered, N=2)  # `carry` replaces the second input

    def _switched(self, merged: Term) -> Term:
        return merged.op("Switch", self._running).port(1).op("Identity")
