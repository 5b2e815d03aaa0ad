"""The targets run loops over arrays whose length, or whose elements' size, is open."""

import numpy as np
import pytest

from tests.support.ops import uniform
from tests.support.twins import convert, run, save, tf, v1, weight
from tfzoo import load


def sequences():
    return v1.placeholder(tf.float32, [None, None, 3], "x")


def recurrent():
    steps, kernel = tf.transpose(sequences(), [1, 0, 2]), weight("kernel", (5, 2))
    first = tf.zeros([tf.shape(steps)[1], 2])
    return tf.scan(lambda state, x: tf.tanh(tf.concat([state, x], 1) @ kernel), steps, first)


def nested():
    return tf.map_fn(lambda rows: tf.map_fn(tf.nn.softmax, rows), sequences() * weight("w", (3,)))


def sliced():
    """The slice needs a size that the array has only after its first write."""
    return tf.map_fn(tf.nn.softmax, tf.concat([sequences() * weight("w", (3,))] * 2, 1))[:, 1]


def decoder():
    """It reads the array that it writes, and the values decide how long that grows."""
    state, kernel = tf.reduce_mean(sequences(), 1), weight("kernel", (3, 3))
    tokens = tf.TensorArray(tf.int32, 0, dynamic_size=True, clear_after_read=False)
    tokens = tokens.write(0, tf.argmax(state, 1, tf.int32))

    def step(count, tokens, state):
        last = tf.gather(kernel, tf.reshape(tokens.read(count - 1), [-1]))
        token = tf.argmax(state @ kernel + last, 1, tf.int32)
        return count + 1, tokens.write(count, token), state * 0.5

    def goes_on(count, tokens, state):
        return (count < 30) & ~tf.reduce_all(tf.abs(state) < 0.01)

    return tf.while_loop(goes_on, step, (1, tokens, state))[1].stack()


def growing():
    """It appends to a tensor whose length it reads, inside a branch inside another loop."""

    def longer(y):
        return [tf.concat([y, y[-1:] / tf.cast(tf.shape(y)[0], tf.float32)], 0)]

    def grown(row):
        first, shapes = [tf.reshape(row, [1, 3])], [tf.TensorShape([None, 3])]
        result = tf.while_loop(lambda y: tf.shape(y)[0] < 4, longer, first, shapes)
        return tf.nest.flatten(result)[0]

    def summed(row):
        return tf.cond(row[0] > 0, lambda: tf.reduce_sum(grown(row), 0), lambda: row)

    return tf.map_fn(summed, sequences()[:, 0] * weight("w", (3,), 1, 2))


@pytest.mark.parametrize("functional", [False, True], ids=["arrays", "lists"])
@pytest.mark.parametrize(
    ("build", "target"),
    [
        *((build, "tflite") for build in (recurrent, nested, sliced, decoder, growing)),
        (sliced, "onnx"),
        pytest.param(nested, "onnx", marks=pytest.mark.slow),
        pytest.param(decoder, "onnx", marks=pytest.mark.slow),
        (decoder, "ir"),
    ],
)
def test_a_loop_of_open_length_is_right(tmp_path, build, target, functional):
    model = load(convert(save(tmp_path, build, functional=functional), tmp_path, target))
    for shape in ((2, 4, 3), (1, 1, 3), (3, 150, 3)):
        feeds = {"x:0": uniform(*shape)}
        actual, expected = model(feeds)["y:0"], run(build, feeds, functional=functional)
        np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)


def test_a_loop_over_bytes_runs_in_tflite(tmp_path):
    def build():
        images = tf.cast(v1.placeholder(tf.uint8, [None, None, 4, 3], "x"), tf.float32)
        return tf.map_fn(lambda image: v1.image.resize(image, [5, 5]), images) * weight("w", (3,))

    feeds = {"x:0": uniform(2, 3, 4, 3, low=0, high=255).astype(np.uint8)}
    actual = load(convert(save(tmp_path, build), tmp_path, "tflite"))(feeds)["y:0"]
    np.testing.assert_allclose(actual, run(build, feeds), atol=1e-3)
