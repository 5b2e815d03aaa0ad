"""All that `tfzoo inspect` tells of a checkpoint."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import yaml

from tfzoo.analysis import drawing, input_statistics, parameters, roles
from tfzoo.analysis.choice import UNCLEAR, Choice, choose, with_choice
from tfzoo.analysis.families import fitting_family
from tfzoo.analysis.flow import union
from tfzoo.analysis.survey import Survey
from tfzoo.config.model import ModelConfig
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.shapes import fed_shape, recorded_shape
from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft, reads_data
from tfzoo.passes.reading.unsupported_ops import is_unknown
from tfzoo.passes.reading.variables import doubt_averages
from tfzoo.passes.training import training_flags
from tfzoo.pipeline.phases import run_phase
from tfzoo.pipeline.stages.restore import restore
from tfzoo.records.inspection import (
    FlagValue,
    ForeseenFix,
    FoundNetwork,
    Inspection,
    ListedTensor,
    RankedInput,
    RankedOutput,
    SavedTensor,
    UnknownOp,
)
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.checkpoint.weights import ROLES, WEIGHTS, Entry
from tfzoo.sources.reading import entries_without_graph, missing_graph
from tfzoo_runtime.errors import TfzooError

_MOST_CANDIDATES = 20


def inspect(source: Source, network: str | None = None) -> Inspection:
    """Returns what a checkpoint holds, and what a run would make of it or of that network."""
    found = Inspection(str(source.graph) if source.graph else None, source.weights)
    found.doubts = list(source.doubts)
    if source.graph is None:
        entries = entries_without_graph(source.weights or "")
        _count_values(found, entries, parameters.roles(entries))
        found.notes.append(f"There is no graph. {missing_graph(source)}")
        found.family = fitting_family(entries)
        return found

    conversion = restore(source, ModelConfig())
    draft = conversion.draft
    _count_values(found, *_saved_tensors(draft))
    found.tensorflow_version = draft.meta_graph.meta_info_def.tensorflow_version or None
    found.graph_version, found.nodes = draft.graph.producer, len(draft.graph)
    found.family = fitting_family(draft.graph.nodes)
    survey = Survey(draft)
    choice = choose(survey, network)
    found.outputs, found.networks = _outputs(survey, choice), _networks(survey, choice)
    found.outputs_are_clear = bool(choice.results) and not choice.doubts
    if not choice.results:
        found.notes.append(UNCLEAR)
    conversion.draft = with_choice(draft, choice)
    try:
        _describe_inference(found, conversion.draft, survey)
        # For a family's training graph, its own outputs and constants decide the fixes.
        if not (found.family and survey.flow.trained):
            found.doubts += choice.doubts
            _foresee_fixes(found, conversion)
    except TfzooError as error:
        found.notes.append(f"A conversion would stop: {error}")
    try:
        statistics = input_statistics.foresee(conversion.draft)
    except TfzooError as error:
        statistics = {}
        if not any(str(error) in note for note in found.notes):
            found.notes.append(f"The inputs' statistics cannot be read: {error}")
    found.inputs = [replace(port, trained_on=statistics.get(port.tensor)) for port in found.inputs]
    return found


def find_tensors(source: Source, pattern: str, network: str | None = None) -> list[ListedTensor]:
    """Returns the tensors that fit the pattern, the model's first."""
    graph, role_of, _ = _with_roles(source, network)
    return roles.list_tensors(graph, role_of, pattern)


def draw_graph(source: Source, found: Inspection, network: str | None = None) -> str:
    """Returns a web page that draws the graph, beside what its inspection found."""
    return drawing.draw(*_with_roles(source, network), found)


def _with_roles(source: Source, network: str | None) -> tuple[Graph, dict[Node, str], list[Tensor]]:
    draft = restore(source, ModelConfig()).draft
    survey = Survey(draft)
    outputs = choose(survey, network).outputs
    return draft.graph, roles.roles(survey, outputs), outputs


def _saved_tensors(draft: Draft) -> tuple[Mapping[str, Entry], dict[str, str]]:
    """Returns the checkpoint's tensors, or without one the graph's, and the role of each."""
    variables = draft.graph.of_op(op_kinds.VARIABLES)
    entries = draft.variables.entries or {
        node.name: Entry(node.out().dtype, recorded_shape(node.out()) or [])
        for node in variables or parameters.constant_weights(draft.graph)
    }
    if not variables:
        return entries, dict.fromkeys(entries, WEIGHTS)
    return entries, parameters.roles(entries, draft)


def _count_values(found: Inspection, entries: Mapping[str, Entry], role_of: dict[str, str]) -> None:
    found.values = dict.fromkeys(ROLES, 0)
    for name, entry in sorted(entries.items()):
        scope = name.partition("/")[0] if "/" in name else ""
        in_scope = found.scopes.setdefault(scope, dict.fromkeys(ROLES, 0))
        for counts in (found.values, in_scope):
            counts[role_of[name]] += math.prod(entry.shape)
        found.variables.append(SavedTensor(name, entry.shape, str(entry.dtype), role_of[name]))
    found.parameters = found.values[WEIGHTS]


