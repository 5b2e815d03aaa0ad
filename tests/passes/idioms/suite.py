"""The register of idioms. Each builds a model for training, and its twin for inference."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tests.support.twins import tf, v1, weight

ROWS = np.random.default_rng(3).uniform(-1, 1, (4, 6)).astype(np.float32)
STEPS = np.random.default_rng(4).uniform(-1, 1, (4, 3, 6)).astype(np.float32)
IMAGES = np.random.default_rng(5).uniform(-1, 1, (4, 6, 6, 3)).astype(np.float32)
WORDS = np.random.default_rng(6).integers(1, 9, (4, 3)).astype(np.int32)
DATA = {"rows:0": ROWS, "steps:0": STEPS, "images:0": IMAGES, "words:0": WORDS}


@dataclass
class Idiom:
    build: Callable
    feeds: dict = field(default_factory=dict)  # what its author feeds at inference, besides data
    doubt: str = ""  # the kind that it raises, where its checkpoint does not settle it
    doubt_with_resources: str = ""  # where resource variables make that another kind
    cure: dict = field(default_factory=dict)  # the `model` settings that then make it right
    guessed_right: bool = True  # whether it equals its twin without the cure


SUITE: dict[str, Idiom] = {}


def idiom(name=None, **facts):
    def register(build):
        assert (name or build.__name__) not in SUITE
        SUITE[name or build.__name__] = Idiom(build, **facts)
        return build

    return register


def data(name):
    value = DATA[f"{name}:0"]
    return v1.placeholder(value.dtype, (None, *value.shape[1:]), name)


def scalar(name, dtype=tf.float32):
    return v1.placeholder(dtype, [], name)


def dense(x, name, units=6):
    return x @ weight(f"{name}/kernel", (x.shape[-1], units)) + weight(f"{name}/bias", [units])


def hidden():
    return tf.tanh(dense(data("rows"), "first"))


def uniform(x):
    return tf.random.uniform(tf.shape(x))


def per_sample(x):
    return tf.random.uniform([tf.shape(x)[0], *[1] * (len(x.shape) - 1)])


def ones_where(condition):
    return tf.cast(condition, tf.float32)


def dropout(x, keep=0.5):
    return x / keep * tf.floor(keep + uniform(x))


def layer_idiom(name, in_training, at_inference=lambda h: h, **facts):
    """Registers a model with this step between its two layers."""

    def build(training):
        h = hidden()
        return dense(tf.reshape((in_training if training else at_inference)(h), (-1, 6)), "last")

    idiom(name, **facts)(build)
