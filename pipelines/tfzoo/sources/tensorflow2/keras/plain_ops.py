"""Has some layers compute their result with fewer and plainer ops than Keras 3 picks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo_runtime.tf import tf


def use_plain_ops(layer: Any) -> None:
    if isinstance(layer, keras.layers.TimeDistributed):
        own = layer.call  # in training, a batch norm inside it takes each step's own statistics
        layer.call = lambda inputs, training=None, mask=None: (
            own if training else partial(over_time, layer.layer)
        )(inputs, training=training, mask=mask)
    if isinstance(layer, keras.layers.UpSampling2D) and layer.interpolation == "nearest":
        resize = tf.compat.v1.image.resize_nearest_neighbor
        layer.call = lambda inputs: upsampled(layer, resize, inputs)


def upsampled(layer: Any, resize: Callable[[Any, Any], Any], inputs: Any) -> Any:
    is_planar = layer.data_format == "channels_first"
    pixels = tf.transpose(inputs, (0, 2, 3, 1)) if is_planar else inputs
    sizes = keras.ops.shape(pixels)[1:3]
    resized = resize(pixels, [size * by for size, by in zip(sizes, layer.size, strict=True)])
    return tf.transpose(resized, (0, 3, 1, 2)) if is_planar else resized


def over_time(inner: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
    """Returns the result for all steps as one batch. Keras 3 repeats the layer for each step."""

    def as_batch(tensor: Any) -> Any:
        return tf.reshape(tensor, [-1, *keras.ops.shape(tensor)[2:]])

    takes_mask = mask is not None and len(mask.shape) > 2 and inner._call_has_mask_arg
    result = inner(
        as_batch(inputs),
        training=bool(training),
        **({"mask": as_batch(mask)} if takes_mask else {}),
    )
    batch, steps, *_ = keras.ops.shape(inputs)
    sizes = [steps, *keras.ops.shape(result)[1:]]
    return tf.reshape(result, [-1 if all(isinstance(n, int) for n in sizes) else batch, *sizes])
