"""Layers that a model calls with `training=True`, as pix2pix does, also to predict.

Keras obeys such a call, but for releases 3.0 to 3.15, whose `predict` overrode it.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.sources.tensorflow2.keras.catalogue import layer_class
from tfzoo.sources.tensorflow2.keras.layers import safe_name
from tfzoo.sources.tensorflow2.keras.stored import Description, Json, dicts_in
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.tf import tf

_FIRST_TO_OBEY_AGAIN = (3, 16)
_RANDOM_KINDS = ("Dropout", "Noise", "Random", "Aug", "Mix")
_KEEPABLE = ("Dropout", "GaussianNoise")
Call = Callable[..., Any]


class TrainingCalls:
    """What becomes of each layer that computes something else in training."""

    def __init__(self, source: Description, config: ModelConfig) -> None:
        self._source, self._config = source, config
        self._is_overridden = _overrides_calls(source)
        called = list(_called_in_training(source.model, False))
        every_layer = list(_called_in_training(source.model, True))
        if called and source.release >= (3,):  # Keras 3 hands the mode on to all later layers
            called = every_layer
        self._candidates = {_name(each): each["class_name"] for each in called}
        self._may_be_random = {_name(each) for each in every_layer if _is_random(each)}
        # These are filled as the model is traced.
        self._norms: list[str] = []
        self._random: list[str] = []

    @property
    def kept(self) -> list[str]:
        return [name for name in self._random if self._is_kept(name)]

    @property
    def notes(self) -> list[str]:
        if not self._norms or self._is_overridden or self._config.batch_norm != "auto":
            return []
        return [
            f"The model calls {listing(self._norms, 3)} with training=True, so the result "
            "normalises by each batch, as Keras does."
        ]

    @property
    def doubts(self) -> list[Doubt]:
        found = []
        if self._norms and self._is_overridden and self._config.batch_norm == "auto":
            text = (
                f"The model calls {listing(self._norms, 3)} with training=True. Keras "
                f"{self._source.version} obeyed that in `model(x)`, but not in `model.predict(x)`."
            )
            answers = {"moving": "as model.predict(x)", "batch": "as model(x)"}
            each = (Alternative.of(text, {"model.batch_norm": v}) for v, text in answers.items())
            found.append(Doubt.between("batch_norm", text, each))
        if (names := self._random) and self._config.keep_random is None:
            text = f"The model calls {listing(names, 3)} with training=True, which makes it random."
            choices = [Alternative.of("without that randomness", {"model.keep_random": []})]
            if all(self._candidates[name] in _KEEPABLE for name in names):
                choices.append(Alternative.of("random", {"model.keep_random": names}))
            found.append(Doubt.between("always_random", text, choices))
        return found

    def settle(self, model: Any, *, in_plain_ops: bool) -> None:
        """Has the layers compute as was decided: in Keras's own way, or in ops with no state."""
        wanted = self._config.batch_norm
        obeys = wanted == "batch" or (wanted == "auto" and not self._is_overridden)
        for layer in model._flatten_layers() if self._candidates or wanted == "batch" else ():
            name, call = safe_name(layer.name), layer.call
            for_inference = _always(call, False)
            is_norm = "BatchNormalization" in type(layer).__name__
            if is_norm and (layer.trainable or self._source.is_standalone):
                by_batch = _by_batch(layer) if in_plain_ops else _always(call, True)
                if not self._candidates:
                    layer.call = by_batch
                elif name in self._candidates:
                    in_training = by_batch if obeys else for_inference
                    layer.call = _by_mode(in_training, call, name, self._norms)
                else:
                    layer.call = for_inference
            elif name in self._may_be_random and name in self._candidates:
                kind = self._candidates[name]
                in_training = _random(layer, kind) if self._is_kept(name) else for_inference
                layer.call = _by_mode(in_training, call, name, self._random)
            elif name in self._may_be_random:
                layer.call = for_inference

    def settle_norms_of_code(self, model: Any) -> None:
        """As `settle`, for a model whose calls show only as it is traced. Dropout stays in it."""
        wanted = self._config.batch_norm
        obeys = wanted == "batch" or (wanted == "auto" and not self._is_overridden)
        for layer in model._flatten_layers():
            is_keras_own = type(layer).__module__.partition(".")[0] in ("keras", "tf_keras")
            if is_keras_own and type(layer).__name__ == "BatchNormalization" and layer.trainable:
                in_training = _by_batch(layer) if obeys else _always(layer.call, False)
                layer.call = _by_mode(in_training, layer.call, layer.name, self._norms)

    def _is_kept(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._config.keep_random or ())


