"""Layers that a Keras 2 model calls with `training=True`, as pix2pix does, also to predict.

Keras 3 predicts in inference mode whatever a call says, but Keras 2 obeyed the call.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.sources.tensorflow2.keras.audit import dicts_in
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.stored import Description
from tfzoo.sources.tensorflow2.keras.wiring import Part
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.tf import tf


def settle(model: Part, source: Description, config: ModelConfig) -> list[str]:
    """Has such batch norms use the batch's statistics. Returns the notes for the user."""
    if source.release >= (3,):
        return []
    norms, noisy = [], []
    for part, is_always in _in_training(model):
        if not isinstance(part.layer, keras.layers.BatchNormalization):
            if any(word in part.kind for word in ("Dropout", "Noise", "Random")):
                noisy.append(part.name)
        elif config.batch_norm != "moving" and (part.layer.trainable or source.is_standalone):
            if not is_always:
                raise TfzooError(
                    f"The batch norm {part.name} is called both with and without training=True. "
                    "Set model.batch_norm=moving, or convert a SavedModel of the model."
                )
            part.layer.call = partial(_by_batch, part.layer)
            norms.append(part.name)
    notes = []
    if norms:
        notes.append(
            f"The model calls {listing(norms, 3)} with training=True, so the result normalises by "
            "each batch, as Keras did. model.batch_norm=moving takes the moving statistics."
        )
    if noisy:
        notes.append(
            f"The model calls {listing(noisy, 3)} with training=True. The result leaves that "
            "randomness out."
        )
    return notes


def _in_training(part: Part, outer: bool | None = None) -> Iterator[tuple[Part, bool]]:
    """Yields each layer with such a call, and whether it has no others."""
    calls = [
        any(arguments.get("training") is True for arguments in dicts_in(call))
        for call in part.described.get("inbound_nodes", ())
    ]
    is_always = (outer or all(calls)) if any(calls) else outer
    if is_always is not None:
        yield part, is_always
    for inner in part.parts:
        yield from _in_training(inner, is_always)


def _by_batch(layer: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
    rank = len(inputs.shape)
    others = [axis for axis in range(rank) if axis != layer.axis % rank]
    shape = [1 if axis in others else -1 for axis in range(rank)]
    beta, gamma = (
        None if each is None else tf.reshape(each, shape) for each in (layer.beta, layer.gamma)
    )
    mean, variance = tf.nn.moments(inputs, others, keepdims=True)
    return tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, layer.epsilon)
