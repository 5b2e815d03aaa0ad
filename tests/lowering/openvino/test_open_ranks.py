"""Tensors whose rank the graph leaves open, which OpenVINO's CPU plugin does not take."""

import numpy as np

from tests.support.ops import uniform
from tests.support.twins import convert, run, save, tf, v1, weight
from tfzoo import load


def test_an_input_of_unknown_rank_takes_that_of_a_sample(tmp_path):
    def build():
        return tf.tanh(v1.placeholder(tf.float32, None, "x") * weight("w", ()))

    np.savez(tmp_path / "sample.npz", **{"x:0": uniform(2, 3)})
    verify = {"inputs": str(tmp_path / "sample.npz")}
    model = load(convert(save(tmp_path, build), tmp_path, "ir", verify=verify))
    feeds = {"x:0": uniform(4, 5)}
    np.testing.assert_allclose(model(feeds)["y:0"], run(build, feeds), atol=1e-6)


def test_a_squeeze_before_a_scale_drops_a_batch_of_one(tmp_path):
    def build():
        x = v1.placeholder(tf.float32, [None, 3], "x") @ weight("w", (3, 2))
        return tf.tanh(tf.squeeze(x)) * weight("scale", (2,))

    model = load(convert(save(tmp_path, build), tmp_path, "ir"))
    for feeds in ({"x:0": uniform(1, 3)}, {"x:0": uniform(4, 3)}):
        np.testing.assert_allclose(model(feeds)["y:0"], run(build, feeds), atol=1e-6, strict=True)
