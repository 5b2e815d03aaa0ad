"""Finds the variable that stands for each batch statistic at inference.

A training graph ties the two together in one place only: the assignment that puts a batch
statistic into a variable. Following those finds every form, fused or decomposed.
"""

import math
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import Op, match, skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import history
from tfzoo.graph.statistics import Summaries, in_training_mode, is_variance, reduces_batch
from tfzoo.graph.updates import Blend, averaged, blend_of, recorded_by
from tfzoo.passes.draft import Draft

PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES
_SIBLINGS = (("moving_mean", "moving_variance"), ("mean/EMA", "variance/EMA"))
_DEBIASED = Op(op_kinds.DIVISIONS, "biased", Op("Sub", "one", Op("Pow")))
_NEGLIGIBLE_BIAS = 1e-3
_MOST_CORRECTION = 2.1  # n / (n - 1), by which an update may turn a variance into a sample's


class Moving(NamedTuple):
    """Inference takes this variable's value times the `gain` for a statistic."""

    tensor: Tensor
    gain: float = 1.0

    @property
    def variable(self) -> Node:
        return variable_behind(self.tensor) or self.tensor.node


@dataclass
class Tracking:
    """The statistics that variables track, and a sentence on each that may be misread."""

    moving: dict[Tensor, Moving] = field(default_factory=dict)
    guesses: list[str] = field(default_factory=list)
    per_sample: list[Tensor] = field(default_factory=list)  # tracked, but left as they are
    data: dict[Tensor, set[Tensor]] = field(default_factory=dict)  # what each is a statistic of


def find(draft: Draft, path: list[Node]) -> Tracking:
    graph, members = draft.graph, set(path)
    summaries = Summaries(path, draft.outputs)
    updates = [node for node in graph.of_op(op_kinds.ASSIGNMENTS) if node not in members]
    unbiased = _unbiased(updates)
    recordings = [
        (update, statistic, blend_of(update, statistic, draft.interpreter()))
        for update, statistic in _normalising(summaries, updates).items()
    ]
    counters = _counters(draft, updates) if recordings else {}
    found = Tracking()
    # An average goes before a copy of the last batch's statistic.
    for update, statistic, blend in sorted(recordings, key=lambda each: each[2].old == 0):
        # An Enter stays, as the batch norm may be inside that loop.
        tensor = skip(update.inputs[0], op_kinds.IDENTITIES | op_kinds.SWITCHES)
        moving = Moving(unbiased.get(tensor.node, tensor))
        if not _has_channels_of(moving.variable, statistic):
            continue  # it is a figure for a chart
        if statistic in found.moving:
            if blend.old:
                found.guesses += _rivalry(draft, found.moving[statistic], moving)
        elif moving.tensor != tensor:  # the graph itself has debiased it
            found.moving[statistic] = moving
        elif _is_of_batches(draft, summaries, statistic, found.guesses):
            gain = _gain(draft, moving, statistic, blend, counters, found.guesses)
            if gain is not None:
                moving = moving if blend.old else _average_of_copy(draft, moving)
                found.moving[statistic] = moving._replace(gain=gain)
        else:
            found.per_sample.append(statistic)
    for node in path:
        if in_training_mode(node) and node.out(1) not in found.moving:
            beside = map(Moving, _beside(graph, node))
            found.moving.update(zip((node.out(1), node.out(2)), beside, strict=False))
    found.data = {statistic: summaries.data_behind(statistic) for statistic in found.moving}
    found.guesses += _unexplained(summaries, updates, members, found)
    return found


def _normalising(summaries: Summaries, updates: list[Node]) -> dict[Node, Tensor]:
    """Returns the statistic that each update records, of those that serve a normalisation.

    A mean belongs with the variance of the same data, however it is then taken from that data.
    """
    recorded = {
        update: statistic
        for update in updates
        if (statistic := recorded_by(update, lambda tensor: tensor.node in summaries.signal))
        and statistic in summaries
    }
    proven = set(filter(summaries.normalises, recorded.values()))
    normalised = {data for statistic in proven for data in summaries.data_behind(statistic)}
    return {
        update: statistic
        for update, statistic in recorded.items()
        if statistic in proven
        or (is_plain_mean(statistic) and normalised & summaries.data_behind(statistic))
    }


