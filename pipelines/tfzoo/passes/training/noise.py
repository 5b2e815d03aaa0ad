"""Removes noise that regularises training, and tells of any randomness that stays."""

import math

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.randomness import Sources
from tfzoo.graph.signal import count_layers, history
from tfzoo.graph.trial import LINEAR
from tfzoo.graph.variables import collection_variables
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import random_places
from tfzoo.passes.training.random_places import RandomPlace, RandomPlaces
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing

_RECTIFYING = (
    LINEAR | op_kinds.SELECTS | op_kinds.COMPARISONS | {"Relu", "Abs", "Maximum", "Minimum"}
)
_RANDOM_POOLS = ("FractionalMaxPool", "FractionalAvgPool")


@Pass.define("noise", Phase.INFERENCE, exact=False)
def remove(draft: Draft, report: Report) -> None:
    places = RandomPlaces(draft)
    removed: list[Node] = []
    averaged: list[Node] = []
    weights: set[Sources] = set()  # the draws that were shown to be random weights
    for place in places:
        if place.cases.stepped:
            continue
        if disturbed := _disturbed(place):
            end, clean = disturbed
            _doubt_purpose(draft, report, place, end, clean)
            places.replace(end, clean)
            removed += [end, *place.sources]
        elif place.node.op == "Mul" and (
            place.injection.sources in weights or _is_slope(place) or _shakes_branches(place)
        ):
            weights.add(place.injection.sources)
            places.scale(place, float(place.cases.chances @ place.drawn_values))
            averaged += [place.node, *place.sources]
    report.fixed(removed, "removed")
    report.fixed(averaged, "replaced by their means", name="random_weights")
    sources = [node for node in removed if node.op in op_kinds.RANDOM]
    random_places.doubt_removal(draft, report, sources, "noise")


def _disturbed(place: RandomPlace) -> tuple[Node, Tensor] | None:
    """Returns a node that is a tensor plus or times noise, and on average is that tensor.

    Noise whose size the model computes is no regulariser: it is a sample, as in a VAE.
    """
    for end in place.ends:
        if clean := place.expected_tensor(end):
            values = place.trial(clean)
            with np.errstate(all="ignore"):
                forms = (place.outcomes(end) - values, place.outcomes(end) / values)
            if any(np.allclose(form, form[:, :1]) for form in forms):
                return end, clean
    return None


def _doubt_purpose(
    draft: Draft, report: Report, place: RandomPlace, end: Node, clean: Tensor
) -> None:
    if draft.config.keep_random is None and (purpose := _other_purpose(draft, place, end, clean)):
        text = f"The noise at {end.name} looks like a regulariser, but {purpose}."
        alternatives = random_places.removing_or_keeping(draft, place.sources)
        report.ask(Doubt.between("noise", text, alternatives, answers.OTHER_GRAPH))


def _other_purpose(draft: Draft, place: RandomPlace, end: Node, clean: Tensor) -> str | None:
    """Returns a clause on why the noise may be more than a regulariser."""
    makers = history(place.injection.drawn)
    trainable = collection_variables(draft.meta_graph, "trainable_variables")
    if any(node.name in trainable for node in makers):
        return "its size was learnt, so it may be part of the model"
    if any(reader.op in op_kinds.ASSIGNMENTS for _, reader in place.randomness.read_tensors(end)):
        return "it builds up in a variable, whose saved value still holds some"
    if any(node.op == "Log" and place.randomness.sources(node.out()) for node in makers):
        return "it relaxes a discrete choice, which inference may make in another way"
    added = place.outcomes(end) - place.trial(clean)
    spread = math.sqrt(place.cases.chances @ added[:, 0] ** 2)
    uniform = place.sources[0].op in op_kinds.UNIFORM_RANDOM
    usual = math.sqrt(1 / 12) if uniform else 1
    if np.allclose(added, added[:, :1]) and math.isclose(spread, usual, rel_tol=0.02):
        meaning = "stand for rounding, which inference does" if uniform else "be a sample to keep"
        return f"noise of that size may {meaning}"
    return None