def predict_with_preprocessing(source: Description) -> None:
    """Has the description call preprocessing layers as `predict` did.

    Their default is `training=True`, which Keras 3 stored with a call whose author never gave it.
    """
    if not _overrides_calls(source):
        return
    for layer in dicts_in(source.model):
        if layer.get("inbound_nodes") and (made_by := layer_class(layer)):
            mode = inspect.signature(made_by.call).parameters.get("training")
            if mode and mode.default is True:
                for call in dicts_in(layer["inbound_nodes"]):
                    if call.get("training"):
                        call["training"] = False


def _overrides_calls(source: Description) -> bool:
    return (3,) <= source.release < _FIRST_TO_OBEY_AGAIN


def _called_in_training(value: Json, is_inside: bool) -> Iterator[Json]:
    """Yields the layers with such a call, and all the layers inside them."""
    if isinstance(value, dict) and isinstance(value.get("config"), dict | list):
        calls = dicts_in(value.get("inbound_nodes", []))
        is_inside = is_inside or any(each.get("training") is True for each in calls)
        if is_inside and "class_name" in value and "name" in value["config"]:
            yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _called_in_training(item, is_inside)


def _name(described: Json) -> str:
    return safe_name(described["config"]["name"])


def _is_random(described: Json) -> bool:
    config = described["config"]
    is_of_a_random_kind = any(word in described["class_name"] for word in _RANDOM_KINDS)
    has_dropout = config.get("dropout") or config.get("recurrent_dropout")
    return bool(has_dropout or (is_of_a_random_kind and config.get("rate") != 0))


def _always(call: Call, training: bool) -> Call:
    @functools.wraps(call)
    def fixed(*args: Any, **kwargs: Any) -> Any:
        return call(*args, **kwargs | ({"training": training} if takes_it else {}))

    takes_it = "training" in inspect.signature(call).parameters
    return fixed


def _by_mode(in_training: Call, call: Call, name: str, seen_in_training: list[str]) -> Call:
    @functools.wraps(call)
    def chosen(*args: Any, **kwargs: Any) -> Any:
        if not kwargs.get("training"):
            return call(*args, **kwargs)
        if name not in seen_in_training:
            seen_in_training.append(name)
        return in_training(*args, **kwargs)

    return chosen


def _by_batch(layer: Any) -> Call:
    def normalised(inputs: Any, training: Any = None, mask: Any = None) -> Any:
        rank = len(inputs.shape)
        own = [axis % rank for axis in tf.nest.flatten(layer.axis)]  # Keras 2 has a list
        others = [axis for axis in range(rank) if axis not in own]
        shape = [1 if axis in others else inputs.shape[axis] for axis in range(rank)]
        beta, gamma = (
            None if each is None else tf.reshape(each, shape) for each in (layer.beta, layer.gamma)
        )
        mean, variance = tf.nn.moments(inputs, others, keepdims=True)
        return tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, layer.epsilon)

    return normalised


def _random(layer: Any, kind: str) -> Call:
    if kind not in _KEEPABLE:
        raise TfzooError(
            f"model.keep_random: the {kind} layer {layer.name} cannot stay random. Leave it out "
            "of that list, or convert a SavedModel of the model."
        )

    def drawn(inputs: Any, training: Any = None) -> Any:
        with tf.name_scope(f"{layer.name}/"):  # the name by which the passes are told to keep it
            if kind == "Dropout":
                return tf.nn.dropout(inputs, layer.rate, layer.noise_shape)
            return inputs + tf.random.normal(tf.shape(inputs), stddev=layer.stddev)

    return drawn
