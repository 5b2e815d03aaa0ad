"""An LSTM, a GRU or a plain RNN, in the terms of the runtimes' own ops."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from tfzoo.graph.terms import Term

# This op stands for a cell's run over all frames, until a back end writes its own op there.
# TensorFlow can infer its shapes. Its `seed` is the cell's place in the draft's list.
STAND_IN = "CudnnRNN"
_SATURATING = 1e9
_SMALLEST_WEIGHT = 1e-3


class Gate(NamedTuple):
    kernel: np.ndarray  # features x units
    recurrent: np.ndarray  # units x units
    bias: np.ndarray


@dataclass(frozen=True, eq=False)
class Cell:
    """The gates go by ONNX's letters: i, o, f and c in an LSTM, z, r and h in a GRU, or only h."""

    kind: Literal["LSTM", "GRU", "RNN"]
    gates: dict[str, Gate]
    activations: tuple[str, ...]  # of the gates, the candidate and the output, where it has them
    peepholes: dict[str, np.ndarray] = field(default_factory=dict)
    # A GRU has this bias of the state's product if its reset gate comes after that product.
    recurrent_bias: np.ndarray | None = None

    @property
    def features(self) -> int:
        return len(next(iter(self.gates.values())).kernel)

    @property
    def units(self) -> int:
        return len(next(iter(self.gates.values())).bias)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for gate in self.gates.values() for array in gate)

    def joined(self, order: str) -> Gate:
        """Returns the weights of these gates side by side."""
        chosen = (self.gates[letter] for letter in order)
        return Gate(*(np.hstack(arrays) for arrays in zip(*chosen, strict=True)))


def stand_in(cells: list[Cell], cell: Cell, frames: Term, states: list[Term]) -> list[Term]:
    """Returns the hidden state after each frame, time first, and an LSTM's last cell state."""
    hidden, memory = states[0].expand(0), states[-1].expand(0)
    run = frames.op(STAND_IN, hidden, memory, frames.constant([0]), seed=len(cells))
    cells.append(cell)
    return [run, run.port(2).op("Squeeze", squeeze_dims=[0])][: len(states)]


def with_idle_frame(cell: Cell, frames: Term) -> tuple[Cell, Term, np.ndarray]:
    """Returns an LSTM and its frames with one more feature, and a frame to pad those with. That
    frame opens the forget gate fully and shuts the others, so the cell state stays as it is.

    The runtimes' own lengths would do the same, but OpenVINO runs those as a slow loop.
    """
    # As large as the largest weight, so that it survives the rounding of weights to 8 bits.
    weight = max(_SMALLEST_WEIGHT, *(np.abs(gate.kernel).max() for gate in cell.gates.values()))
    row = np.full((1, cell.units), weight, np.float32)
    gates = {
        letter: gate._replace(kernel=np.vstack([gate.kernel, row if letter == "f" else -row]))
        for letter, gate in cell.gates.items()
    }
    idle = np.append(np.zeros(cell.features), _SATURATING)
    return replace(cell, gates=gates), frames.padded([0, 0], [0, 0], [0, 1]), idle
