"""Switches batch norms from the batch's statistics to the moving ones."""

import math
from dataclasses import dataclass, field

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import Op, matches_at, skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import (
    Summaries,
    batch_statistics,
    derived_from,
    in_training_mode,
    never_updated,
    reduces_batch,
)
from tfzoo.graph.variables import collection_variables
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import moving_statistics, renormalisation, unproven_statistics
from tfzoo.passes.training.moving_statistics import PASSING, Moving, Tracking
from tfzoo.passes.training.random_places import names_source, scaled
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing

_MOST_QUESTIONS = 3
_STACKING = ("Pack", "ConcatV2")
_SAMPLE_TO_BATCH = Op("Mul", "variance", Op(op_kinds.DIVISIONS, Op("Sub", "n", "one"), "n"))


@dataclass
class _Outcome:
    """What became of the tracked statistics, and a sentence on each thing that is open."""

    switched: dict[Tensor, Moving] = field(default_factory=dict)
    watched: list[Tensor] = field(default_factory=list)  # lone ones that stay the batch's
    has_other_tracked: bool = False  # some that stay could be switched as well
    lone: list[Tensor] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


@Pass.define("batch_norm", Phase.INFERENCE, exact=False)
def use_moving_statistics(draft: Draft, report: Report) -> None:
    outcome = _Outcome() if draft.batch_norm == "batch" else _switch_tracked(draft, report)
    kept = batch_statistics(draft.graph, draft.path())
    _report_kept(draft, report, kept)
    if not _is_open(draft):
        return
    settled = {moving.variable for moving in outcome.switched.values()}
    if questions := outcome.questions or _untied(draft, kept, settled):
        alternatives = _alternatives(draft, outcome, kept)
        text = " ".join(dict.fromkeys(questions[:_MOST_QUESTIONS]))
        report.ask(Doubt.between("batch_norm", text, alternatives, answers.OTHER_GRAPH))


def _is_open(draft: Draft) -> bool:
    return draft.batch_norm == "auto" and draft.config.keep_batch_statistics is None


def _switch_tracked(draft: Draft, report: Report) -> _Outcome:
    outcome = _Outcome()
    if renormalised := renormalisation.drop_corrections(draft):
        switched = _switch(draft, draft.path(), renormalised)
        report.fixed(switched, "undone, with the moving statistics", name="renormalisation")
    path, usable = draft.path(), outcome.switched
    tracking = moving_statistics.find(draft, path)
    named = _named(draft, list(tracking.moving))
    for statistic, moving in tracking.moving.items():
        if draft.batch_norm == "auto" and never_updated(draft.variables.read(moving.variable)):
            report.declined(statistic.node, f"{moving.variable.name} was never updated")
        elif statistic not in named:
            usable[statistic] = moving
    if _is_open(draft) and usable:
        _question_use(draft, tracking, outcome)
    report.fixed(_switch(draft, path, usable), "batch statistics replaced by the moving ones")
    normalised = {data for statistic in usable for data in tracking.data[statistic]}
    outcome.questions += [*tracking.guesses, *_means_left(draft, normalised)]
    outcome.has_other_tracked = bool(tracking.per_sample)
    usable.update(renormalised)
    return outcome


def _named(draft: Draft, statistics: list[Tensor]) -> list[Tensor]:
    """Returns those that `model.keep_batch_statistics` names. Refuses an entry that names none."""
    named = []
    for pattern in draft.config.keep_batch_statistics or ():
        if not (found := [each for each in statistics if names_source(pattern, each.node)]):
            known = [each.node.name for each in statistics]
            raise TfzooError(
                f"model.keep_batch_statistics: {pattern!r} names no statistic that a variable "
                f"tracks.{did_you_mean(pattern, known)} Give an op's name or scope."
            )
        named += found
    return named


def _question_use(draft: Draft, tracking: Tracking, outcome: _Outcome) -> None:
    """Adds a question where the graph does not show that inference reads a moving statistic."""
    usable = outcome.switched
    if unproven_statistics.are_a_by_product(draft, usable):
        outcome.questions.append(
            "The batch norms are built for training only, and update their moving statistics on "
            "every run. Authors of such generators often keep the batch's statistics at inference."
        )
    outcome.lone = unproven_statistics.lone(draft, tracking, usable)
    for statistic in outcome.lone:
        outcome.questions.append(
            f"{usable[statistic].variable.name} tracks {statistic}, which is no part of a whole "
            "batch norm. It may stand for that at inference, or be kept only to be watched."
        )
        if unproven_statistics.is_likelier_watched(draft, statistic, usable[statistic]):
            outcome.watched.append(statistic)
            del usable[statistic]