def _outputs(survey: Survey, choice: Choice) -> list[RankedOutput]:
    ranked = list(dict.fromkeys([*choice.results, *survey.candidates()]))
    return [
        RankedOutput(
            tensor=str(tensor),
            shape=recorded_shape(tensor),
            dtype=str(tensor.dtype),
            reason=survey.why(tensor),
            chosen=tensor in choice.results,
        )
        for tensor in ranked[: max(_MOST_CANDIDATES, len(choice.results))]
    ]


def _networks(survey: Survey, choice: Choice) -> list[FoundNetwork]:
    flow = survey.flow
    found = []
    for network in survey.networks:
        sources = flow.sources_of(union(map(flow.data, network.outputs)))
        arrays = [source for source in sources if recorded_shape(source)] or sources
        found.append(
            FoundNetwork(
                name=network.name,
                inputs=[str(tensor) for tensor in network.cuts or arrays],
                outputs=[str(tensor) for tensor in network.outputs],
                reason=network.why or survey.why(network.outputs[0]),
                chosen=network in choice.networks,
            )
        )
    return found


def _describe_inference(found: Inspection, draft: Draft, survey: Survey) -> None:
    cuts = {draft.graph.tensor(port.tensor).node for port in draft.wanted_inputs}
    needed = set(
        draft.graph.ancestors(
            draft.outputs, controls=False, stop=lambda node: node in cuts or reads_data(node)
        )
    )
    needed_ops = {node.op for node in needed}
    unknown = Counter(node.op for node in draft.graph if is_unknown(draft.graph, node.op))
    found.unknown_ops = [UnknownOp(op, n, op in needed_ops) for op, n in sorted(unknown.items())]
    found.inputs = _inputs(draft, survey, needed, set())  # stands if the search for flags fails
    flags = training_flags.find(draft, draft.outputs)
    found.flags = [
        FlagValue(str(flag.node.out()), flag.role, training_flags.value_for_inference(draft, flag))
        for flag in flags
    ]
    found.inputs = _inputs(draft, survey, needed, {flag.node for flag in flags})
    found.model_file = _model_file(draft, found)


def _foresee_fixes(found: Inspection, conversion: Conversion) -> None:
    try:
        run_phase(conversion, Phase.INFERENCE)
    finally:
        found.fixes = [
            ForeseenFix(fix.name, len(fix.nodes), fix.changes_numbers, fix.detail)
            for fix in conversion.journal.fixes
        ]
    # The choices are shown already, as the inputs and the flags.
    found.notes += [note.text for note in conversion.journal.notes if not note.is_choice]
    found.doubts += [*conversion.journal.doubts, *doubt_averages(conversion.draft)]


def _inputs(draft: Draft, survey: Survey, needed: set[Node], flags: set[Node]) -> list[RankedInput]:
    flow = survey.flow
    cuts = {draft.graph.tensor(port.tensor): port.shape for port in draft.wanted_inputs}
    computed = needed - {tensor.node for tensor in cuts}
    read = {tensor for node in computed if not reads_data(node) for tensor in node.inputs}
    best = draft.outputs[0] if draft.outputs else None
    reaching = [flow.data(node.out()) for node in flow.layer_nodes]
    ranked = []
    for tensor in dict.fromkeys([*cuts, *flow.sources]):
        if tensor.node in flags:
            continue
        layers = sum(bool(bits & flow.data(tensor)) for bits in reaching)
        if tensor in read:
            main = best is not None and flow.data(best) & flow.data(tensor)
            reach = f"; it reaches {layers} of the layers" if layers else ""
            rank, reason = (3 if main else 2), f"the outputs need it{reach}"
        elif layers and not flow.data(tensor) & survey.split.labels:
            rank, reason = 1, "feeds layers that the best outputs do not use"
        elif not survey.split.loss.isdisjoint(draft.graph.consumers(tensor)):
            rank, reason = 0, "only the loss or an update reads it"
        else:
            rank, reason = -1, "reaches no layer"
        shape = cuts.get(tensor) or fed_shape(tensor)
        described = RankedInput(str(tensor), shape, str(tensor.dtype), reason, needed=rank > 1)
        ranked.append(((-rank, -layers, -len(shape or ())), described))
    return [described for _, described in sorted(ranked, key=lambda pair: pair[0])]


def _model_file(draft: Draft, found: Inspection) -> str:
    model: dict[str, object] = {"source": {"url": found.weights or found.graph}}
    if found.family:
        model = {"defaults": [found.family, "_self_"], **model}
    else:
        model["inputs"] = [
            {"tensor": port.tensor, "shape": port.shape} if port.shape else {"tensor": port.tensor}
            for port in found.inputs
            if port.needed
        ]
        model["outputs"] = [str(output) for output in draft.outputs]
        if found.flags:
            model["constants"] = [{"tensor": f.tensor, "value": f.value} for f in found.flags]
    return yaml.safe_dump(model, sort_keys=False, default_flow_style=None, allow_unicode=True)