def _average_of_copy(draft: Draft, copy: Moving) -> Moving:
    """Returns the moving average of a variable that holds only the last batch's statistic."""
    shadow = draft.variables.shadows.get(copy.tensor.node)
    return Moving(shadow.out()) if shadow else copy


def _unexplained(
    summaries: Summaries, updates: list[Node], members: set[Node], found: Tracking
) -> list[str]:
    """Returns a sentence on each tensor of the model that is tracked, yet stays.

    A plain mean is left out, as a chart often wants that, unless it lies beside a moving statistic.
    """
    sentences = []
    scopes = {_scope(moving.variable) for moving in found.moving.values()} - {""}
    for update in updates:
        tracked = averaged(update, lambda tensor: tensor.node in summaries.signal)
        variable = variable_behind(update.inputs[0])
        if not tracked or not variable or variable in members or tracked in found.moving:
            continue
        is_figure = math.prod(recorded_shape(variable.out()) or ()) == 1
        is_for_a_chart = is_figure or (is_plain_mean(tracked) and _scope(variable) not in scopes)
        if not (is_for_a_chart or summaries.normalises(tracked)):
            sentences.append(
                f"{variable.name} tracks {tracked}, and may stand for it at inference, in a way "
                "that cannot be switched."
            )
    return sentences


def is_plain_mean(statistic: Tensor) -> bool:
    source = skip(statistic, PASSING).node
    return source.op == "Mean" and not is_variance(source)


def _scope(node: Node) -> str:
    return node.name.rpartition("/")[0]


def _has_channels_of(variable: Node, statistic: Tensor) -> bool:
    """Returns whether the variable has a value for each of the statistic's channels."""
    sizes, held = recorded_shape(statistic), recorded_shape(variable.out())
    if sizes is None or held is None:
        return True
    if min(sizes, default=0) < 0:
        return math.prod(held) > 1
    return math.prod(held) in (math.prod(sizes), *(size for size in sizes if size > 1))


def _rivalry(draft: Draft, first: Moving, second: Moving) -> list[str]:
    values = [draft.variables.read(each.variable) for each in (first, second)]
    if values[0] is None or values[1] is None or np.array_equal(values[0], values[1]):
        return []
    names = first.variable.name, second.variable.name
    return [f"Both {names[0]} and {names[1]} track one statistic, and either may stand for it."]


def _is_of_batches(
    draft: Draft, summaries: Summaries, statistic: Tensor, guesses: list[str]
) -> bool:
    """Returns whether the statistic is taken over samples, which a reshape may have regrouped."""
    reductions = summaries.reductions_behind(statistic)
    if not reductions or any(map(reduces_batch, reductions)) or draft.batch_norm == "moving":
        return True
    regrouped = all(t.op in ("Reshape", "Transpose") for t in summaries.data_behind(statistic))
    guesses.append(
        f"{statistic} is tracked, but is not taken over the first axis. It looks like "
        + ("a regrouped batch's." if regrouped else "one sample's.")
    )
    return regrouped


def _counters(draft: Draft, updates: list[Node]) -> dict[Node, Blend]:
    """Returns the scalars that decay and grow by a number, and so sum an average's weights."""
    counters = {}
    for update in updates:
        variable = variable_behind(update.inputs[0])
        if variable is None or math.prod(recorded_shape(variable.out()) or ()) != 1:
            continue
        ops = {node.op for node in history(update.inputs[1])}
        if ops.isdisjoint(op_kinds.LAYERS | op_kinds.RESTORES | {"Mean", "Sum"}):
            blend = blend_of(update, None, draft.interpreter())
            if blend.old and blend.added and draft.variables.read(variable) is not None:
                counters[variable] = blend
    return counters


