"""Turns each variable that inference needs into a constant with its saved value."""

import numpy as np

from tfzoo.graph import DType, Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import variable_behind
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Doubt
from tfzoo.sources.checkpoint.weights import Entry
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing

_FINITE_CHUNK = 2**22


@Pass.define("variables", Phase.FREEZING, exact=False)
def freeze(draft: Draft, report: Report) -> None:
    graph, saved = draft.graph, draft.variables
    path = draft.path(controls=True)
    needed = [node for node in path if node.op in op_kinds.VARIABLES]
    _require_saved(draft, needed)
    _report_choice(draft, report, needed)
    values = {node: _checked_value(draft, node) for node in needed}
    # From the last to the first, while each can still be traced to its variable.
    for node in reversed(path):
        _read_by_value(graph, node)
    for node, value in values.items():
        graph.become_constant(node, value)
        graph.connect(node, controls=[])
    graph.prune(draft.outputs)
    counters = [node for node in needed if not node.out().dtype.is_float and not node.value.ndim]
    report.fixed(
        counters, "read as values, and held at their saved ones", name="counters", exact=True
    )
    renamed = [node for node in needed if saved.plain(node).key != node.name]
    report.fixed(
        renamed, "saved under another name, or in parts", name="renamed_variables", exact=True
    )


def _require_saved(draft: Draft, needed: list[Node]) -> None:
    variables = draft.variables
    if needed and variables.weights is None:
        raise TfzooError(
            f"{draft.source.graph} has variables, but no weights were found beside it. Give the "
            "checkpoint as checkpoint=PREFIX, and this file as model.graph."
        )
    missing = [node for node in needed if variables.saved(node).key not in variables.entries]
    if not missing:
        return
    keys = [variables.saved(node).key for node in missing]
    cure = "Check that the graph and the weights belong together, or add a model.scope_map rule."
    if rule := _scope_rule(dict(zip(keys, missing, strict=True)), variables.entries):
        cure = (
            "This rule finds them: "
            f"""'model.scope_map=[{{graph: "^{rule[0]}", checkpoint: "{rule[1]}"}}]'"""
        )
    raise TfzooError(
        f"The checkpoint lacks {len(keys)} of the {len(needed)} variables that inference needs: "
        f"{listing(keys, 3)}.{did_you_mean(keys[0], variables.entries)} {cure}"
    )


def _scope_rule(missing: dict[str, Node], saved: dict[str, Entry]) -> tuple[str, str] | None:
    """Returns the shortest change of leading scope under which every missing variable is saved."""

    def finds(old: str, new: str, name: str) -> bool:
        entry = saved.get(new + name.removeprefix(old)) if name.startswith(old) else None
        return entry is not None and missing[name].attr("shape") in (None, entry.shape)

    parts = next(iter(missing)).split("/")
    for depth in range(len(parts)):
        old, tail = "".join(f"{part}/" for part in parts[:depth]), "/".join(parts[depth:])
        for key in sorted(saved, key=len):
            if key == tail or key.endswith(f"/{tail}"):
                new = key.removesuffix(tail)
                if all(finds(old, new, name) for name in missing):
                    return old, new
    return None


def _report_choice(draft: Draft, report: Report, needed: list[Node]) -> None:
    variables, wanted = draft.variables, draft.variables.choice
    swapped = [node for node in needed if variables.saved(node) != variables.plain(node)]
    if wanted not in ("auto", "raw") and not swapped:
        raise TfzooError(
            f"model.weights is {wanted!r}, but the checkpoint has no such copy of any weight. "
            "Set model.weights=raw."
        )
    report.fixed(swapped, "loaded in place of the raw weights", name=f"{wanted}_weights")
    for doubt in doubt_averages(draft):
        report.ask(doubt)


def doubt_averages(draft: Draft) -> list[Doubt]:
    """Returns the question which weights are meant, where the checkpoint has their averages too."""
    needed = (node for node in draft.path(controls=True) if node.op in op_kinds.VARIABLES)
    if draft.variables.choice != "auto" or not any(map(draft.variables.ema_key, needed)):
        return []
    text = "The checkpoint holds both the weights and their moving averages."
    meanings = {"raw": "the weights", "ema": "their moving averages"}
    return [Doubt.between("weights", text, answers.choosing("model.weights", meanings))]


def _checked_value(draft: Draft, node: Node) -> np.ndarray:
    key, value = draft.variables.saved(node).key, draft.variables.read(node)
    assert value is not None
    shape, dtype = node.attr("shape"), node.out().dtype
    if shape is not None and (
        len(shape) != value.ndim
        or any(a not in (-1, b) for a, b in zip(shape, value.shape, strict=True))
    ):
        fitting = [name for name, entry in draft.variables.entries.items() if entry.shape == shape]
        raise TfzooError(
            f"The variable {node.name} has the shape {shape}, but {key} in the checkpoint has "
            f"{list(value.shape)}.{did_you_mean(key, fitting)} Check that the graph and the "
            "weights belong together, and model.scope_map."
        )
    stored = DType.of(value.dtype)
    if stored.is_float != dtype.is_float or (stored == "string") != (dtype == "string"):
        raise TfzooError(
            f"The variable {node.name} is {dtype}, but {key} in the checkpoint is {stored}. "
            "Check that the graph and the weights belong together."
        )
    flat = value.reshape(-1)
    chunks = (flat[i : i + _FINITE_CHUNK] for i in range(0, flat.size, _FINITE_CHUNK))
    if stored.is_float and not all(np.isfinite(chunk).all() for chunk in chunks):
        raise TfzooError(
            f"{key} holds NaN or infinite values: training had diverged. Use an earlier checkpoint."
        )
    # float16 is widened next anyway, and a float32 master copy keeps its digits so.
    return value.astype(np.float32 if dtype == "float16" else dtype.numpy, copy=False)


def _read_by_value(graph: Graph, node: Node) -> None:
    """Makes an op that takes a variable's reference or handle take its value instead."""
    if node.op.startswith("Ref") and node.op.removeprefix("Ref") in op_kinds.CONTROL_FLOW | {
        "Identity"
    }:
        node.op = node.op.removeprefix("Ref")
    if node.op == "ReadVariableOp" and node.inputs[0].dtype == node.attr("dtype"):
        # It reads what was just assigned, which is a plain tensor by now.
        graph.become(node, "Identity", node.inputs, T=node.attr("dtype"))
    variable = variable_behind(node.inputs[0]) if node.inputs else None
    if variable is None:
        return
    dtype = variable.out().dtype
    if node.op == "ReadVariableOp":
        graph.become(node, "Identity", node.inputs, T=dtype)
    elif node.op == "VariableShape":
        graph.become(node, "Shape", node.inputs, T=dtype, out_type=node.out().dtype)
    elif node.op in ("ResourceGather", "ResourceGatherNd"):
        attrs = {"Tparams": dtype, "Tindices": node.attr("Tindices")}
        if node.op == "ResourceGatherNd":
            graph.become(node, "GatherNd", node.inputs, **attrs)
            return
        batch = node.attr("batch_dims", 0)
        axis: Tensor = graph.constant(f"{node.name}/axis", batch, np.int32, beside=node.inputs[1])
        graph.become(
            node, "GatherV2", [*node.inputs, axis], Taxis=np.int32, batch_dims=batch, **attrs
        )
    elif node.op in op_kinds.CARRIERS and node.attr("T") is not None:
        node.set(T=dtype)
