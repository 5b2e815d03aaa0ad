"""A constant output counts as compared only where no input's value can change it."""

import numpy as np
import pytest

from tests.support.twins import convert, save, tf, v1, weight
from tfzoo import TfzooError, load


def saved(folder, compute):
    def build():
        x = v1.placeholder(tf.float32, [None, 4], "x")
        return compute(x, weight("w", (4, 3)))

    return save(folder, build)


def test_an_output_of_shapes_alone_passes(tmp_path):
    result = convert(saved(tmp_path, lambda x, w: tf.shape(x @ w)[1] * tf.rank(x)), tmp_path)
    assert result.manifest["verify"]["verdict"] == "passed"


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "onnx", "tflite", "ir"])
def test_a_table_that_the_user_names_needs_no_input(tmp_path, target):
    prefix = saved(tmp_path, lambda x, w: tf.tile([[0.5, 2]], [3, 1]))
    model = load(convert(prefix, tmp_path, target, benchmark={"runs": 1}))
    np.testing.assert_array_equal(model({})["y:0"], [[0.5, 2]] * 3)


@pytest.mark.parametrize(
    "compute",
    [
        lambda x, w: tf.size(tf.where(x - x > 1)),
        lambda x, w: tf.reduce_sum(x - x) + tf.cast(tf.shape(x)[1], tf.float32),
    ],
    ids=["a size that values decide", "values beside a size"],
)
def test_any_other_constant_output_is_inconclusive(tmp_path, compute):
    with pytest.raises(TfzooError, match="inconclusive"):
        convert(saved(tmp_path, compute), tmp_path)
