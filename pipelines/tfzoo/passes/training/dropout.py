"""Removes dropout: a random mask, and the scaling that makes up for it.

Each match is proved by running it for every outcome of the mask. On average, it must give back
the tensor that enters it.
"""

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import random_places
from tfzoo.passes.training.random_places import RandomPlace, RandomPlaces

_SELU_SATURATION = -1.7581  # what alpha dropout puts in place of a dropped value
_ROUNDED_CONSTANTS = 0.05  # authors type alpha dropout's with two or three digits


@Pass.define("dropout", Phase.INFERENCE, exact=False)
def remove(draft: Draft, report: Report) -> None:
    places = RandomPlaces(draft)
    removed: list[Node] = []
    active: list[Node] = []
    for place in places:
        for end in place.ends if place.cases.stepped else ():
            if entering := place.expected_tensor(end) or _alpha_dropout_input(place, end):
                places.replace(end, entering)
                removed += [end, *place.sources]
                active += [] if place.cases.is_sure else place.sources
                break
    report.fixed(removed, "removed")
    random_places.doubt_removal(draft, report, active, "dropout")


def _alpha_dropout_input(place: RandomPlace, end: Node) -> Tensor | None:
    """Returns the tensor whose zero mean and unit variance the node keeps, as it drops values."""
    if not place.cases.is_bernoulli or end is place.node:
        return None
    outcomes = place.outcomes(end)
    varies = np.ptp(outcomes, axis=1) > 0
    if varies.sum() != 1:
        return None
    kept, dropped, keep = outcomes[varies][0], outcomes[~varies][0, 0], place.cases.chances[varies]
    for tensor in place.injection.others:
        entering = place.trial.values.get(tensor)
        if entering is None or entering.ndim != 1 or not np.ptp(entering):
            continue
        gain, shift = np.polyfit(entering, kept, 1)
        mean = keep[0] * shift + (1 - keep[0]) * dropped
        variance = keep[0] * (gain**2 + shift**2) + (1 - keep[0]) * dropped**2
        found = [mean, variance, (dropped - shift) / gain]
        is_affine = np.allclose(kept, gain * entering + shift)
        if is_affine and np.allclose(found, [0, 1, _SELU_SATURATION], atol=_ROUNDED_CONSTANTS):
            return tensor
    return None


@Pass.define("unscaled_dropout", Phase.INFERENCE, exact=False)
def settle_unscaled(draft: Draft, report: Report) -> None:
    places = RandomPlaces(draft)
    settled: list[Node] = []
    scaled: list[Node] = []
    for place in places:
        masked = _masked(place)
        if masked is None:
            continue
        data, value, chance = masked
        # Of an integer such as a word's number, there is no share to take.
        share = random_places.share_kept(draft, chance, "values") if data.dtype.is_float else 1
        places.replace(
            place.node, random_places.scaled(draft.graph, place.node, data, value * share)
        )
        settled += [place.node, *place.sources]
        scaled += [place.node] if data.dtype.is_float else []
    whole = random_places.scaling(draft, "values") == "none"
    report.fixed(settled, "removed" if whole else "the mask replaced by its mean")
    random_places.doubt_scaling(draft, report, scaled, "values")


def _masked(place: RandomPlace) -> tuple[Tensor, float, float] | None:
    """Returns the tensor that is zeroed at random, its factor otherwise, and how likely that is."""
    if not place.cases.stepped or place.node.op not in op_kinds.SELECTS | {"Mul"}:
        return None
    outcomes = place.outcomes(place.node)
    survives = outcomes.any(axis=1)
    if survives.all() or not survives.any():
        return None
    chance = float(place.cases.chances[survives].sum())
    factor = float(place.drawn_values[survives][0]) if place.node.op == "Mul" else 1.0
    kept = outcomes[survives]
    data = place.tensor_like(place.node, kept[0] / factor)
    return (data, factor, chance) if data and (kept == kept[0]).all() else None
