"""Gives a Keras 3 layer the behaviour of an older release, where the two differ silently."""

from functools import partial, reduce
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.plain_ops import over_time, upsampled
from tfzoo.sources.tensorflow2.keras.stored import Description
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.tf import tf

_MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")
_PAIRWISE = {"Multiply": tf.multiply, "Maximum": tf.maximum, "Minimum": tf.minimum}
_LAST_TO_REPEAT_STATE = (2, 2)
_FIRST_TO_DROP_MASKS = (3, 16)
_ATTENTION = ("Attention", "AdditiveAttention", "MultiHeadAttention")
# These could upsample bilinearly, and did not record it. The last is TensorFlow 1.13 and 1.14.
_SILENT_ON_INTERPOLATION = ("2.2.3", "2.2.4", "2.2.4-tf")


def restore_behaviour(layer: Any, source: Description) -> None:
    kind = type(layer).__name__
    if kind in _MERGES:
        layer.compute_mask = _mask_of_all
    if kind in _PAIRWISE:  # Keras 3 leaves masked values out
        layer._merge_function = partial(reduce, _PAIRWISE[kind])
    if kind == "TimeDistributed":
        layer.call = partial(over_time, layer.layer)
        layer.compute_mask = partial(_mask_over_time, layer.layer)
    if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
        _keep_mask_beside_state(layer)
    if source.is_standalone:
        _restore_standalone(layer, source)


def hand_masks_on(model: Any, source: Description) -> None:
    """Has recurrent layers pass their input's mask on, as all releases before Keras 3.16 did."""
    kinds = keras.layers.RNN | keras.layers.Bidirectional | keras.layers.TimeDistributed
    for layer in model._flatten_layers():
        if isinstance(layer, kinds) and source.release < _FIRST_TO_DROP_MASKS:
            layer.supports_masking = True


def settle_upsampling(model: Any, source: Description, config: ModelConfig) -> None:
    """Makes those layers bilinear of which only the user knows it."""
    bilinear, unrecorded = config.bilinear_upsampling or [], _unrecorded_upsampling(source)
    if unknown := [name for name in bilinear if name not in unrecorded]:
        raise TfzooError(
            f"model.bilinear_upsampling names {listing(unknown)}, but the file leaves only these "
            f"layers' interpolation open: {listing(unrecorded, 20) or 'none'}. Correct the list."
        )
    for layer in model._flatten_layers():
        if layer.name in [name.replace("/", ".") for name in bilinear]:
            _upsample_without_half_pixels(layer)


def differs_from_last_keras_2(source: Description, config: ModelConfig) -> bool:
    """Tells whether the model has a layer that today's Keras 2 computes otherwise."""
    upsampling = [each.get("interpolation") for each in source.configs_of("UpSampling2D")]
    has_changed = source.is_standalone and (source.has_masks or "bilinear" in upsampling)
    needs_a_gpu = source.configs_of("CuDNNLSTM", "CuDNNGRU")
    return bool(has_changed or needs_a_gpu or config.bilinear_upsampling)


def doubts(source: Description, config: ModelConfig) -> list[Doubt]:
    """Returns the doubts about what the file's release did, where that is not restored."""
    if source.version == keras.__version__:
        return []
    changed = {
        "attention over masked steps": source.has_masks and source.configs_of(*_ATTENTION),
        "a RandomCrop layer": source.release >= (3,) and source.configs_of("RandomCrop"),
    }
    found = [
        Doubt.between(
            "keras_release",
            f"The model has {what}. tfzoo computes that as Keras {keras.__version__} does, "
            f"and Keras {source.version} may have differed.",
            [Alternative.of("accept that", {"model.trust_installed_keras": True})],
            "Or convert a SavedModel from the Keras that made the model.",
        )
        for what, is_there in changed.items()
        if is_there and not config.trust_installed_keras
    ]
    if (names := _unrecorded_upsampling(source)) and config.bilinear_upsampling is None:
        text = f"Keras {source.version} did not record the interpolation of {listing(names)}."
        choices = [
            Alternative.of("nearest, Keras's default", {"model.bilinear_upsampling": []}),
            Alternative.of("bilinear", {"model.bilinear_upsampling": names}),
        ]
        found.append(Doubt.between("keras_release", text, choices))
    return found


def _unrecorded_upsampling(source: Description) -> list[str]:
    layers = source.configs_of("UpSampling2D") if source.version in _SILENT_ON_INTERPOLATION else []
    return list(dict.fromkeys(each["name"] for each in layers if "interpolation" not in each))


def _upsample_without_half_pixels(layer: Any) -> None:
    layer.interpolation = "bilinear"
    layer.call = lambda inputs: upsampled(layer, tf.compat.v1.image.resize_bilinear, inputs)


def _restore_standalone(layer: Any, source: Description) -> None:
    kind = type(layer).__name__
    if kind == "UpSampling2D" and layer.interpolation == "bilinear":
        _upsample_without_half_pixels(layer)
    if kind == "Softmax":
        softmax = layer.call
        layer.call = lambda inputs, mask=None: softmax(inputs)
    directions = [layer.forward_layer, layer.backward_layer] if kind == "Bidirectional" else [layer]
    for each in directions:
        if isinstance(each, keras.layers.RNN):
            each.zero_output_for_mask = False
            if source.release <= _LAST_TO_REPEAT_STATE and not each.unroll:
                _give_state_while_masked(each)


def _keep_mask_beside_state(layer: Any) -> None:
    """Keras 3 forgets a sequence's mask when the layer is also given an initial state."""
    call = layer.call

    def with_mask(
        sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = False
    ) -> Any:
        mask = getattr(sequences, "_keras_mask", None) if mask is None else mask
        return call(sequences, initial_state=initial_state, mask=mask, training=training)

    layer.call = with_mask


def _give_state_while_masked(layer: Any) -> None:
    """Has the steps before the first unmasked one give the initial state, in place of zeros."""
    call = layer.call

    def with_state(
        sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = False
    ) -> Any:
        mask = getattr(sequences, "_keras_mask", None) if mask is None else mask
        results = call(sequences, initial_state=initial_state, mask=mask, training=training)
        if mask is None or initial_state is None:
            return results
        output, *states = tf.nest.flatten(results)
        start, seen = tf.nest.flatten(initial_state)[0], tf.cast(mask, output.dtype)
        if layer.return_sequences:
            start, seen = (
                start[:, None],
                tf.cumsum(seen[:, ::-1] if layer.go_backwards else seen, 1),
            )
        else:
            seen = tf.reduce_sum(seen, 1)
        output += start * (1 - tf.minimum(seen, 1))[..., None]
        return (output, *states) if states else output

    layer.call = with_state


def _mask_of_all(inputs: Any, mask: Any = None) -> Any:
    """Returns the steps that all masks keep. Keras 3 keeps those that any of them does."""
    masks = [each for each in mask or () if each is not None]
    return reduce(keras.ops.logical_and, masks) if masks else None


def _mask_over_time(inner: Any, inputs: Any, mask: Any = None) -> Any:
    """Returns the inner layer's mask, or else the steps in which anything is unmasked."""
    own = inner.compute_mask(inputs, mask)
    if own is not None or mask is None:
        return own
    inner_axes = tuple(range(2, len(mask.shape)))
    return keras.ops.any(mask, axis=inner_axes) if inner_axes else mask