def _gain(
    draft: Draft,
    moving: Moving,
    statistic: Tensor,
    blend: Blend,
    counters: dict[Node, Blend],
    guesses: list[str],
) -> float | None:
    """Returns the factor that makes a mean of the variable, or None if nothing tells it."""
    name = moving.variable.name
    alike = [node for node, counts in counters.items() if math.isclose(counts.old, blend.old)]
    is_mean = math.isclose(blend.old + blend.new, 1, abs_tol=1e-6) and blend.old != 1
    if is_mean:  # only a counter of the very same weights debiases it
        alike = [
            node for node in alike if math.isclose(counters[node].added, blend.new, abs_tol=1e-6)
        ]
    if is_mean and blend.is_exact and not alike:
        guesses += _bias_left(draft, moving.variable, blend, counters)
    if alike and skip(statistic, PASSING).op != "Sum":
        count = _nearest_count(draft, name, alike, guesses)
        return 1 / count if count else None
    if blend.old == 1 and blend.is_exact:
        return None
    if not blend.is_exact or 1 / _MOST_CORRECTION < blend.new / (1 - blend.old) < _MOST_CORRECTION:
        return 1.0
    gain = (1 - blend.old) / blend.new
    guesses.append(
        f"{name} is a decaying sum with no counter. It is a mean if multiplied by {gain:.3g}."
    )
    return gain


def _bias_left(draft: Draft, average: Node, blend: Blend, counters: dict[Node, Blend]) -> list[str]:
    """Returns a sentence if a count of steps beside a young average may be there to debias it."""
    for counter, counts in counters.items():
        is_beside = _scope(counter) == _scope(average)
        counts_steps = (counts.old, counts.added) == (1, 1) and counter.out().dtype.is_float
        if is_beside and counts_steps:
            steps = np.asarray(draft.variables.read(counter)).item()
            if steps > 0 and blend.old**steps > _NEGLIGIBLE_BIAS:
                return [f"{counter.name} may be there to debias {average.name}."]
    return []


def _nearest_count(draft: Draft, name: str, counters: list[Node], guesses: list[str]) -> float:
    """Returns the value of the counter in the nearest scope."""

    def closeness(counter: Node) -> tuple[int, bool]:
        scopes = zip(name.split("/")[:-1], counter.name.split("/"), strict=False)
        shared = takewhile(lambda pair: pair[0] == pair[1], scopes)
        return len(list(shared)), counter.out().dtype.is_float

    best = max(map(closeness, counters))
    nearest = [counter for counter in counters if closeness(counter) == best]
    values = [np.asarray(draft.variables.read(counter)).item() for counter in nearest]
    if len(set(values)) > 1 or best == (0, False):
        guesses.append(f"{name} is a sum, and {nearest[0].name} is its likeliest count.")
    return float(values[0])


def _unbiased(updates: list[Node]) -> dict[Node, Tensor]:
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
    """Returns moving statistics that no op updates: unused inputs, or its parameters'."""
    if all(variable_behind(tensor) for tensor in node.inputs[3:5]):
        return list(node.inputs[3:5])
    parameters = filter(None, map(variable_behind, node.inputs[1:3]))
    candidates = (siblings(graph, each) or _of_other_tower(graph, each) for each in parameters)
    return next(filter(None, candidates), [])


def siblings(graph: Graph, variable: Node) -> list[Tensor]:
    """Returns the moving mean and variance that a library's layer keeps in the variable's scope."""
    scope = _scope(variable)
    for names in _SIBLINGS if scope else ():
        if all(f"{scope}/{name}" in graph for name in names):
            return [graph[f"{scope}/{name}"].out() for name in names]
    return []


def _of_other_tower(graph: Graph, parameter: Node) -> list[Tensor]:
    """Returns the variables that another batch norm with this scale or offset updates."""
    reads = graph.descendants([parameter], through=lambda node: node.op in op_kinds.CARRIERS)
    twins = {reader for read in reads for reader in read.readers if in_training_mode(reader)}
    by_port: dict[int, set[Tensor]] = {1: set(), 2: set()}
    for update in graph.of_op(op_kinds.ASSIGNMENTS) if len(twins) > 1 else ():
        statistic = averaged(update, lambda tensor: tensor.node in twins and tensor.port in by_port)
        if statistic and (variable := variable_behind(update.inputs[0])):
            by_port[statistic.port].add(variable.out())
    means, variances = by_port.values()
    return [*means, *variances] if len(means) == len(variances) == 1 else []
