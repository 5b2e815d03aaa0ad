"""Settles random choices between two tensors, made with a mask or with `tf.where`.

Zoneout chooses between a cell's old and new state, and inference takes their mean. Augmentation,
teacher forcing and exploration put something else in place of the model's value, which inference
keeps.
"""

from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.randomness import is_per_sample
from tfzoo.graph.signal import builds_on, count_layers, history, is_made_from, models_own
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import random_places
from tfzoo.passes.training.random_places import RandomPlace, RandomPlaces


class _Choice(NamedTuple):
    """The node `end` is the model's `own` value with this `chance`, and otherwise the `other`."""

    end: Node
    own: Tensor
    other: Tensor | None  # None for a number
    chance: float


@Pass.define("random_choices", Phase.INFERENCE, exact=False)
def settle(draft: Draft, report: Report) -> None:
    places = RandomPlaces(draft)
    zoneouts: list[Node] = []
    blocks: list[Node] = []
    taken: list[Node] = []
    guessed: dict[Tensor, list[Tensor]] = {}
    for place in places:
        choice = _choice(place)
        if choice is None:
            continue
        if choice.other and choice.own.dtype.is_float and builds_on(choice.own, choice.other):
            skips_block = is_per_sample(place.injection.sources)
            share = (
                random_places.share_kept(draft, choice.chance, "blocks")
                if skips_block
                else choice.chance
            )
            places.replace(choice.end, _blend(draft.graph, choice, share))
            (blocks if skips_block else zoneouts).append(choice.end)
        elif not _is_zeroing(place, choice):
            places.replace(choice.end, choice.own)
            taken.append(choice.end)
            if not is_augmentation(choice.own, choice.other):
                guessed[place.injection.drawn] = [choice.own, *filter(None, [choice.other])]
    report.fixed(zoneouts, "the old and the new state blended", name="zoneout")
    report.fixed(blocks, "every block runs", name="stochastic_depth")
    report.fixed(taken, "always the model's own value")
    random_places.doubt_scaling(draft, report, blocks, "blocks")
    random_places.doubt_choice(draft, report, guessed)


def is_augmentation(own: Tensor, other: Tensor | None) -> bool:
    """Returns whether the choice is between an input as it comes, and that input spoilt."""
    if count_layers(history(own)):
        return False
    if other is None or is_made_from(other, own):
        return True
    return not any(node.op in op_kinds.SOURCES for node in history(other))


def _choice(place: RandomPlace) -> _Choice | None:
    """Returns the nearest node that is one tensor or another, by a Bernoulli draw."""
    for end in place.ends if place.cases.is_bernoulli else ():
        sides = _sides(place, end)
        own = models_own(*sides) if sides else None
        if sides and own is not None and (tensor := sides[own]):
            return _Choice(end, tensor, sides[1 - own], float(place.cases.chances[own]))
    return None


def _sides(place: RandomPlace, end: Node) -> list[Tensor | None] | None:
    """Returns what the node equals in each case, with None for a number other than zero."""
    if end.op in op_kinds.SELECTS and end.inputs[0] == place.injection.drawn:
        return [end.inputs[1 if holds else 2] for holds in place.drawn_values]
    sides: list[Tensor | None] = []
    for outcome in place.outcomes(end):
        if np.ptp(outcome):
            sides.append(place.tensor_like(end, outcome))
        elif outcome.any():
            sides.append(None)
            continue
        else:  # a first state of zeros is a tensor like any later one
            zeros = (t for t in end.inputs if place.randomness.numbers.filling(t) == 0)
            sides.append(next(zeros, None))
        if sides[-1] is None:
            return None
    return sides


def _is_zeroing(place: RandomPlace, choice: _Choice) -> bool:
    """Returns whether the other side is zero, which makes it dropout."""
    return choice.other is not None and place.randomness.numbers.filling(choice.other) == 0


def _blend(graph: Graph, choice: _Choice, share: float) -> Tensor:
    if share == 1 or choice.other is None:
        return choice.own
    own = random_places.scaled(graph, choice.end, choice.own, share)
    other = random_places.scaled(graph, choice.end, choice.other, 1 - share)
    return graph.add("Add", f"{choice.end.name}/mean/Add", [own, other], T=own.dtype)
