"""All that `tfzoo inspect` tells of a checkpoint, as plain data."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import yaml

from tfzoo.analysis import parameters
from tfzoo.analysis.choice import Choice, choose
from tfzoo.analysis.families import fitting_family
from tfzoo.config.model import ModelConfig
from tfzoo.errors import TfzooError
from tfzoo.graph import Node, op_kinds
from tfzoo.passes import order, training_flags
from tfzoo.passes.inputs import declared_shape
from tfzoo.passes.unsupported_ops import is_unknown
from tfzoo.passes.work import Work, reads_data
from tfzoo.pipeline.stages.restore import restore
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.checkpoint.weights import Entry, open_weights

_MOST_CANDIDATES = 20


def inspect(source: Source) -> dict[str, Any]:
    report: dict[str, Any] = {
        "graph": source.graph and str(source.graph),
        "weights": source.weights,
        "tensorflow_version": None,
        "graph_version": None,
        "nodes": 0,
        **{key: [] for key in ("inputs", "outputs", "flags", "unknown_ops", "fixes", "notes")},
        "outputs_are_clear": False,
        "model_file": None,
    }
    if source.graph is None:
        entries = open_weights(source.weights or "", has_graph=False).entries
        report["notes"].append(
            "There is no graph. To convert these weights, name one in model.graph."
        )
        return report | _variables(entries, None) | {"family": fitting_family(entries)}

    work = restore(source, ModelConfig())
    graph = work.graph
    stored = graph.of_op(op_kinds.VARIABLES) or parameters.constant_weights(graph)
    entries = work.variables.entries or {
        node.name: Entry(node.out().dtype, node.out().shape or []) for node in stored
    }
    report |= _variables(entries, work)
    choice = choose(work)
    report |= {
        "tensorflow_version": work.meta.meta_info_def.tensorflow_version or None,
        "graph_version": graph.producer,
        "nodes": len(graph),
        "family": fitting_family(graph.nodes),
        "outputs": _outputs(choice),
        "outputs_are_clear": not choice.doubt,
    }
    if choice.doubt:
        report["notes"].append(f"The outputs are not clear: {choice.doubt}.")
    work.outputs = choice.outputs or [candidate.tensor for candidate in choice.candidates[:1]]
    try:
        _describe_inference(work, choice, report)
    except TfzooError as error:
        report["notes"].append(f"A conversion would stop: {error}")
    return report


def _variables(entries: Mapping[str, Entry], work: Work | None) -> dict[str, Any]:
    frozen = work is not None and not work.graph.of_op(op_kinds.VARIABLES)
    roles = (
        dict.fromkeys(entries, parameters.WEIGHTS) if frozen else parameters.roles(entries, work)
    )
    totals = dict.fromkeys(parameters.ROLES, 0)
    scopes: dict[str, dict[str, int]] = {}
    for name, entry in sorted(entries.items()):
        scope = name.partition("/")[0] if "/" in name else ""
        for counts in (totals, scopes.setdefault(scope, dict.fromkeys(parameters.ROLES, 0))):
            counts[roles[name]] += math.prod(entry.shape)
    return {
        "parameters": totals[parameters.WEIGHTS],
        "values": totals,
        "scopes": scopes,
        "variables": [
            {"name": name, "shape": entry.shape, "dtype": entry.dtype, "role": roles[name]}
            for name, entry in sorted(entries.items())
        ],
    }


def _outputs(choice: Choice) -> list[dict[str, Any]]:
    return [
        {
            "tensor": str(candidate.tensor),
            "shape": candidate.tensor.shape,
            "dtype": candidate.tensor.dtype,
            "reason": candidate.why,
            "chosen": candidate in choice.chosen,
        }
        for candidate in choice.candidates[:_MOST_CANDIDATES]
    ]


def _describe_inference(work: Work, choice: Choice, report: dict[str, Any]) -> None:
    needed = set(work.path())
    unknown = [node for node in work.graph if is_unknown(work.graph, node.op)]
    report["unknown_ops"] = [
        {"op": op, "count": count, "needed": any(n.op == op and n in needed for n in unknown)}
        for op, count in sorted(Counter(node.op for node in unknown).items())
    ]
    report["inputs"] = _inputs(work, choice, needed, set())
    flags = training_flags.find(work, work.outputs)
    report["flags"] = [
        {
            "tensor": str(flag.node.out()),
            "role": flag.role,
            "value": training_flags.value_for_inference(work, flag),
        }
        for flag in flags
    ]
    report["inputs"] = _inputs(work, choice, needed, {flag.node for flag in flags})
    report["model_file"] = _model_file(work, report)
    if report["family"] and choice.flow.trained:
        return  # the family's own outputs and constants decide the fixes
    work.config = replace(work.config, outputs=[str(output) for output in work.outputs])
    try:
        order.run(order.FOR_INFERENCE, work)
    finally:
        report["fixes"] = [asdict(fix) | {"nodes": len(fix.nodes)} for fix in work.fixes]
    report["notes"] += [note for note in work.notes if not note.startswith(("Chose", "Pinned"))]
    if any(work.variables.ema_key(node) for node in work.path() if node.op in op_kinds.VARIABLES):
        report["notes"].append("There are moving averages of the weights: model.weights=ema.")


def _inputs(
    work: Work, choice: Choice, needed: set[Node], flags: set[Node]
) -> list[dict[str, Any]]:
    flow = choice.flow
    read = {tensor for node in needed if not reads_data(node) for tensor in node.inputs}
    best = work.outputs[0] if work.outputs else None
    ranked = []
    for tensor in flow.sources:
        layers = sum(bool(flow.data(node.out()) & flow.data(tensor)) for node in flow.layer_nodes)
        if tensor.node in flags:
            continue
        if tensor in read:
            main = best is not None and flow.data(best) & flow.data(tensor)
            rank, reason = (3 if main else 2), f"the outputs need it; it reaches {layers} layers"
        elif layers:
            rank, reason = 1, "feeds layers that the best outputs do not use"
        elif any(reader in flow.loss for reader in work.graph.consumers(tensor)):
            rank, reason = 0, "only the loss or an update reads it"
        else:
            rank, reason = -1, "reaches no layer"
        shape = declared_shape(tensor)
        described = {"tensor": str(tensor), "shape": shape, "dtype": tensor.dtype, "reason": reason}
        ranked.append(((-rank, -layers, -len(shape or ())), described | {"needed": rank > 1}))
    return [described for _, described in sorted(ranked, key=lambda pair: pair[0])]


def _model_file(work: Work, report: dict[str, Any]) -> str:
    model: dict[str, Any] = {"source": {"url": work.source.weights or str(work.source.graph)}}
    if report["family"]:
        model = {"defaults": [report["family"], "_self_"], **model}
    else:
        model["inputs"] = [
            {"tensor": port["tensor"]} | ({"shape": port["shape"]} if port["shape"] else {})
            for port in report["inputs"]
            if port["needed"]
        ]
        model["outputs"] = [str(output) for output in work.outputs]
        if report["flags"]:
            model["constants"] = [
                {"tensor": flag["tensor"], "value": flag["value"]} for flag in report["flags"]
            ]
    return yaml.safe_dump(model, sort_keys=False, default_flow_style=None, allow_unicode=True)
