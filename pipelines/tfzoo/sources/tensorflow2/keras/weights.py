"""Puts stored arrays into wired layers. Each layer has to get all of its own, and no others."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfzoo.sources.tensorflow2.keras import catalogue
from tfzoo.sources.tensorflow2.keras.stored import Stored
from tfzoo.sources.tensorflow2.keras.wiring import Part
from tfzoo_runtime.errors import TfzooError

_LISTS_OF_LAYERS = ("layers", "_layer_checkpoint_dependencies", "cells")
# Keras stores a layer's inner layers in the order of their attributes' names. This is their own.
_INNER_ORDER = ("forward", "query", "key", "value")
_CONVOLUTIONS = ("Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose", "ConvLSTM2D")
_GATES = {"CuDNNLSTM": 4, "CuDNNGRU": 3}


def load(model: Part, stored: Stored) -> None:
    if stored.by_layer is None:
        _load_by_place(model, stored, "")
        return
    layers = [part for part in model.parts if _variables(part)]
    saved = {name: keys for name, keys in stored.by_layer.items() if keys}
    if all(part.name in saved for part in layers):
        groups = [saved[part.name] for part in layers]
    elif len(layers) == len(saved):  # as Keras does, since layers are numbered anew in each session
        groups = list(saved.values())
    else:
        raise _mismatch(f"the model has {len(layers)} layers with weights, the file {len(saved)}")
    for part, keys in zip(layers, groups, strict=True):
        for leaf, own in _shared_out(part, keys):
            arrays = [stored.arrays[key] for key in own]
            _assign(leaf, _from_theano(leaf, arrays) if stored.is_of_theano else arrays)


def _variables(part: Part) -> list[Any]:
    return list(getattr(part.layer, "weights", ()))


def _leaves(part: Part) -> Iterator[Part]:
    """Yields the layers with weights inside a nested model, or else the layer itself."""
    if part.kind in (*catalogue.MODELS, "TimeDistributed"):
        for inner in part.parts:
            yield from _leaves(inner)
    elif _variables(part):
        yield part


def _shared_out(part: Part, keys: list[str]) -> list[tuple[Part, list[str]]]:
    """Returns each inner layer's keys. A nested model lists all trainable weights first."""
    leaves = list(_leaves(part))
    if len(leaves) == 1:
        return [(leaves[0], keys)]
    for numbered in ("", r"(_\d+)?"):  # a scope gets a number where its name was taken
        shares = [
            (
                leaf,
                [
                    key
                    for key in keys
                    if re.search(f"/{re.escape(leaf.name)}{numbered}/", key[len(part.name) :])
                ],
            )
            for leaf in leaves
        ]
        is_whole = sorted(key for _, own in shares for key in own) == sorted(keys)
        if is_whole and all(len(own) == len(_variables(leaf)) for leaf, own in shares):
            return shares
    owners = [(leaf, variable) for leaf in leaves for variable in _variables(leaf)]
    owners.sort(key=lambda pair: not pair[1].trainable)
    if len(owners) != len(keys):
        raise _mismatch(f"{part.name} has {len(owners)} weights, and the file {len(keys)} for it")
    return [
        (leaf, [key for key, (owner, _) in zip(keys, owners, strict=True) if owner is leaf])
        for leaf in leaves
    ]


def _load_by_place(model: Part, stored: Stored, path: str) -> None:
    """Loads the newer format, which names each layer after its class and its place."""
    by_class = defaultdict(list)
    for part in filter(_variables, model.parts):
        by_class[snake_case(part.kind)].append(part)
    placed: list[tuple[Part, str]] = []
    for name, parts in by_class.items():
        # Keras 2.12 and 2.13 count a layer with weights twice, so only the numbers' order holds.
        pattern = rf"{re.escape(path)}(?:{'|'.join(_LISTS_OF_LAYERS)})/{name}(?:_(\d+))?/"
        found = filter(None, (re.match(pattern, key) for key in stored.arrays))
        places = [place for _, place in sorted({(int(each[1] or 0), each[0]) for each in found})]
        if len(places) != len(parts):
            raise _mismatch(f"the model has {len(parts)} {name} layers, the file {len(places)}")
        placed += zip(parts, places, strict=True)
    for part, place in placed:
        keys = [key for key in stored.arrays if key.startswith(place)]
        while part.kind == "TimeDistributed":
            part, place = part.parts[0], f"{place}layer/"
        if part.kind in catalogue.MODELS:
            _load_by_place(part, stored, place)
        elif part.kind == "RNN" and part.parts[0].kind == "StackedRNNCells":
            _load_by_place(part.parts[0], stored, f"{place}cell/")
        else:
            keys.sort(key=lambda key: _inner_order(key.removeprefix(place)))
            _assign(part, [stored.arrays[key] for key in keys])


def snake_case(kind: str) -> str:
    words = re.sub(r"(.)([A-Z][a-z]+)", r"\1_\2", kind)
    return re.sub(r"([a-z])([A-Z])", r"\1_\2", words).lower()


def _inner_order(key: str) -> tuple[int, list[int]]:
    first = key.partition("/")[0]
    ranks = [rank for rank, word in enumerate(_INNER_ORDER) if word in first]
    numbers = [int(number) for number in re.findall(r"\d+", key)]
    return (-1 if first == "vars" else min(ranks, default=len(_INNER_ORDER))), numbers


def _assign(part: Part, arrays: list[np.ndarray]) -> None:
    recurrent = part.parts[0] if part.kind == "Bidirectional" else part
    if recurrent.kind in _GATES:
        starts = range(0, len(arrays), 3)
        gates = _GATES[recurrent.kind]
        arrays = [each for at in starts for each in _from_cudnn(gates, *arrays[at : at + 3])]
    variables = _variables(part)
    wanted, given = [list(each.shape) for each in variables], [list(each.shape) for each in arrays]
    if wanted != given:
        raise _mismatch(f"{part.name} has weights of the shapes {wanted}, and the file of {given}")
    for variable, array in zip(variables, arrays, strict=True):
        variable.assign(array)
    if part.kind == "Normalization":
        part.layer.finalize_state()


def _from_theano(part: Part, arrays: list[np.ndarray]) -> list[np.ndarray]:
    """Returns the weights with mirrored kernels: Theano convolves where TensorFlow correlates."""
    kind = part.parts[0].kind if part.kind == "Bidirectional" else part.kind
    if kind not in _CONVOLUTIONS:
        return arrays
    return [np.flip(each, tuple(range(each.ndim - 2))) for each in arrays]


def _from_cudnn(
    gates: int, kernel: np.ndarray, recurrent: np.ndarray, bias: np.ndarray
) -> list[np.ndarray]:
    """Returns the plain layer's weights. cuDNN's lie transposed gate by gate, with two biases."""
    kernels = [gate.T.reshape(gate.shape, order="F") for gate in np.hsplit(kernel, gates)]
    recurrents = [gate.T for gate in np.hsplit(recurrent, gates)]
    biases = bias.reshape(2, -1)
    return [np.hstack(kernels), np.hstack(recurrents), biases.sum(0) if gates == 4 else biases]


def _mismatch(why: str) -> TfzooError:
    return TfzooError(f"The weights do not fit the layers: {why}. Check that they belong together.")
