"""Keras models to which a rewrite for speed applies, beside the bare converters' files."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from scripts.benchmarks import one_thread
from scripts.benchmarks.one_thread import Subject
from scripts.benchmarks.workspace import Workspace


def _blocks() -> dict[str, tuple[tuple[int, ...], Callable[[Any], Any]]]:
    """Returns each model's input shape, and the function of its input."""
    from keras import applications, layers

    def conv(x: Any, filters: int, size: int = 3, activation: str | None = "relu") -> Any:
        return layers.Conv2D(filters, size, padding="same", activation=activation)(x)

    def after_upsampling(size: int, method: str) -> Callable[[Any], Any]:
        doubled = layers.UpSampling2D(interpolation=method)
        return lambda x: conv(conv(doubled(conv(x, 128)), 64, size), 8, 1)

    def summed(x: Any) -> Any:
        x = conv(x, 64, 1)
        return conv(layers.ReLU()(conv(x, 64, 3, None) + conv(x, 64, 1, None)), 8, 1)

    def heads(x: Any) -> Any:
        x = conv(x, 64, 1)
        return layers.Concatenate()([conv(x, filters, 3, None) for filters in (2, 2, 3)])

    image = (48, 48, 16)
    return {
        "A 1 x 1 convolution after a bilinear resize": (image, after_upsampling(1, "bilinear")),
        "A 3 x 3 convolution after doubling": (image, after_upsampling(3, "nearest")),
        "Two summed convolutions": (image, summed),
        "Three narrow heads": (image, heads),
        "Keras's ResNet50, which strides in its 1 x 1 layers": (
            (224, 224, 3),
            lambda x: applications.ResNet50(weights=None, classifier_activation=None)(x),
        ),
    }


def _subjects(work: Workspace) -> Iterator[Subject]:
    import keras

    for number, (name, (shape, build)) in enumerate(_blocks().items()):
        x, folder = keras.Input(shape, batch_size=1), work.folder("rewrites", str(number))
        keras.Model(x, build(x)).export(str(folder))
        yield Subject(name, folder, [np.random.default_rng(0).random((1, *shape), np.float32)])


def print_table(work: Workspace) -> None:
    one_thread.print_table(_subjects(work), work)
