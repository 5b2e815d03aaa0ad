"""Strings that a target can move, or make from numbers."""

import numpy as np
import pytest

from tests.support.ops import uniform
from tests.support.twins import convert, run, save, tf, v1, weight
from tfzoo import TfzooError, load


def scores():
    return v1.placeholder(tf.float32, [None, 3], "x") @ weight("w", (3, 12))


@pytest.mark.parametrize("target", ["onnx", "tflite"])
@pytest.mark.parametrize("is_best", [True, False])
def test_classes_are_given_as_text(tmp_path, is_best, target):
    def build():
        every = tf.tile(tf.range(12)[None], [tf.shape(logits := scores())[0], 1])
        return tf.as_string(tf.argmax(logits, 1)[:, None] if is_best else every)

    feeds = {"x:0": uniform(9, 3)}
    actual = load(convert(save(tmp_path, build), tmp_path, target))(feeds)["y:0"]
    np.testing.assert_array_equal(actual, run(build, feeds))


def test_floats_as_text_are_refused_by_name(tmp_path):
    prefix = save(tmp_path, lambda: tf.as_string(scores(), name="text"))
    with pytest.raises(TfzooError, match=r"only plain integers.* text \(AsString\)"):
        convert(prefix, tmp_path, "onnx", verify={"search_seconds": 0})


@pytest.mark.parametrize("target", ["onnx", "tflite"])
def test_strings_are_chosen_in_a_conditional(tmp_path, target):
    def build():
        words = [v1.placeholder(tf.string, [2], name) for name in ("first", "second")]
        return tf.cond(scores()[0, 0] > 0, lambda: words[0], lambda: tf.gather(words[1], [1, 0]))

    model = load(convert(save(tmp_path, build, functional=True), tmp_path, target))
    words = {"first:0": np.array([b"a", b"bc"], object), "second:0": np.array([b"", b"d"], object)}
    for feeds in (words | {"x:0": sign * uniform(1, 3)} for sign in (1, -1)):
        np.testing.assert_array_equal(model(feeds)["y:0"], run(build, feeds, functional=True))
