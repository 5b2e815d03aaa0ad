"""Loops that never run, end early, or overwrite a variable without reading it."""

import numpy as np
import pytest

from tests.support.ops import uniform
from tests.support.twins import convert, run, save, tf, v1, weight
from tfzoo import load


def rows():
    return v1.placeholder(tf.float32, [None, 3], "x") * weight("w", (3,), 1, 2)


def count_of_positive(x):
    return tf.reduce_sum(tf.cast(x[:, 0] > 0, tf.int32))


def last_read():
    x = rows()
    array, count = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x), count_of_positive(x)

    def step(i, last):
        return i + 1, array.read(i) + 3

    return tf.while_loop(lambda i, last: i < count, step, (0, tf.ones([3])))[1]


def read_by_the_condition():
    def step(x, change):
        return x / 2, tf.reduce_sum(tf.abs(x))

    return tf.while_loop(lambda x, change: change > 0.1, step, (rows(), 1.0))[0]


def partly_filled():
    x = rows()
    array, count = tf.TensorArray(tf.float32, 8, element_shape=[3]), count_of_positive(x)

    def step(i, array):
        return i + 1, array.write(i, x[i] + 3)

    return tf.while_loop(lambda i, array: (i < count) & (i < 8), step, (0, array))[1].stack()


def map_of_some_rows():
    x = rows()
    return tf.map_fn(tf.tanh, tf.boolean_mask(x, x[:, 0] > 0))


def column_of_a_map():
    return map_of_some_rows()[:, 1]


@pytest.mark.parametrize(
    ("build", "target", "functional"),
    [
        (last_read, "ir", False),
        (last_read, "ir", True),
        (read_by_the_condition, "tflite", True),
        (partly_filled, "ir", True),
        (map_of_some_rows, "ir", False),
        (map_of_some_rows, "ir", True),
        (column_of_a_map, "tflite", True),
    ],
)
def test_a_loop_is_right_however_seldom_it_runs(tmp_path, build, target, functional):
    model = load(convert(save(tmp_path, build, functional=functional), tmp_path, target))
    for signs in ([1, 1, 1, 1], [-1, -1, -1], [1, -1, 1, -1, -1], [-1]):
        x = np.abs(uniform(len(signs), 3)) * np.float32(signs)[:, None]
        expected = run(build, {"x:0": x}, functional=functional)
        np.testing.assert_allclose(model({"x:0": x})["y:0"], expected, atol=1e-5, strict=True)