def _is_slope(place: RandomPlace) -> bool:
    """Returns whether only negative values feel the draw, as in a randomised leaky ReLU."""
    ends = place.ends_through(_RECTIFYING)
    trial = place.randomness.trial(place.cases, ends, _RECTIFYING)
    for end in ends:
        outcomes = place.cases.rows(trial(end.out()))
        feels_draw = np.ptp(outcomes, axis=0) > 0
        for x in trial.values.values():
            signed = x.ndim == 1 and (x > 0).any() and (x < 0).any()
            if (
                signed
                and (feels_draw == (x < 0)).all()
                and np.allclose(outcomes[0, x > 0], x[x > 0])
            ):
                return True
    return False


def _shakes_branches(place: RandomPlace) -> bool:
    """Returns whether the draw shifts weight from one branch of layers to another."""
    (branch,) = place.injection.others
    weights = place.drawn_values
    if not np.isfinite(weights).all() or not np.ptp(weights):
        return False
    for end in place.ends[1:]:
        outcomes = place.outcomes(end)
        low, high = weights.argmin(), weights.argmax()
        slope = (outcomes[high] - outcomes[low]) / (weights[high] - weights[low])
        if other := place.tensor_like(end, place.trial(branch) - slope):
            first, second = (history(each, one_iteration=True) for each in (branch, other))
            if count_layers(first - second) and count_layers(second - first):
                return True
    return False


@Pass.define("idle_random_ops", Phase.INFERENCE, exact=True)
def hold_idle(draft: Draft, report: Report) -> None:
    randomness = RandomPlaces(draft).randomness
    sources = [node for node in draft.path() if node.op in op_kinds.RANDOM]
    idle = list(filter(randomness.is_idle, sources))
    for source in idle:
        (draw,) = randomness.cases(frozenset([source])).draws.values()
        random_places.hold(draft.graph, source, draw.item())
    report.fixed(idle, "their draws make no difference, so they are constants")


@Pass.define("random_ops_left", Phase.INFERENCE, exact=True)
def report_remaining(draft: Draft, report: Report) -> None:
    left = list(filter(_is_random, draft.path(controls=True)))
    _require_named(draft, left)
    report.fixed(left, "not dropout or noise, or kept on request, so left in the model")
    unasked = [node for node in left if not random_places.is_kept(draft, [node])]
    if unasked:
        text = (
            f"{listing(node.name for node in unasked)} is random, and neither dropout nor noise. "
            "Its authors may have sampled at inference too, or used a fixed value."
        )
        kept = answers.keeping_random(draft, "keep it", unasked)
        alternatives = [kept, *_without_sampling(draft, unasked)]
        otherwise = "Or name it in model.inputs, or pin it in model.constants."
        report.ask(Doubt.between("randomness", text, alternatives, otherwise))
    elif left:
        report.note(f"The result is random, as model.keep_random keeps {listing(left)}.")


def _without_sampling(draft: Draft, sources: list[Node]) -> list[Alternative]:
    """Returns the values of `model.sampling` that end all these draws."""
    if not all(node.op in op_kinds.NORMAL_RANDOM for node in sources):
        return []
    meanings = {"mean": "take the mean, as for a VAE's code"}
    if not any(map(Contexts(draft.graph.ancestors(sources)).running, sources)):
        meanings["input"] = "feed the draws"
    return answers.choosing("model.sampling", meanings)


def _is_random(node: Node) -> bool:
    return node.op in op_kinds.RANDOM or (
        node.op in _RANDOM_POOLS and not node.attr("deterministic")
    )


def _require_named(draft: Draft, left: list[Node]) -> None:
    """Refuses an entry of `model.keep_random` that names nothing, as it is likely misspelt."""
    everywhere = [node for node in draft.graph if _is_random(node)]
    for pattern in draft.config.keep_random or ():
        if not any(random_places.names_source(pattern, node) for node in left):
            names = [node.name for node in left or everywhere]
            raise TfzooError(
                f"model.keep_random: {pattern!r} names no random op that the outputs need."
                f"{did_you_mean(pattern, names)} Give an op's name or scope; * stands for any text."
            )
