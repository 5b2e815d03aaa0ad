"""Reads a Keras model, by having Keras 3 build its layers and trace them."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.sources.checkpoint.tensorflow_js_files import is_tensorflow_js
from tfzoo.sources.code_files import HOW_TO_GIVE_CODE
from tfzoo.sources.tensorflow2.contents import Contents
from tfzoo.sources.tensorflow2.keras import (
    audit,
    extra_layers,
    of_tensorflow_js,
    older_releases,
    vocabularies,
    weights,
    wiring,
)
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.lambdas.layers import Lambdas
from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Unreadable
from tfzoo.sources.tensorflow2.keras.layers import safe_name
from tfzoo.sources.tensorflow2.keras.own_loader import COMPLAINTS, KerasFile, load_with_keras
from tfzoo.sources.tensorflow2.keras.stored import (
    Description,
    Stored,
    dicts_in,
    read_description,
    read_weights,
)
from tfzoo.sources.tensorflow2.keras.tracing import trace
from tfzoo.sources.tensorflow2.keras.training_calls import TrainingCalls, predict_with_preprocessing
from tfzoo.sources.tensorflow2.naming import SERVING
from tfzoo_runtime.errors import TfzooError, debugging, listing

_COMPLAINTS = (*COMPLAINTS, ArithmeticError, Unreadable)


def read_keras(graph: Path, weights_file: str | None, config: ModelConfig) -> Contents:
    is_web = is_tensorflow_js(graph)
    source = of_tensorflow_js.read_description(graph) if is_web else read_description(graph)
    if weights_file is None and graph.suffix == ".json" and not is_web:
        raise TfzooError(
            f"{graph} describes layers, but has no weights. Give the weights' file as checkpoint=, "
            "and this one as model.graph."
        )
    if keras.backend.backend() != "tensorflow":
        raise TfzooError("Keras is set up for another back end. Set KERAS_BACKEND=tensorflow.")
    with _explained(graph), keras.saving.custom_object_scope(extra_layers.classes(keras)):
        source = replace(source, model=audit.for_inference(source.model))
        audit.require_known(source, graph.name)
        file = Path(weights_file or graph)
        lambdas = Lambdas(source, config)
        extra_layers.point_at_them(source.model)
        vocabularies.fill_in(source, graph)
        is_web = is_web and weights_file is None
        stored = of_tensorflow_js.read_weights(file, source) if is_web else read_weights(file)
        predict_with_preprocessing(source)
        calls = TrainingCalls(source, config)
        model = _loaded(source, file, stored, config)
        older_releases.hand_masks_on(model, source)
        older_releases.settle_upsampling(model, source, config)
        calls.settle(model, in_plain_ops=True)
        contents = trace(model, _renamed(source))
    signature = contents.meta.signature_def[SERVING]
    keys = {info.name: key for key, info in (*signature.inputs.items(), *signature.outputs.items())}
    is_legacy = stored.by_layer is not None
    obstacles = {
        "Keras does not read TensorFlow.js's weights": is_web,
        "the model is random": bool(calls.kept) or lambdas.are_random,
        "the model has lookup tables": bool(source.configs_of(*vocabularies.KINDS)),
    }
    audited = KerasFile(
        source, file, is_legacy, stored.is_of_theano, config, calls, keys, obstacles
    )
    is_older_keras_3 = source.release >= (3,) and source.version != keras.__version__
    unverified = {
        f"the changes since Keras {source.version}": is_older_keras_3,
        f"tfzoo's reading of the bytecode of {listing(lambdas.names, 3)}": bool(lambdas.names),
    }
    return replace(
        contents,
        notes=calls.notes,
        doubts=[*calls.doubts, *lambdas.doubts, *older_releases.doubts(source, config)],
        unverified=[text for text, holds in unverified.items() if holds],
        own_loader=audited.own_loader(),
    )


def _loaded(source: Description, file: Path, stored: Stored, config: ModelConfig) -> Any:
    """Returns the Keras 3 model with its weights."""
    if source.release < (3,) or stored.by_layer is not None or "module" not in source.model:
        wired = wiring.wire(source.model, source)
        _require_inputs(wired.layer, config)
        weights.load(wired, stored)
        return wired.layer
    described = copy.deepcopy(source.model)  # Keras takes it apart
    model = keras.saving.deserialize_keras_object(described, safe_mode=True)
    _require_inputs(model, config)
    load_with_keras(model, file, is_legacy=False)
    return model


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
    names = [each["name"] for each in dicts_in(source.model) if isinstance(each.get("name"), str)]
    return {safe_name(name): name for own in names for name in (own, f"{own}_input")}


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns the complaints about a description, which nothing validates, into a short message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except _COMPLAINTS as error:
        if debugging():
            raise
        cause: BaseException = error
        while cause.__context__ is not None and not cause.__suppress_context__:
            cause = cause.__context__
        words = " ".join(str(cause).replace("\x1b[1m", "").replace("\x1b[0m", "").split())
        raise TfzooError(
            f"Keras cannot build the model in {path}: {words[:300].rstrip('. ')}. "
            f"{HOW_TO_GIVE_CODE}Or load it with the Keras that made it, export a SavedModel, and "
            "convert that."
        ) from error
