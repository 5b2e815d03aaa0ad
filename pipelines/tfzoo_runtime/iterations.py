"""Runs a recurrent layer by calling its one step repeatedly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, List

import numpy as np

_Runner = Callable[[List[np.ndarray]], List[np.ndarray]]


@dataclass(frozen=True)
class Iterations:
    """The step takes a row of each sliced input, then the fixed inputs, then the states. It gives
    the next states, and then a row of each stack. The loop gives the last states and the stacks.

    Where `count` is None, the loop's last input and the step's last output say whether to go on.
    """

    count: int | None
    sliced: int
    states: int
    row_shapes: list[list[int]]  # of each stack, for a loop that takes no iteration

    def repeat(self, step: _Runner) -> _Runner:
        def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
            going = True
            if self.count is None:
                going, inputs = bool(inputs[-1]), inputs[:-1]
            first_state = len(inputs) - self.states
            sliced, fixed = inputs[: self.sliced], inputs[self.sliced : first_state]
            states, iteration = inputs[first_state:], 0
            stacks: list[list[np.ndarray]] = [[] for _ in self.row_shapes]
            while going:
                made = step(
                    [*(rows[iteration : iteration + 1] for rows in sliced), *fixed, *states]
                )
                states, iteration = made[: self.states], iteration + 1
                for stack, row in zip(stacks, made[self.states :]):
                    stack.append(row)
                going = bool(made[-1]) if self.count is None else iteration < self.count
            if not iteration:
                return [*states, *(np.zeros([0, *shape], np.float32) for shape in self.row_shapes)]
            return [*states, *map(np.concatenate, stacks)]

        return run
