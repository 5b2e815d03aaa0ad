"""Settles each `tf.cond` on a Bernoulli draw, as in stochastic depth or a random flip."""

import math
from typing import NamedTuple

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import Conditional, conditionals
from tfzoo.graph.match import skip
from tfzoo.graph.randomness import Randomness
from tfzoo.graph.signal import builds_on, count_layers, history, models_own
from tfzoo.graph.trial import SCALINGS, Numbers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading import dead_branches
from tfzoo.passes.reading.pinned_tensors import pin
from tfzoo.passes.training import random_places
from tfzoo.passes.training.random_choices import is_augmentation


class _Block(NamedTuple):
    """The result of the layers that a draw may skip is this input of the `reader`."""

    reader: Node
    place: int

    @property
    def result(self) -> Tensor:
        return self.reader.inputs[self.place]


@Pass.define("random_branches", Phase.INFERENCE, exact=False)
def settle(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path(controls=True)
    if not any(node.op in op_kinds.RANDOM for node in path):
        return
    randomness = Randomness.of(path, draft.interpreter())
    decided: dict[Tensor, bool] = {}
    skipping: list[Node] = []
    unscaled: list[Node] = []
    guessed: dict[Tensor, list[Tensor]] = {}
    for predicate, results in conditionals(path).items():
        chance = _chance_of(draft, randomness, predicate)
        if chance is None:
            continue
        if chance in (0, 1):
            decided[predicate] = bool(chance)
            continue
        votes = {models_own(*result.sides) for result in results} - {None}
        if len(votes) != 1:
            for result in results:
                _select_between_numbers(graph, randomness.numbers, result)
            continue
        side = decided[predicate] = bool(votes.pop())
        survival = chance if side else 1 - chance
        for result in results:
            own, other = result.sides[side], result.sides[not side]
            if block := _skipped_block(randomness.numbers, result.merge, own, other):
                skipping.append(predicate.node)
                if not _weigh(draft, randomness.numbers, block, survival):
                    unscaled.append(result.merge)
            elif builds_on(own, other) or not is_augmentation(own, other):
                guessed.setdefault(predicate, [own]).append(other)
    pinned = [pin(graph, predicate, value) for predicate, value in decided.items()]
    if pinned:
        updates = graph.of_op(op_kinds.ASSIGNMENTS)
        dead_branches.fold(graph, draft.outputs, draft.variables.read, updates)
    report.fixed(skipping, "every block runs", name="stochastic_depth")
    report.fixed([n for n in pinned if n not in skipping], "always the model's own side")
    random_places.doubt_scaling(draft, report, unscaled, "blocks")
    random_places.doubt_choice(draft, report, guessed)


def _chance_of(draft: Draft, randomness: Randomness, predicate: Tensor) -> float | None:
    """Returns how likely the predicate is to hold, if a Bernoulli draw alone decides it."""
    sources = randomness.sources(predicate)
    if not sources or random_places.is_kept(draft, sources):
        return None
    cases = randomness.cases(sources)
    if not (cases.is_bernoulli or cases.is_sure):
        return None
    return float(cases.chances @ randomness.values(predicate, cases))


def _select_between_numbers(graph: Graph, numbers: Numbers, result: Conditional) -> None:
    """Rewrites a choice between two numbers without branches, so that it can be read as a mask."""
    values = [numbers.interpreter.constant(side) for side in result.sides]
    pivots = [skip(pivot.out()) for side in result.sides for pivot in side.node.controls]
    switch = next((pivot for pivot in pivots if pivot.op in op_kinds.SWITCHES), None)
    if switch is None or any(value is None or value.ndim for value in values):
        return
    predicate, merge = switch.inputs[1], result.merge
    no, yes = (graph.constant(f"{merge.name}/side", value, beside=predicate) for value in values)
    graph.become(merge, "Select", [predicate, yes, no], T=yes.dtype)


def _skipped_block(numbers: Numbers, merge: Node, own: Tensor, other: Tensor) -> _Block | None:
    """Returns the layers that one side adds to what both sides have."""
    shared = history(other, one_iteration=True)
    extra = history(own, one_iteration=True) - shared
    if not count_layers(extra):
        return None
    if numbers.filling(other) == 0:
        return _Block(merge, merge.inputs.index(own))
    blocks = []
    for node in (node for node in extra if node.op in op_kinds.ADDS):
        for index, shortcut in enumerate(reversed(node.inputs)):
            start = skip(shortcut, op_kinds.CARRIERS).node
            if start in shared and start in numbers.signal and node.inputs[index].node in extra:
                blocks.append(_Block(node, index))
    return blocks[0] if len(blocks) == 1 else None


def _weigh(draft: Draft, numbers: Numbers, block: _Block, survival: float) -> bool:
    """Scales the block as inference does. Returns whether training made up for skipping it."""
    gain = _gain(numbers, skip(block.result, op_kinds.CARRIERS).node)
    rescaled = math.isclose(gain * survival, 1, rel_tol=random_places.TOLERANCE)
    share = survival if rescaled else random_places.share_kept(draft, survival, "blocks")
    weighed = random_places.scaled(draft.graph, block.reader, block.result, share)
    draft.graph.set_input(block.reader, block.place, weighed)
    return rescaled


def _gain(numbers: Numbers, node: Node) -> float:
    """Returns the number by which the node multiplies, which is one if it does not."""
    if node.op not in SCALINGS:
        return 1
    first, second = map(numbers.single, node.inputs)
    return (first or second or 1) if node.op == "Mul" else 1 / (second or 1)
