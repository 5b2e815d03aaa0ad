"""A loop as one step, apart from the outer graph that feeds it and reads its results."""

from dataclasses import dataclass, field

from tfzoo.graph import Graph, Tensor


class Unliftable(Exception):
    """The loop has to stay as it is. The message is a clause that says why."""


@dataclass(frozen=True)
class Feed:
    outer: Tensor
    inner: Tensor  # a placeholder of the step


@dataclass(frozen=True)
class LoopState:
    """A value that each iteration hands to the next."""

    initial: Tensor  # of the outer graph
    current: Tensor  # a placeholder of the step
    following: Tensor  # of the step
    final: Tensor  # a placeholder of the outer graph


@dataclass(frozen=True)
class Stack:
    """The values of all iterations, joined along the first axis, where each has length 1."""

    inner: Tensor
    outer: Tensor  # a placeholder of the outer graph


@dataclass(eq=False)
class Recurrence:
    name: str
    step: Graph  # its shapes are all static
    iterations: int | None  # None where the data decide; `going` then tells
    sliced: list[Feed] = field(default_factory=list)  # iteration t takes `outer[t : t + 1]`
    fixed: list[Feed] = field(default_factory=list)  # every iteration takes the whole
    states: list[LoopState] = field(default_factory=list)
    stacks: list[Stack] = field(default_factory=list)
    # Whether the first iteration runs, in the outer graph; and whether the next does, in the step.
    going: tuple[Tensor, Tensor] | None = None

    @property
    def step_inputs(self) -> list[Tensor]:
        feeds = [feed.inner for feed in (*self.sliced, *self.fixed)]
        return feeds + [state.current for state in self.states]

    @property
    def step_outputs(self) -> list[Tensor]:
        values = [*(s.following for s in self.states), *(s.inner for s in self.stacks)]
        return values + list(self.going[1:] if self.going else ())

    @property
    def outer_inputs(self) -> list[Tensor]:
        """These are the tensors for `step_inputs`, and then the first of `going`."""
        feeds = [feed.outer for feed in (*self.sliced, *self.fixed)]
        initial = [state.initial for state in self.states]
        return feeds + initial + list(self.going[:1] if self.going else ())

    @property
    def outer_outputs(self) -> list[Tensor]:
        return [*(s.final for s in self.states), *(s.outer for s in self.stacks)]
