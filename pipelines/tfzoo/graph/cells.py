"""One step of an LSTM and of a GRU, from the gates' values before their activations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfzoo.graph.terms import Term


class LstmStep(NamedTuple):
    """The values of one step, in the order of `LSTMBlockCell`'s outputs."""

    input_gate: Term
    cell: Term
    forget_gate: Term
    output_gate: Term
    candidate: Term
    squashed_cell: Term
    hidden: Term


def lstm_step(
    gates: Sequence[Term], cell: Term, peepholes: Sequence[Term] = (), limit: float = 0
) -> LstmStep:
    """`gates` are the input gate, the candidate, the forget gate and the output gate."""
    admit, new, keep, show = gates
    if peepholes:
        admit, keep = admit + cell * peepholes[0], keep + cell * peepholes[1]
    admit, keep, new = admit.op("Sigmoid"), keep.op("Sigmoid"), new.op("Tanh")
    cell = new * admit + cell * keep
    if limit > 0:
        cell = cell.clip(-limit, limit)
    show = (show + cell * peepholes[2] if peepholes else show).op("Sigmoid")
    squashed = cell.op("Tanh")
    return LstmStep(admit, cell, keep, show, new, squashed, squashed * show)


def gru_step(gates: Sequence[Term], hidden: Term, candidate: Callable[[Term], Term]) -> list[Term]:
    """Returns the reset gate, the update gate, the candidate and the new state.

    `candidate` takes the reset gate, as GRUs differ in where they apply it.
    """
    reset, update = (gate.op("Sigmoid") for gate in gates)
    new = candidate(reset).op("Tanh")
    return [reset, update, new, update * (hidden - new) + new]
