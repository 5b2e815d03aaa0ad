"""Makes a TensorFlow 2 SavedModel look like TensorFlow 1's: one signature, and named variables."""

import copy
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.sources.checkpoint.files import damaged
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.checkpoint.prefixes import folder_of
from tfzoo.sources.checkpoint.tensors import to_proto
from tfzoo.sources.checkpoint.weights import COUNTERS, OBJECT_GRAPH_KEY, SHADOWS, WEIGHTS, Weights
from tfzoo.sources.tensorflow2 import object_graph
from tfzoo.sources.tensorflow2.contents import Contents, NamedWeights, list_trainable
from tfzoo.sources.tensorflow2.naming import SERVING, Namer
from tfzoo.sources.tensorflow2.ordering import keys_in_order
from tfzoo.sources.tensorflow2.restoring import Restorer
from tfzoo.sources.tensorflow2.unsigned import sign_functions
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing
from tfzoo_runtime.ports import split_name

_LIKELY_SIGNATURES = (SERVING, "default", "serve", "predict", "infer", "__call__")
_INITIALISER = "__saved_model_init_op"
_UPDATES = re.compile(r"Assign\w*VariableOp|Resource(Sparse)?Apply")
_DESCENDS = re.compile(r"Grad|Apply|AssignSub")  # a recurrent layer's state is only assigned
_STORES = re.compile(r"\b(Save|Restore)")


def flattened(source: Source, meta: Any, weights: Weights | None, config: ModelConfig) -> Contents:
    """Returns the chosen signature's graph, whose tensors are named after the signature's keys."""
    path = source.graph
    assert path
    objects = meta.object_graph_def.nodes
    try:
        restorer = Restorer(meta)
        places = {name: object_graph.place_of(objects, key) for name, key in restorer.keys.items()}
        variables = {name: place for name, place in places.items() if place is not None}
        if not signature_keys(meta):
            sign_functions(meta, {place: name for name, place in variables.items()})
    except (KeyError, IndexError, ValueError) as error:
        raise damaged(path, "its functions cannot be read") from error
    signatures = signature_keys(meta)
    if not config.signature and SERVING not in signatures:
        signatures = [key for key in signatures if _only_infers(path, meta, key)] or signatures
    chosen = _chosen(path, signatures, config.signature)
    signature = copy.deepcopy(meta.signature_def[chosen])
    _require_dense(path, signature)
    nodes = {node.name: node for node in meta.graph_def.node}
    served = _ancestors(path, nodes, (info.name for info in signature.outputs.values()))
    input_keys, output_keys = keys_in_order(meta, signature)
    _strip(path, meta, signature, restorer)

    namer = Namer(meta, keeps_former_names=True)
    for key in input_keys:
        namer.sign_input(key, signature.inputs[key])
    for key in output_keys:
        namer.sign_output(key, signature.outputs[key])

    list_trainable(meta, [name for name, at in variables.items() if objects[at].variable.trainable])
    contents = _told(Contents(meta, weights), chosen, signatures, config)
    if weights is None or OBJECT_GRAPH_KEY not in weights.entries:
        return contents
    keys = restorer.keys
    if not _belong_together(path, source.weights or ""):
        wanted = {name: place for name, place in variables.items() if name in served}
        keys = object_graph.match(objects, wanted, weights, has_rules=bool(config.scope_map))
    is_own = keys is restorer.keys
    return replace(contents, weights=_under_names(weights, keys, served if is_own else keys))


def signature_keys(meta: Any) -> list[str]:
    return [key for key in meta.signature_def if not key.startswith("__saved_model")]


def by_variable_names(weights: Weights) -> Weights:
    """Returns an object-based checkpoint as TensorFlow 1's graphs want it: by variables' names."""
    named = object_graph.keys_by_name(weights)
    return _under_names(weights, named, named)


def _strip(path: Path, meta: Any, signature: Any, restorer: Restorer) -> None:
    """Leaves only what this signature needs, and all variables."""
    nodes = {node.name: node for node in meta.graph_def.node}
    _name_assets(meta, nodes)
    ends = [*signature.inputs.values(), *signature.outputs.values()]
    roots = [*(info.name for info in ends), *restorer.keys]
    if _INITIALISER in meta.signature_def:  # it fills the lookup tables
        roots += [info.name for info in meta.signature_def[_INITIALISER].outputs.values()]
    if restorer.fills_tables:
        roots.append(meta.saver_def.restore_op_name)
    needed = _ancestors(path, nodes, roots)
    for index in reversed(range(len(meta.graph_def.node))):
        if meta.graph_def.node[index].name not in needed:
            del meta.graph_def.node[index]
    for field in ("saver_def", "signature_def", "collection_def"):
        meta.ClearField(field)


