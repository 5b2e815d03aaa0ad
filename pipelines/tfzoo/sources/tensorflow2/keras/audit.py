"""Admits a description only if each thing in it is one of Keras's own, and runs no code."""

import re
from collections.abc import Iterator

from tfzoo.sources.code_files import HOW_TO_GIVE_CODE
from tfzoo.sources.tensorflow2.keras import catalogue, extra_layers
from tfzoo.sources.tensorflow2.keras.lambdas.layers import objection
from tfzoo.sources.tensorflow2.keras.stored import Description, Json
from tfzoo_runtime.errors import TfzooError, listing

_ONLY_FOR_TRAINING = re.compile(r".*_(initializer|regularizer|constraint)|compile_config")
_HALF_PRECISION = ("mixed_float16", "mixed_bfloat16", "float16", "bfloat16")
_VALUES = (
    *("__keras_tensor__", "__tensor__", "__numpy__", "__tuple__", "__slice__", "__ellipsis__"),
    *("__bytes__", "TensorShape"),
)
_OWN_MODULE = re.compile(r"(builtins|keras|tensorflow)\b")
_POLICIES = ("DTypePolicy", "FloatDTypePolicy", "Policy")


def for_inference(value: Json) -> Json:
    """Returns the description without what only training uses, which may well be custom."""
    if isinstance(value, list):
        return [for_inference(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key == "dtype" and isinstance(item, dict) and item.get("class_name") in _POLICIES:
            item = item["config"]["name"]
        if key in ("function", "arguments"):  # a Lambda's, whose keys are its author's
            kept[key] = item
        elif key == "dtype" and item in _HALF_PRECISION and "trainable" in value:
            kept[key] = "float32"
        elif not _ONLY_FOR_TRAINING.fullmatch(key):
            kept[key] = for_inference(item)
    if kept.get("class_name") == "RandomRotation" and isinstance(kept.get("config"), dict):
        kept["config"].pop("value_range", None)  # early Keras 3 stored it, and never used it
    return kept


def require_known(source: Description, file_name: str) -> None:
    if source.release < (2,):
        raise TfzooError(
            f"{file_name} is of Keras {source.version}, and only Keras 2 and 3 are read. Load it "
            "with Keras 2.2, and save it again."
        )
    if strangers := list(dict.fromkeys(_strangers(source.model, "", source.release))):
        raise TfzooError(
            f"{file_name} needs Python code, and tfzoo runs none from a model's file: "
            f"{listing(strangers, 6)}. {HOW_TO_GIVE_CODE}Or export a SavedModel (model.export, or "
            "tf.saved_model.save), and convert that."
        )


def _strangers(value: Json, layer: str, release: tuple[int, ...]) -> Iterator[str]:
    """Yields a phrase for each thing that is not Keras's own. `layer` is the one it lies in."""
    if isinstance(value, list):
        for item in value:
            yield from _strangers(item, layer, release)
    if not isinstance(value, dict):
        return
    kind, config = value.get("class_name"), value.get("config")
    if kind == "function":
        module = value.get("module") or "builtins"
        if not _OWN_MODULE.match(module) or not catalogue.activation(str(config), release):
            yield f"the custom function {config} in {layer}"
        return
    if kind is not None and kind not in _VALUES:
        layer = config.get("name", layer) if isinstance(config, dict) else layer
        if kind == "Lambda" and isinstance(config, dict):
            if reason := objection(config):
                yield f"the Lambda layer {layer} (which {reason})"
            # Its own settings never reach Keras, but the arguments of its calls do.
            value = {key: item for key, item in value.items() if key != "config"}
        elif kind == "__lambda__":
            yield f"a lambda in {layer}"
            return
        elif not (catalogue.is_known(value) or extra_layers.is_one(value)):
            yield f"the custom object {kind}" + (f" ({layer})" if layer else "")
            return
    for key, item in value.items():
        if not (key.endswith("activation") and isinstance(item, str)):
            yield from _strangers(item, layer, release)
        elif not catalogue.activation(item, release):
            yield f"the custom activation {item} in {layer}"
