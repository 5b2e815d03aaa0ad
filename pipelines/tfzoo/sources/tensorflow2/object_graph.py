"""The trees of Python objects by which TensorFlow 2 names what it saves.

A SavedModel and a checkpoint each hold one, as a list of nodes with named children. A variable's
key is its path from the root.
"""

import re
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from google.protobuf.message import DecodeError

from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.tensors import DType, shape_from_proto
from tfzoo.sources.checkpoint.weights import (
    COUNTERS,
    OBJECT_GRAPH_KEY,
    SLOTS,
    WEIGHTS,
    Entry,
    Weights,
)
from tfzoo_runtime.errors import TfzooError, listing

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
_OF_OPTIMISER = re.compile(r"\.OPTIMIZER_SLOT|(^|/)(\w*optimizer\w*|opt)/", re.IGNORECASE)
_OF_METRIC = re.compile(r"(^|/)(keras_api/metrics|_?metrics|_compile_metrics|_loss_tracker)/")
_UNNAMED = re.compile(r"Variable(_\d+)?")
_DEEPEST_MODEL = 2  # as in Checkpoint(trainer=Module(model=...))


def entries(weights: Weights) -> dict[str, Entry]:
    """Returns the saved tensors, each with the role that its key shows."""
    found = {}
    for key, entry in weights.entries.items():
        if not entry.shape or not entry.dtype.is_float or _OF_METRIC.search(key):
            role = COUNTERS
        else:
            role = SLOTS if _OF_OPTIMISER.search(key) else WEIGHTS
        if key != OBJECT_GRAPH_KEY:
            found[key] = replace(entry, role=role)
    return found


def place_of(objects: Sequence[Any], key: str) -> int | None:
    """Returns the number of the node that a key leads to. An optimiser's slot has none."""
    place: int | None = 0
    for step in key.removesuffix(_VALUE).split("/"):
        name = re.sub(r"\.([.S])", lambda escaped: "/" if escaped[1] == "S" else ".", step)
        place = None if place is None else _children(objects, place).get(name)
    return place


def match(
    objects: Sequence[Any], wanted: Mapping[str, int], weights: Weights, *, has_rules: bool
) -> dict[str, str]:
    """Returns the checkpoint's key for each of a SavedModel's variables, given by name and node.

    Where the checkpoint holds several such models, each one's names begin with its path, for a
    rule in `model.scope_map` to choose from.
    """
    saved = _checkpoint_objects(weights)
    needed = {
        name: place
        for name, place in wanted.items()
        if DType.from_number(objects[place].variable.dtype).is_float
    }

    def fitting(keys: Mapping[int, str]) -> dict[str, str]:
        return {
            name: keys[place]
            for name, place in wanted.items()
            if keys.get(place) in weights.entries
            and weights.entries[keys[place]].shape
            == shape_from_proto(objects[place].variable.shape)
        }

    trials = [
        (path, fitting(_side_by_side(objects, own_root, saved, root)))
        for path, root in _roots(saved).items()
        for own_root in _roots(objects, 1).values()
    ]
    whole: dict[str, dict[str, str]] = {}
    for path, keys in trials:
        if keys.keys() >= needed.keys() and keys not in whole.values():
            whole.setdefault(path, keys)
    if len(whole) == 1:
        return next(iter(whole.values()))
    if whole and has_rules:
        return {path + name: key for path, keys in whole.items() for name, key in keys.items()}
    if whole:
        raise TfzooError(
            f"The checkpoint holds several models that fit the SavedModel: {listing(whole)}. "
            f"""Choose one, as in 'model.scope_map=[{{graph: "^", checkpoint: "{max(whole)}"}}]'."""
        )
    # What is still missing is reported by name, once it is known to be needed.
    return max([fitting(_by_name(objects, saved)), *(keys for _, keys in trials)], key=len)


def paths_of_models(weights: Weights) -> list[str]:
    """Returns the paths of the checkpoint's objects that could be a model, one for each."""
    roots = _roots(_checkpoint_objects(weights))
    return list({place: path for path, place in reversed(roots.items())}.values())[::-1]


def keys_by_name(weights: Weights) -> dict[str, str]:
    """Returns the key of each variable that has a name of its own."""
    return _named_keys(_checkpoint_objects(weights))


def _named_keys(saved: Sequence[Any]) -> dict[str, str]:
    values = [value for node in saved for value in node.attributes if value.full_name]
    counts = Counter(value.full_name for value in values)
    return {each.full_name: each.checkpoint_key for each in values if counts[each.full_name] == 1}


def _checkpoint_objects(weights: Weights) -> Sequence[Any]:
    try:
        return protos.ObjectGraph.FromString(weights.read(OBJECT_GRAPH_KEY).item()).nodes
    except (DecodeError, TypeError, ValueError) as error:
        raise TfzooError(
            "The checkpoint's list of objects is damaged. Copy or download it again."
        ) from error


def _children(objects: Sequence[Any], place: int) -> dict[str, int]:
    children = objects[place].children if place < len(objects) else ()
    return {each.local_name: each.node_id for each in children if 0 <= each.node_id < len(objects)}


def _roots(objects: Sequence[Any], depth: int = _DEEPEST_MODEL) -> dict[str, int]:
    """Returns the nodes that could be the model, by their paths."""
    found = level = {"": 0}
    for _ in range(depth):
        level = {
            f"{path}{name}/": child
            for path, place in level.items()
            for name, child in _children(objects, place).items()
            # A model's own lists and layers are no further models.
            if objects[child].children and not re.match(r"layer(_with_weights)?-|\d", name)
        }
        found = found | level
    return found


def _side_by_side(
    objects: Sequence[Any], own_root: int, saved: Sequence[Any], root: int
) -> dict[int, str]:
    """Returns each node's key, found as TensorFlow does: by following equal names in both trees."""
    paired = {own_root: root}
    pending = deque([own_root])
    while pending:
        place = pending.popleft()
        theirs = _children(saved, paired[place])
        for name, child in _children(objects, place).items():
            if name in theirs and child not in paired:
                paired[child] = theirs[name]
                pending.append(child)
    return {
        place: value.checkpoint_key
        for place, other in paired.items()
        for value in saved[other].attributes
        if value.checkpoint_key.endswith(_VALUE)
    }


def _by_name(objects: Sequence[Any], saved: Sequence[Any]) -> dict[int, str]:
    """Returns each node's key by its variable's name, as Keras 3 exports no tree of layers."""
    keys = {name: key for name, key in _named_keys(saved).items() if not _UNNAMED.fullmatch(name)}
    return {
        place: keys[node.variable.name]
        for place, node in enumerate(objects)
        if node.variable.name in keys
    }