def _told(contents: Contents, chosen: str, keys: list[str], config: ModelConfig) -> Contents:
    """Adds the words on the other signatures: a note, or a doubt where none is the default."""
    others = sorted(set(keys) - {chosen, "serve"})  # Keras 3 lists one under two names
    if config.signature or not others:
        return contents
    if chosen == SERVING:
        note = f"The signature is {chosen}; model.signature takes {listing(others)}."
        return replace(contents, notes=[note])
    text = f"The SavedModel has no default signature, but {listing([chosen, *others], 12)}."
    each = [Alternative.of("a signature", {"model.signature": key}) for key in (chosen, *others)]
    return replace(contents, doubts=[Doubt.between("outputs", text, each)])


def _only_infers(path: Path, meta: Any, key: str) -> bool:
    """A model that is trained on a device also has signatures that train, save and restore it."""
    nodes = {node.name: node for node in meta.graph_def.node}
    functions = {each.signature.name: each for each in meta.graph_def.library.function}
    ends = (info.name for info in meta.signature_def[key].outputs.values() if info.name)
    reached = [nodes[name] for name in _ancestors(path, nodes, ends)]
    for node in reached:  # it grows
        for attribute in node.attr.values():
            if called := functions.pop(attribute.func.name, None):
                reached += called.node_def
    ops = " ".join({node.op for node in reached})
    return not (_STORES.search(ops) or (_UPDATES.search(ops) and _DESCENDS.search(ops)))


def _chosen(path: Path, keys: list[str], wanted: str | None) -> str:
    if not keys:
        raise TfzooError(
            f"{path} is a TensorFlow 2 SavedModel without a signature, so it does not say what to "
            "compute. Save it again with tf.saved_model.save(model, folder, signatures=function)."
        )
    if wanted is not None and wanted not in keys:
        raise TfzooError(
            f"model.signature: {path} has no signature {wanted!r}.{did_you_mean(wanted, keys)} "
            f"It has {listing(sorted(keys), 12)}."
        )
    return wanted or next((key for key in _LIKELY_SIGNATURES if key in keys), min(keys))


def _require_dense(path: Path, signature: Any) -> None:
    for key, info in [*signature.inputs.items(), *signature.outputs.items()]:
        if not info.name:
            raise TfzooError(
                f"{key} in the signature of {path} is a sparse or ragged tensor. Save the model "
                "again with a signature that takes and gives its parts as plain tensors."
            )


def _ancestors(path: Path, nodes: dict[str, Any], tensors: Iterable[str]) -> set[str]:
    found: set[str] = set()
    pending = list(tensors)
    while pending:
        name, _ = split_name(pending.pop().removeprefix("^"))
        if name not in nodes:
            raise damaged(path, f"it refers to {name!r}, which is not in its graph")
        if name not in found:
            found.add(name)
            pending += nodes[name].input
    return found


def _name_assets(meta: Any, nodes: dict[str, Any]) -> None:
    """Puts each asset's file name in place of the variable through which the loader gives it."""
    files = {split_name(each.tensor_info.name)[0]: each.filename for each in meta.asset_file_def}
    for node in nodes.values():
        if node.op == "AssignVariableOp" and len(node.input) > 1 and node.input[1] in files:
            files[node.input[0]] = files[node.input[1]]
    for node in nodes.values():
        reads = node.op == "ReadVariableOp" and node.input
        name = files.get(node.input[0] if reads else node.name)
        if name is not None and node.op != "VarHandleOp":
            value = to_proto(np.array(name, object))
            node.CopyFrom(type(node)(name=node.name, op="Const"))
            node.attr["dtype"].type = value.dtype
            node.attr["value"].tensor.CopyFrom(value)


def _belong_together(graph: Path, prefix: str) -> bool:
    return folder_of(prefix).resolve() == (graph.parent / "variables").resolve()


def _under_names(weights: Weights, keys: dict[str, str], served: Iterable[str]) -> Weights:
    """Returns the weights with each variable's under its name, and the rest under their keys."""
    keys = {name: key for name, key in keys.items() if key in weights.entries}
    used, taken = set(served), set(keys.values())
    saved = object_graph.entries(weights)
    entries = {key: entry for key, entry in saved.items() if key not in taken}
    entries |= {name: saved[key] for name, key in keys.items()}
    for name, entry in entries.items():
        if name in used and entry.dtype.is_float:
            entries[name] = replace(entry, role=WEIGHTS)
        elif entry.role == WEIGHTS:  # such as the second copy that Keras 3 exports
            entries[name] = replace(entry, role=SHADOWS if entry.shape else COUNTERS)
    return NamedWeights(entries, lambda name: weights.read(keys.get(name, name)))
