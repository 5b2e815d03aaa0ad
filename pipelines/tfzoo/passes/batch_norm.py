"""Switches batch norms from the batch's statistics to the moving ones.

A training graph ties the two together in one place only: the assignment that blends a batch
statistic into a variable. Following those finds every form, fused or spelled out.
"""

import numpy as np

from tfzoo.errors import TfzooError, listing
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import Op, match, matches_at, skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import (
    batch_statistics,
    derived_from,
    in_training_mode,
    never_updated,
    reduces_batch,
)
from tfzoo.graph.updates import averaged
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES
_SIBLINGS = (("moving_mean", "moving_variance"), ("mean/EMA", "variance/EMA"))
_SAMPLE_TO_BATCH = Op("Mul", "variance", Op(op_kinds.DIVISIONS, Op("Sub", "n", "one"), "n"))
_DEBIASED = Op(op_kinds.DIVISIONS, "biased", Op("Sub", "one", Op("Pow")))


@Pass.define("batch_norm", Phase.INFERENCE, exact=False)
def use_moving_statistics(draft: Draft, report: Report) -> None:
    graph, path, mode = draft.graph, draft.path(), draft.config.batch_norm
    if mode != "batch":
        tracked = _tracked_statistics(graph, path)
        usable = {
            statistic: moving
            for statistic, moving in tracked.items()
            if mode == "moving" or not never_updated(draft.variables.read(_variable(moving)))
        }
        for statistic in (each for each in tracked if each not in usable):
            report.declined(
                statistic.node, f"{_variable(tracked[statistic]).name} was never updated"
            )
        _drop_bessel_factors(graph, path, usable)
        switched = [node for node in path if in_training_mode(node) and _fused(graph, node, usable)]
        for statistic, moving in usable.items():
            if statistic.op not in op_kinds.FUSED_BATCH_NORMS:
                graph.redirect(statistic, _shaped_like(graph, moving, statistic))
                switched.append(statistic.node)
        settled = {_variable(moving) for moving in usable.values()}
        for update in graph.of_op(op_kinds.ASSIGNMENTS):
            if variable_behind(update.inputs[0]) in settled:
                graph.become_identity(update, update.inputs[0])
        _require_whole(draft, {*settled, *(skip(s, _PASSING).node for s in usable)})
        report.fixed(switched, "batch statistics replaced by the moving ones")
    _report_kept(draft, report, batch_statistics(graph, draft.path()))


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
        if any(skip(tensor, _PASSING).node in switched for tensor in centred):
            raise TfzooError(
                f"The normalisation at {variance.name} tracks its statistics in a way that cannot "
                "be switched, as batch renormalisation does. Give an inference graph as "
                "model.graph, or keep batch statistics with model.batch_norm=batch."
            )


def _report_kept(draft: Draft, report: Report, kept: list[Node]) -> None:
    if not kept:
        return
    if draft.config.batch_norm == "moving":
        raise TfzooError(
            f"batch_norm is 'moving', but the graph keeps no moving statistics for "
            f"{listing(node.name for node in kept)}. Set model.batch_norm to auto or batch."
        )
    why = "as configured"
    if draft.config.batch_norm == "auto":
        why = "as their moving ones are absent or were never updated"
    report.fixed(kept, f"left in training mode, {why}", name="batch_statistics_kept", exact=True)
    report.note(
        f"{len(kept)} batch norms keep batch statistics, {why}. "
        "A sample's result depends on the rest of its batch."
    )


def _variable(moving: Tensor) -> Node:
    return variable_behind(moving) or moving.node


def _tracked_statistics(graph: Graph, path: list[Node]) -> dict[Tensor, Tensor]:
    """Returns each batch statistic on the path, with the variable that tracks it."""
    members = set(path)
    varying = members & graph.descendants(node for node in path if node.op in op_kinds.SOURCES)
    reduced = derived_from(graph, (n for n in path if n in varying and reduces_batch(n)))
    updates = [node for node in graph.of_op(op_kinds.ASSIGNMENTS) if node not in members]
    unbiased = _unbiased(graph, updates)
    tracked: dict[Tensor, Tensor] = {}
    for update in updates:
        statistic = averaged(update, lambda tensor: tensor.node in varying)
        if statistic is None:
            continue
        if (in_training_mode(statistic.node) and statistic.port) or statistic.node in reduced:
            # An Enter stays, as the batch norm may be inside that loop.
            moving = skip(update.inputs[0], op_kinds.IDENTITIES | op_kinds.SWITCHES)
            tracked.setdefault(statistic, unbiased.get(moving.node, moving))
    for node in path:
        if in_training_mode(node) and node.out(1) not in tracked:
            tracked.update(zip((node.out(1), node.out(2)), _beside(graph, node), strict=False))
    return tracked


def _unbiased(graph: Graph, updates: list[Node]) -> dict[Node, Tensor]:
    """Maps each biased average to the zero-debiased variable that inference reads."""
    found = {}
    for update in updates:
        quotient = averaged(update, lambda tensor: match(tensor, _DEBIASED) is not None)
        if quotient is None and update.op in ("Assign", "AssignVariableOp"):
            quotient = update.inputs[1]
        if quotient is not None and (parts := match(quotient, _DEBIASED)):
            biased = variable_behind(
                skip(parts["biased"], op_kinds.CARRIERS | op_kinds.ASSIGNMENTS)
            )
            if biased is not None:
                found[biased] = skip(update.inputs[0], op_kinds.IDENTITIES | op_kinds.SWITCHES)
    return found


def _beside(graph: Graph, node: Node) -> list[Tensor]:
    """Returns moving statistics that no op updates: unused inputs, or the offset's siblings."""
    if all(variable_behind(tensor) for tensor in node.inputs[3:5]):
        return list(node.inputs[3:5])
    for parameter in node.inputs[1:3]:
        scope = variable.name.rpartition("/")[0] if (variable := variable_behind(parameter)) else ""
        for siblings in _SIBLINGS if scope else ():
            if all(f"{scope}/{name}" in graph for name in siblings):
                return [graph[f"{scope}/{name}"].out() for name in siblings]
    return []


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


def _shaped_like(graph: Graph, moving: Tensor, statistic: Tensor) -> Tensor:
    name, variable = statistic.node.name, _variable(moving).out()
    if variable.dtype != statistic.dtype:
        moving = graph.add(
            "Cast", f"{name}/cast", [moving], SrcT=variable.dtype, DstT=statistic.dtype
        )
    shape = recorded_shape(statistic)
    if shape is None or min(shape, default=0) < 0:
        shape = _kept_dimensions(statistic, recorded_shape(variable) or [])
    if shape is None or shape == recorded_shape(variable):
        return moving
    target = graph.constant(f"{name}/shape", shape, np.int32, beside=moving)
    return graph.add("Reshape", f"{name}/moving", [moving, target], T=statistic.dtype)


def _kept_dimensions(statistic: Tensor, sizes: list[int]) -> list[int] | None:
    reduction = skip(statistic)
    if not reduces_batch(reduction.node) or not reduction.node.attr("keep_dims"):
        return None
    axes = evaluate(reduction.inputs[1])
    if axes is None or len(sizes) > axes.size:
        return None
    return list(np.expand_dims(np.empty(sizes, bool), tuple(axes.flat)).shape)
