"""Lengths and masks, for an op that knows neither and takes every frame of every sample.

Each sample's real frames move to the front, so that the padding comes after all that matters.
The results then go back to their frames' places.
"""

from functools import cached_property, reduce

import numpy as np

from tfzoo.graph import Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.recurrence.frame import depends_on_values
from tfzoo.lowering.recurrence.schedule import Mask


class Timeline:
    """Sequences are time first: frames x samples x features."""

    def __init__(self, add: Builder, limits: list[Tensor], mask: Mask | None, like: Term) -> None:
        self._limits, self._mask = limits, mask
        distinct = {_identity(limit): Term(add, limit).cast(np.int32) for limit in limits}
        self.iterations = reduce(lambda a, b: a.pair("Minimum", b), distinct.values())
        self.frames, self.batch = self.iterations, like.shape[1]
        self.is_real: Term | None = None  # frames x samples, or one column for all samples
        tests = []
        self.may_end_early = depends_on_values(add.graph, limits)
        if self.may_end_early:
            self.iterations = self.iterations.pair("Maximum", 0)
            self.frames = self.iterations.pair("Maximum", 1)  # not every runtime takes none
            tests.append(self._times.pair("Less", self.iterations))
        if mask and mask.is_lengths:
            lengths = Term(add, mask.tensor).cast(np.int32).reshape(-1)
            tests.append(self._times.pair("Less", lengths))
        elif mask:
            flags = Term(add, mask.tensor).cast(np.int32).reshape(-1, self.batch)
            tests.append(flags.window([0, 0], [self.frames, -1]).pair("Greater", 0))
        if tests:
            self.is_real = reduce(lambda a, b: a.op("LogicalAnd", b), tests)

    def packed(self, sequence: Term, width: int) -> Term:
        """Returns the frames that the loop goes over, with each sample's real ones first."""
        frames = sequence.window([0, 0, 0], [self.frames, -1, -1])
        if self._mask and not self._mask.is_lengths:
            return self._picked(frames, self._order, width)
        return frames.reshape(self.frames, self.batch, width)

    @property
    def is_packed_real(self) -> Term:
        return self._times.pair("Less", self._lengths)

    def unpacked(self, values: Term, width: int, first: Term | None) -> Term:
        """Returns the value for each iteration. For a skipped frame that is zero, or with `first`
        the value before it."""
        if self.is_real is None:
            return values
        counts = self._flags.op("Cumsum", 0)
        if first is None:
            first, counts = self.zeros(width), counts * self._flags
        return self._picked(first.expand(0).joined(values), counts, width)

    def last(self, values: Term, width: int, first: Term) -> Term:
        """Returns the value for each sample's last real frame, or `first` if it has none."""
        every = first.expand(0).joined(values)
        if self.is_real is None:
            return every.take(self.frames)
        return self._picked(every, self._lengths, width)

    def padded(self, values: Term, size: Tensor) -> Term:
        """Returns the values with zeros after them, as an array of that size holds them."""
        if all(_identity(limit) == _identity(size) for limit in self._limits):
            return values
        return values.padded([0, Term(values.builder, size) - self.frames], [0, 0], [0, 0])

    def zeros(self, width: int) -> Term:
        return self.batch.vector(self.batch, width).op("Fill", 0.0)

    def _picked(self, values: Term, times: Term, width: int) -> Term:
        return values.reshape(-1, width).take(times * self.batch + self.batch.arange())

    @cached_property
    def _times(self) -> Term:
        return self.frames.arange().expand(1)

    @cached_property
    def _flags(self) -> Term:
        assert self.is_real is not None
        return self.is_real.cast(np.int32)

    @cached_property
    def _lengths(self) -> Term:
        return self._flags.op("Sum", 0)

    @cached_property
    def _order(self) -> Term:
        priority = (self._flags * self.frames - self._times).cast(np.float32)
        return priority.transpose(1, 0).op("TopKV2", self.frames).port(1).transpose(1, 0)


def _identity(size: Tensor) -> Tensor | int:
    """Returns what is equal for two tensors that surely hold the same size."""
    return skip(size) if (value := evaluate(size)) is None else int(value.item())
