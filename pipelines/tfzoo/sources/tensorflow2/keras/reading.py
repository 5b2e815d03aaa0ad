"""Reads a Keras model, by having Keras 3 build its layers and trace them."""

import copy
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Doubt
from tfzoo.sources.checkpoint.files import head
from tfzoo.sources.checkpoint.keras_files import HDF5_MAGIC
from tfzoo.sources.tensorflow2.contents import Contents
from tfzoo.sources.tensorflow2.keras import audit, older_releases, training_calls, weights, wiring
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.layers import safe_name
from tfzoo.sources.tensorflow2.keras.stored import Description, read_description, read_weights
from tfzoo.sources.tensorflow2.keras.tracing import trace
from tfzoo_runtime.errors import TfzooError, debugging

_ATTENTION = ("Attention", "AdditiveAttention", "MultiHeadAttention")


def read_keras(graph: Path, weights_file: str | None, config: ModelConfig) -> Contents:
    source = read_description(graph)
    if weights_file is None and graph.suffix == ".json":
        raise TfzooError(
            f"{graph} describes layers, but has no weights. Give the weights' file as checkpoint=, "
            "and this one as model.graph."
        )
    if keras.backend.backend() != "tensorflow":
        raise TfzooError("Keras is set up for another back end. Set KERAS_BACKEND=tensorflow.")
    with _explained(graph):
        source = replace(source, model=audit.for_inference(source.model))
        audit.require_known(source, graph.name)
        model, notes = _loaded(source, Path(weights_file or graph), config)
        older_releases.hand_masks_on(model, source)
        contents = replace(trace(model, _renamed(source)), notes=notes)
    if source.version == keras.__version__:
        return contents
    rebuilt = f"the rebuilding of Keras {source.version}'s layers with Keras {keras.__version__}"
    return replace(contents, doubts=_release_doubts(source), unverified=[rebuilt])


def _loaded(source: Description, file: Path, config: ModelConfig) -> tuple[Any, list[str]]:
    """Returns the Keras 3 model with its weights, and what to tell the user of it."""
    stored = read_weights(file)
    if source.release < (3,) or stored.by_layer is not None or "module" not in source.model:
        wired = wiring.wire(source.model, source)
        _require_inputs(wired.layer, config)
        weights.load(wired, stored)
        return wired.layer, training_calls.settle(wired, source, config)
    described = copy.deepcopy(source.model)  # Keras takes it apart
    model = keras.saving.deserialize_keras_object(described, safe_mode=True)
    _require_inputs(model, config)
    with tempfile.TemporaryDirectory() as scratch:  # Keras tells the format by the name
        link = Path(scratch, "model.weights.h5" if head(file, 4) == HDF5_MAGIC else "model.keras")
        link.symlink_to(file.absolute())
        model.load_weights(link)
    return model, []


def _require_inputs(model: Any, config: ModelConfig) -> None:
    """Gives a Sequential that was saved without its input's shape the configured one."""
    if not isinstance(model, keras.Model):
        raise ValueError("it is a single layer")
    if model.built:
        return
    if len(config.inputs) != 1 or not config.inputs[0].shape:
        raise TfzooError(
            "The Keras model does not give its input's shape. Give it, as in "
            "'model.inputs=[{tensor: input, shape: [-1, 28, 28]}]'."
        )
    shape = [None if size < 0 else size for size in config.inputs[0].shape]
    name = config.inputs[0].tensor.removesuffix(":0")
    model._layers.insert(0, keras.layers.InputLayer(batch_shape=shape, name=name))
    model.build(shape)


def _renamed(source: Description) -> dict[str, str]:
    """Returns the source's name for each of those that a wired layer may have."""
    names = [
        each["name"] for each in audit.dicts_in(source.model) if isinstance(each.get("name"), str)
    ]
    return {safe_name(name): name for own in names for name in (own, f"{own}_input")}


def _release_doubts(source: Description) -> list[Doubt]:
    """Returns the doubts about what changed between releases, and is not restored."""
    described = list(audit.dicts_in(source.model))
    kinds = [each.get("class_name") for each in described]
    has_masks = "Masking" in kinds or any(each.get("mask_zero") for each in described)
    changed = {
        "attention over masked steps": has_masks and any(kind in _ATTENTION for kind in kinds),
        "a RandomCrop layer": source.release >= (3,) and "RandomCrop" in kinds,
    }
    return [
        Doubt(
            "keras_release",
            f"The model has {what}. The result computes that as Keras {keras.__version__} does, "
            f"and Keras {source.version} may have differed.",
            "Convert a SavedModel from the Keras that made the model.",
        )
        for what, is_there in changed.items()
        if is_there
    ]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns the complaints about a description, which nothing validates, into a short message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError) as error:
        if debugging():
            raise
        cause: BaseException = error
        while cause.__context__ is not None and not cause.__suppress_context__:
            cause = cause.__context__
        words = " ".join(str(cause).replace("\x1b[1m", "").replace("\x1b[0m", "").split())
        raise TfzooError(
            f"Keras cannot build the model in {path}: {words[:300].rstrip('. ')}. Load it with the "
            "Keras that made it, export a SavedModel, and convert that."
        ) from error
