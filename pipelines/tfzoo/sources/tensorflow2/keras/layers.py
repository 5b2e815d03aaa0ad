"""Makes one Keras 3 layer that computes what a layer of any release since 2.0 did."""

from collections.abc import Callable
from typing import Any

from tfzoo.sources.tensorflow2.keras import catalogue, extra_layers, older_releases
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.stored import Description, Json, plain
from tfzoo_runtime.errors import TfzooError

_INNER_LAYERS = ("layer", "backward_layer", "cell", "cells")
# Keras 3 takes none of these, and at inference they decide nothing.
_OBSOLETE = (
    *("batch_input_shape", "input_shape", "input_length", "implementation", "fused"),
    *("query_shape", "key_shape", "value_shape", "virtual_batch_size", "synchronized"),
    *("renorm", "renorm_clipping", "renorm_momentum", "enable_caching_device", "rng_type"),
    *("robust_masking", "softmax_robust_masking"),  # a masked score is all but -inf either way
)
_OBSOLETE_DEFAULTS = {"groups": 1, "time_major": False, "causal": False}
_NEW_NAMES = {
    ("LeakyReLU", "alpha"): "negative_slope",
    ("ThresholdedReLU", "theta"): "threshold",
}
_CUDNN = {"activation": "tanh", "recurrent_activation": "sigmoid"}


def make_layer(described: Json, source: Description, make_inner: Callable[[Json], Any]) -> Any:
    kind, major = described["class_name"], source.release[0]
    config = {key: plain(value) for key, value in described["config"].items()}
    if catalogue.RENAMED.get(kind) == "Identity":
        return keras.layers.Identity(name=safe_name(config["name"]))
    if major < 3 and kind == "RandomCrop":  # to predict, it took the middle and resized that
        size, name = (config["height"], config["width"]), safe_name(config["name"])
        return keras.layers.Resizing(*size, crop_to_aspect_ratio=True, name=name)
    if major < 3:
        config = _upgraded(kind, config)
    if "name" in config:
        config["name"] = safe_name(config["name"])
    for key, value in config.items():
        if key.endswith("activation") and value is not None:
            name = value["config"] if _is_function(value) else value
            is_named = isinstance(name, str)
            config[key] = (
                catalogue.activation(name, source.release) if is_named else make_inner(value)
            )
        elif key in _INNER_LAYERS and value is not None:
            inner = described["config"][key]
            config[key] = list(map(make_inner, inner)) if key == "cells" else make_inner(inner)
    # Bidirectional copies its layer through JSON, and then has to find the activation by name.
    with keras.saving.custom_object_scope(catalogue.OWN_ACTIVATIONS):
        made_by = extra_layers.classes(keras).get(kind) or catalogue.layer_class(described)
        layer = made_by(**config)
    if major < 3:
        older_releases.restore_behaviour(layer, source)
    return layer


def safe_name(name: str) -> str:
    return name.replace("/", ".")  # Keras 3 forbids the slash


def _is_function(value: Json) -> bool:
    return isinstance(value, dict) and value.get("class_name") == "function"


def _upgraded(kind: str, config: Json) -> Json:
    """Returns Keras 3's arguments for those of a Keras 2 layer."""
    for key in ("time_major", "causal"):
        if config.get(key):
            raise TfzooError(
                f"The layer {config['name']} has {key}=True, which Keras 3 lacks. Export the "
                "model as a SavedModel with the Keras that made it, and convert that."
            )
    config = {
        _NEW_NAMES.get((kind, key), key): value
        for key, value in config.items()
        if key not in _OBSOLETE and (key, value) not in list(_OBSOLETE_DEFAULTS.items())
    }
    if kind.startswith("CuDNN"):
        config |= _CUDNN
    if kind in ("GRU", "GRUCell", "CuDNNGRU"):  # Keras 3 has the other default
        config.setdefault("reset_after", kind == "CuDNNGRU")
    if "BatchNormalization" in kind and isinstance(config.get("axis"), list | tuple):
        (config["axis"],) = config["axis"]
    if kind == "Embedding":
        config.pop("sparse", None)
        config.pop("dtype", None)  # some releases give that of the indices
    if config.get("data_format", None if kind == "Flatten" else "") is None:  # not keras.json's
        config["data_format"] = "channels_last"
    return config
