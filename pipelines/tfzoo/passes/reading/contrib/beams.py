"""`GatherTree`, which reads the finished sequences out of a beam search's steps."""

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Rule, Term

_DOUBLINGS = 24  # each doubles the steps that are traced, and no decoder takes 16 million


def _traced_back(tokens: Term, parents: Term, lengths: Term) -> tuple[Term, Term]:
    """Returns each final beam's tokens, and 1 for the steps within its sequence's length.

    It needs no loop: each entry points to the entry that its beam had some steps later, and
    following two pointers at once doubles that distance.
    """
    steps, batch, beams = tokens.sizes(3)
    time = steps.arange()
    last = steps - 1
    lengths = lengths.pair("Minimum", steps).reshape(-1, 1)
    own_beam = beams.arange()
    first_beam = (steps * batch).arange().reshape(steps, batch, 1) * beams
    has_next = (time + 1).reshape(-1, 1, 1).flag("Less", lengths)
    next_parents = parents.take((time + 1).pair("Minimum", last)).clip(0, beams - 1)
    earlier_beam = (next_parents - own_beam) * has_next + own_beam
    for doubling in range(_DOUBLINGS):
        later = earlier_beam.take((time + 2**doubling).pair("Minimum", last))
        earlier_beam = earlier_beam.reshape(-1).take(first_beam + later)
    traced = tokens.reshape(-1).take(first_beam + earlier_beam)
    return traced, time.reshape(-1, 1, 1).flag("Less", lengths)


def _gather_tree(
    node: Node, tokens: Term, parents: Term, lengths: Term, end: Term | None = None
) -> list[Term]:
    if end is None:
        return [_with_a_length_for_each_beam(tokens, parents, lengths)]
    traced, inside = _traced_back(tokens, parents, lengths)
    ends_so_far = traced.flag("Equal", end).op("Cumsum", 0)
    return [(traced - end) * inside * ends_so_far.flag("Equal", 0) + end]


def _with_a_length_for_each_beam(tokens: Term, parents: Term, lengths: Term) -> Term:
    """Returns what the op gave up to TensorFlow 1.4, where -1 fills the rest of a sequence."""
    steps, batch, beams = tokens.sizes(3)
    pairs = (batch * beams).arange()
    sample = pairs // beams
    traced, inside = _traced_back(tokens.take(sample, 1), parents.take(sample, 1), lengths)
    filled = ((traced + 1) * inside - 1).reshape(steps, -1)
    return filled.take(pairs * beams + pairs - sample * beams, 1).reshape(steps, batch, beams)


BEAMS: dict[str, Rule] = {"GatherTree": _gather_tree, "Addons>GatherTree": _gather_tree}
