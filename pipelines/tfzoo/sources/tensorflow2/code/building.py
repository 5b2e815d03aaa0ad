"""Makes a graph and its weights of the model that the user's function returned."""

from collections.abc import Iterator
from importlib import metadata
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.sources.tensorflow2.code.loading import load
from tfzoo.sources.tensorflow2.code.order import Built, Order
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.stored import Description
from tfzoo.sources.tensorflow2.keras.tracing import trace
from tfzoo.sources.tensorflow2.keras.training_calls import TrainingCalls
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.tf import tf


def build(model: Any, order: Order) -> Built:
    if not isinstance(model, keras.Model):
        kind = type(model)
        raise TfzooError(
            f"It returns a {kind.__module__.partition('.')[0]}.{kind.__name__}, not a keras.Model"
        )
    whole = model if getattr(model, "inputs", None) else _with_inputs(model, order.config)
    load(model, order)
    # A `.weights.h5` names no release, and most are of one whose `predict` overrode such calls.
    release = order.version or ("3" if order.major == 3 else "2")
    calls = TrainingCalls(Description(None, release), order.config)
    calls.settle_norms_of_code(whole)
    contents = trace(whole, {}, is_users=True)
    assert contents.weights
    entries = contents.weights.entries
    arrays = {name: contents.weights.read(name) for name in entries}
    version = metadata.version("keras" if order.major == 3 else "tf_keras")
    doubts = [] if order.config.trust_installed_keras else _doubts(whole, order, version)
    notes = [f"{order.file.name}:{order.function} built the model, with Keras {version}."]
    meta = contents.meta.SerializeToString()
    return Built(meta, entries, arrays, notes + calls.notes, doubts + calls.doubts)


def _with_inputs(model: Any, config: ModelConfig) -> Any:
    """Returns a functional model round one that has no inputs of its own, such as a subclass."""
    specs = getattr(model, "_saved_model_inputs_spec", None)  # Keras 2's record of the first call
    shapes = list((getattr(model, "_build_shapes_dict", None) or {}).values())  # and Keras 3's
    shapes = shapes or [getattr(model, "_build_input_shape", None)]
    if config.inputs and all(each.shape for each in config.inputs):
        listed = [
            keras.Input(
                batch_shape=[None if size < 0 else size for size in each.shape or ()],
                name=each.tensor.removesuffix(":0"),
            )
            for each in config.inputs
        ]
        inputs = listed if len(listed) > 1 else listed[0]
    elif specs is not None:
        inputs = tf.nest.map_structure(lambda x: keras.Input(x.shape[1:], dtype=x.dtype), specs)
    elif len(shapes) == 1 and shapes[0] and all(isinstance(n, int | None) for n in shapes[0]):
        inputs = keras.Input(tuple(shapes[0][1:]), name="input")
    else:
        raise TfzooError(
            "The model does not give its input's shape. Give it, as in "
            "'model.inputs=[{tensor: input, shape: [-1, 28, 28]}]'"
        )
    return keras.Model(inputs, model(inputs))


def _doubts(model: Any, order: Order, version: str) -> list[Doubt]:
    """Returns a doubt where the same code built another model in the weights' own Keras."""
    if order.version is None:
        return []
    saved = Description(None, order.version)
    changed = list(dict.fromkeys(_changed_layers(model, saved, order.major)))
    if not changed:
        return []
    text = (
        f"Keras {order.version} saved the weights, and Keras {version} ran the code. Between "
        f"them changed {listing(changed, 4)}."
    )
    accept = Alternative.of("the code is right for today's", {"model.trust_installed_keras": True})
    otherwise = "First have the code state what the old release did."
    return [Doubt.between("keras_release", text, [accept], otherwise)]


def _changed_layers(model: Any, saved: Description, major: int) -> Iterator[str]:
    is_old, is_other = saved.release < (2, 3), saved.release[0] != major
    for layer in model._flatten_layers():
        gate, activation = (
            getattr(getattr(layer, key, None), "__name__", "")
            for key in ("recurrent_activation", "activation")
        )
        is_bilinear = getattr(layer, "interpolation", "") == "bilinear"
        makes_masks = getattr(layer, "mask_zero", False) or isinstance(layer, keras.layers.Masking)
        if gate == "sigmoid" and is_old:
            yield "the default recurrent_activation, which was hard_sigmoid"
        if "hard_sigmoid" in (gate, activation) and is_other:
            yield "the slope of hard_sigmoid, which is 0.2 in Keras 2"
        if is_bilinear and (is_old or saved.is_standalone):
            yield "bilinear upsampling, which was tf.compat.v1.image.resize_bilinear"
        if makes_masks and (is_other or saved.is_standalone):
            yield "what layers do with a mask"
