"""One step of an LSTM and of a GRU, from the gates' values before their activations."""

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import NamedTuple

from tfzoo.graph.terms import Term

Activations = Sequence[Callable[[Term], Term]]
_SIGMOID, _TANH = methodcaller("op", "Sigmoid"), methodcaller("op", "Tanh")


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
    gates: Sequence[Term],
    cell: Term,
    peepholes: Sequence[Term] = (),
    limit: float = 0,
    activations: Activations = (_SIGMOID, _TANH, _TANH),
) -> LstmStep:
    """`gates` are the input gate, the candidate, the forget gate and the output gate."""
    admit, new, keep, show = gates
    of_gates, of_candidate, of_cell = activations
    if peepholes:
        admit, keep = admit + cell * peepholes[0], keep + cell * peepholes[1]
    admit, keep, new = of_gates(admit), of_gates(keep), of_candidate(new)
    cell = new * admit + cell * keep
    if limit > 0:
        cell = cell.clip(-limit, limit)
    show = of_gates(show + cell * peepholes[2] if peepholes else show)
    squashed = of_cell(cell)
    return LstmStep(admit, cell, keep, show, new, squashed, squashed * show)


def gru_step(
    gates: Sequence[Term],
    hidden: Term,
    candidate: Callable[[Term], Term],
    activations: Activations = (_SIGMOID, _TANH),
) -> list[Term]:
    """Returns the reset gate, the update gate, the candidate and the new state.

    `candidate` takes the reset gate, as GRUs differ in where they apply it.
    """
    of_gates, of_candidate = activations
    reset, update = map(of_gates, gates)
    new = of_candidate(candidate(reset))
    return [reset, update, new, update * (hidden - new) + new]
