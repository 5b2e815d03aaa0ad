"""Opens the files of Keras 2 and 3: HDF5, the `.keras` zip, and a description in JSON."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np

from tfzoo.sources import limits
from tfzoo.sources.checkpoint.files import damaged, head, require_content
from tfzoo.sources.checkpoint.keras_files import HDF5_MAGIC
from tfzoo.sources.checkpoint.tensors import DType, checked_size
from tfzoo.sources.checkpoint.weights import COUNTERS, SLOTS, WEIGHTS, Entry
from tfzoo_runtime.errors import TfzooError

Json: TypeAlias = Any
_DAMAGE = (OSError, KeyError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Description:
    """A model's layers as Keras describes them, and the release that wrote them."""

    model: Json
    version: str

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(int(number) for number in re.findall(r"\d+", self.version)[:2])

    @property
    def is_standalone(self) -> bool:
        """Whether it is of the Keras that was apart from TensorFlow's own, which ended with 2.3."""
        return self.release < (2, 4) and not self.version.endswith("-tf")

    def configs_of(self, *kinds: str) -> list[Json]:
        """Returns the settings of each layer of these classes, at any depth."""
        return [each["config"] for each in dicts_in(self.model) if each.get("class_name") in kinds]

    def has_setting(self, name: str) -> bool:
        """Tells whether it is switched on in any layer."""
        return any(each.get(name) for each in dicts_in(self.model))

    @property
    def has_masks(self) -> bool:
        return bool(self.configs_of("Masking")) or self.has_setting("mask_zero")


def dicts_in(value: Json) -> Iterator[dict[str, Json]]:
    """Yields each JSON object in the value, at any depth."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from dicts_in(item)


def plain(value: Json) -> Any:
    """Returns the Python value that Keras has wrapped for JSON."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    kind, config = value.get("class_name"), value.get("config", {})
    if kind == "__tuple__":
        return tuple(plain(tuple_items(value)))
    if kind == "__slice__":
        return slice(*(plain(config[part]) for part in ("start", "stop", "step")))
    if kind == "__ellipsis__":
        return Ellipsis
    if kind in ("__numpy__", "__tensor__"):
        return np.array(config["value"], config["dtype"])
    if kind == "TensorShape" or value.get("type") == "ndarray":
        return value.get("items", value.get("value"))
    return value if kind else {key: plain(item) for key, item in value.items()}


def tuple_items(wrapped: Json) -> Json:
    config = wrapped.get("items", wrapped.get("config"))
    return config["value"] if isinstance(config, dict) else config


@dataclass(frozen=True)
class Stored:
    """The arrays of a weights file by their paths, and each layer's paths where it lists them."""

    arrays: dict[str, np.ndarray]
    by_layer: dict[str, list[str]] | None
    is_of_theano: bool = False


def read_description(path: Path) -> Description:
    require_content(path)
    with _damage_reported(path):
        if head(path, 4) == HDF5_MAGIC:
            with h5py.File(path, "r") as file:
                text, version = file.attrs.get("model_config"), file.attrs.get("keras_version")
            if text is None:
                raise TfzooError(
                    f"{path} holds no layers. Name a whole model's file, or a .json file."
                )
        elif path.suffix == ".json":
            text, version = path.read_text(encoding="utf-8-sig"), _version_beside(path)
        else:
            text = member(path, "config.json")
            version = json.loads(member(path, "metadata.json"))["keras_version"]
        text = _text(text)
        model = json.loads(text)
        if isinstance(model, str):  # `json.dump(model.to_json(), file)` encodes it twice
            text, model = model, json.loads(model)
    if not isinstance(model, dict) or not {"class_name", "config"} <= model.keys():
        raise TfzooError(f"{path} describes no Keras model. Give the text of model.to_json().")
    version = version or model.get("keras_version") or ("3" if '"batch_shape"' in text else "2.15")
    return Description(model, _text(version))


def _version_beside(description: Path) -> str | None:
    """Returns the release that wrote a model which was saved as a folder, not as a zip."""
    metadata = description.with_name("metadata.json")
    found = json.loads(metadata.read_bytes()) if metadata.is_file() else None
    return found.get("keras_version") if isinstance(found, dict) else None


def release_of_weights(path: Path) -> str | None:
    """Returns the Keras that saved them. A `.weights.h5` of the newer format does not tell."""
    require_content(path)
    with _damage_reported(path):
        if head(path, 4) != HDF5_MAGIC:
            return str(json.loads(member(path, "metadata.json"))["keras_version"])
        with h5py.File(path, "r") as file:
            version = file.attrs.get("keras_version")
    return None if version is None else _text(version)


def read_weights(path: Path) -> Stored:
    require_content(path)
    with _damage_reported(path):
        is_bare = head(path, 4) == HDF5_MAGIC
        content = path if is_bare else io.BytesIO(member(path, "model.weights.h5"))
        with h5py.File(content, "r") as file:
            _require_self_contained(path, file)
            root = file.get("model_weights", file)
            arrays = dict(_arrays(root))
            if not any(name.startswith("layer_names") for name in root.attrs):
                return Stored(arrays, None)
            by_layer = {
                layer: [f"{layer}/{name}" for name in _names(root[layer], "weight_names")]
                for layer in _names(root, "layer_names")
            }
            is_of_theano = _text(root.attrs.get("backend", "")) == "theano"
    if lacking := [key for keys in by_layer.values() for key in keys if key not in arrays]:
        raise damaged(path, f"it lists {lacking[0]}, but does not hold it")
    return Stored(arrays, by_layer, is_of_theano)


def saved_entries(path: Path) -> dict[str, Entry]:
    """Returns the arrays of a weights file, each with the role that its path shows."""
    entries = {}
    for key, array in read_weights(path).arrays.items():
        role = SLOTS if key.startswith("optimizer") else WEIGHTS
        is_counter = array.dtype.kind != "f" or not array.ndim
        entries[key] = Entry(
            DType.of(array.dtype), list(array.shape), COUNTERS if is_counter else role
        )
    return entries


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise damaged(path, "it is truncated or corrupt, or is no Keras model") from error


def member(path: Path, name: str) -> bytes:
    with zipfile.ZipFile(path) as archive:
        if archive.getinfo(name).file_size > limits.TENSOR_BYTES:
            raise TfzooError(f"{name} in {path} is too large. Export the model as a SavedModel.")
        return archive.read(name)


def _require_self_contained(path: Path, file: h5py.File) -> None:
    """Refuses HDF5's ways of reading other files, which Keras never writes."""

    def points_outside(name: str, link: object) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = file[name]
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return name if is_elsewhere else None

    if name := file.visititems_links(points_outside):
        raise TfzooError(
            f"{name} in {path} is a link to data elsewhere, which is not followed. "
            "Save the model again with Keras."
        )


def _arrays(root: h5py.Group) -> Iterator[tuple[str, np.ndarray]]:
    names: list[str] = []
    root.visit(names.append)
    for name in names:
        item = root[name]
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            checked_size(item.shape, item.dtype, name)
            yield name.replace("\\", "/"), np.asarray(item[()])  # Windows wrote its own separator


def _names(group: h5py.Group, attribute: str) -> list[str]:
    """Returns a list of names, which Keras splits into numbered parts where it is long."""
    parts = [attribute] if attribute in group.attrs else []
    while attribute not in group.attrs and f"{attribute}{len(parts)}" in group.attrs:
        parts.append(f"{attribute}{len(parts)}")
    return [_text(name) for part in parts for name in group.attrs[part]]


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