def _alternatives(draft: Draft, outcome: _Outcome, kept: list[Node]) -> list[Alternative]:
    """Returns the setting for what was done, and then those for what else may be meant."""
    batch, moving = answers.choosing(
        "model.batch_norm", {"batch": "the batch's statistics", "moving": "the moving statistics"}
    )

    def keeping(statistics: list[Tensor]) -> Alternative:
        names = list(dict.fromkeys(each.node.name for each in statistics))
        meaning = f"the batch's for {listing(names, 2)}, " if names else ""
        settings = {"model.keep_batch_statistics": names}
        return Alternative.of(
            f"{meaning}moving statistics wherever trained ones are found", settings
        )

    others = outcome.switched.keys() - set(outcome.lone)
    if outcome.lone and (others or kept or draft.has_inference_mode):
        # One value of `model.batch_norm` would change the other batch norms too.
        lists = dict.fromkeys(map(tuple, (outcome.watched, outcome.lone, [])))
        return [keeping(list(statistics)) for statistics in lists]
    if outcome.switched:
        is_whole = not (kept or outcome.watched or outcome.has_other_tracked)
        return [moving if is_whole else keeping(outcome.watched), batch]
    can_move = (outcome.watched or outcome.has_other_tracked) and not kept
    return [keeping([]) if draft.has_inference_mode else batch, *([moving] if can_move else [])]


def _switch(draft: Draft, path: list[Node], usable: dict[Tensor, Moving]) -> list[Node]:
    """Puts the moving statistics in place, ends their updates, and returns the nodes switched."""
    graph = draft.graph
    values = {
        statistic: scaled(graph, moving.variable, _read(graph, moving), moving.gain)
        for statistic, moving in usable.items()
    }
    _drop_bessel_factors(graph, path, values)
    switched = [node for node in path if in_training_mode(node) and _fused(graph, node, values)]
    for statistic, moving in usable.items():
        if statistic.op not in op_kinds.FUSED_BATCH_NORMS:
            shaped = _shaped_like(graph, values[statistic], moving.variable.out(), statistic)
            graph.redirect(statistic, shaped)
            switched.append(statistic.node)
    settled = {moving.variable for moving in usable.values()}
    for update in graph.of_op(op_kinds.ASSIGNMENTS):
        if variable_behind(update.inputs[0]) in settled:
            graph.become_identity(update, update.inputs[0])
    _require_whole(draft, {*settled, *(skip(s, PASSING).node for s in usable)})
    return switched


def _read(graph: Graph, moving: Moving) -> Tensor:
    """Returns the variable's value, in a form that arithmetic can take."""
    if moving.gain == 1 or moving.variable.op != "VarHandleOp":
        return moving.tensor
    name, dtype = f"{moving.variable.name}/read", moving.variable.out().dtype
    return graph.add("ReadVariableOp", name, [moving.tensor], dtype=dtype)


def _drop_bessel_factors(graph: Graph, path: list[Node], usable: dict[Tensor, Tensor]) -> None:
    """Removes each (n - 1) / n that makes a sample's variance the batch's. Inference has no n."""
    for node in path:
        for found in matches_at(node, _SAMPLE_TO_BATCH):
            if skip(found["variance"]) in usable and evaluate(found["one"]) == 1:
                graph.become_identity(node, found["variance"])
                break


def _require_whole(draft: Draft, switched: set[Node]) -> None:
    """Refuses a moving mean with the batch's variance: that is no training and no inference."""
    for variance in batch_statistics(draft.graph, draft.path()) if switched else ():
        squared = () if in_training_mode(variance) else variance.inputs[0].inputs
        centred = [t for each in squared for t in (each.inputs if each.op == "Sub" else [each])]
        if any(skip(tensor, PASSING).node in switched for tensor in centred):
            raise TfzooError(
                f"The normalisation at {variance.name} tracks its variance in a way that cannot "
                "be switched. Give an inference graph as model.graph, or keep batch statistics "
                "with model.batch_norm=batch."
            )


def _means_left(draft: Draft, normalised: set[Tensor]) -> list[str]:
    """Returns a sentence on each batch mean of data whose other statistics were switched."""
    return [
        f"{node.name} is still the batch's mean, while another statistic of its data is moving."
        for node in (draft.path() if normalised else ())
        if node.op == "Mean"
        and skip(node.inputs[0], op_kinds.CARRIERS | {"Cast"}) in normalised
        and reduces_batch(node)
    ]


def _report_kept(draft: Draft, report: Report, kept: list[Node]) -> None:
    if not kept:
        return
    if draft.batch_norm == "moving":
        raise TfzooError(
            f"batch_norm is 'moving', but the graph keeps no moving statistics for "
            f"{listing(node.name for node in kept)}. Set model.batch_norm to auto or batch."
        )
    why = "as configured"
    if draft.batch_norm == "auto" and not draft.config.keep_batch_statistics:
        why = "as their moving ones are absent or were never updated"
    report.fixed(kept, f"left in training mode, {why}", name="batch_statistics_kept", exact=True)
    report.note(
        f"{len(kept)} batch norms keep batch statistics, {why}. "
        "A sample's result depends on the rest of its batch."
    )


def _untied(draft: Draft, kept: list[Node], settled: set[Node]) -> list[str]:
    """Returns a sentence if variables beside batch statistics could be their moving ones."""
    if not kept:
        return []
    summaries = Summaries(draft.path(), draft.outputs)
    kept = [node for node in kept if in_training_mode(node) or summaries.normalises(node.out())]
    sizes, written = {_channels(node) for node in kept}, _written_from(draft.graph, kept)
    trainable = collection_variables(draft.meta_graph, "trainable_variables")
    if any(map(_is_optimised, draft.graph.of_op(op_kinds.VARIABLES))):
        trainable = set()  # what the optimiser leaves alone is not trained, whatever it is called
    otherwise_used = (set(draft.path()) - settled) | set(draft.variables.shadows.values())
    for variable in draft.graph.of_op(op_kinds.VARIABLES) if kept else ():
        shape = recorded_shape(variable.out())
        if not shape or variable in otherwise_used or variable.name in trainable:
            continue
        fits = math.prod(shape) == max(shape) and (None in sizes or max(shape) in sizes)
        fits = fits or (shape[-1] in sizes and variable in written)  # as rows of a table
        if not fits or _is_optimised(variable) or never_updated(draft.variables.read(variable)):
            continue
        return [
            f"{listing(node.name for node in kept)} normalises by the batch's statistics. "
            f"{variable.name} may be meant to replace them, but no update ties it to them."
        ]
    return []


def _channels(norm: Node) -> int | None:
    shape = recorded_shape(skip(norm.inputs[1]) if in_training_mode(norm) else norm.out())
    return next((size for size in reversed(shape or ()) if size > 1), None)


def _is_optimised(variable: Node) -> bool:
    """Returns whether it is a weight that an optimiser trains, or one of its slots."""
    return any("Apply" in reader.op for reader in variable.readers)


def _written_from(graph: Graph, statistics: list[Node]) -> set[Node | None]:
    """Returns the variables into which the statistics go, whole, by rows or stacked."""
    stacks = [reader for node in derived_from(graph, statistics) for reader in node.readers]
    derived = derived_from(graph, [*statistics, *(n for n in stacks if n.op in _STACKING)])
    writers = (r for n in derived for r in n.readers if "Assign" in r.op or "Scatter" in r.op)
    return {variable_behind(writer.inputs[0]) for writer in writers}


def _fused(graph: Graph, node: Node, moving: dict[Tensor, Tensor]) -> bool:
    statistics = [node.out(1), node.out(2)]
    if not all(statistic in moving for statistic in statistics):
        return False
    for statistic in statistics:
        graph.redirect(statistic, moving[statistic])
    graph.connect(node, [*node.inputs[:3], *(moving[statistic] for statistic in statistics)])
    node.set(is_training=False)
    node.attrs.pop("exponential_avg_factor", None)
    return True


def _shaped_like(graph: Graph, moving: Tensor, variable: Tensor, statistic: Tensor) -> Tensor:
    name = statistic.node.name
    if variable.dtype != statistic.dtype:
        moving = graph.add(
            "Cast", f"{name}/cast", [moving], SrcT=variable.dtype, DstT=statistic.dtype
        )
    shape, held = recorded_shape(statistic), recorded_shape(variable) or []
    if shape is None or min(shape, default=0) < 0:
        shape = _kept_dimensions(statistic, held)
    elif math.prod(shape) > math.prod(held):  # one for each group of the batch
        channels = max(axis for axis, size in enumerate(shape) if size == math.prod(held))
        shape = [size if axis == channels else 1 for axis, size in enumerate(shape)]
    if shape is None or shape == recorded_shape(variable):
        return moving
    target = graph.constant(f"{name}/shape", shape, np.int32, beside=moving)
    return graph.add("Reshape", f"{name}/moving", [moving, target], T=statistic.dtype)


def _kept_dimensions(statistic: Tensor, sizes: list[int]) -> list[int] | None:
    reduction = skip(statistic)
    if not reduces_batch(reduction.node) or not reduction.node.attr("keep_dims"):
        return None
    axes = evaluate(reduction.inputs[1])
    if axes is None or len(sizes) > axes.size or 1 in sizes:
        return None
    return list(np.expand_dims(np.empty(sizes, bool), tuple(axes.flat)).shape)
