"""Synthetic samples are realistic, and fit what the graph does with them."""

import numpy as np
import pytest

from tests.support.graphs import Net
from tests.support.twins import frozen, save, tf, v1, weight
from tfzoo.config.model import ModelConfig
from tfzoo.data.synthetic import Synthetic
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.realistic import realistic
from tfzoo.tf import run_graph


def sample_of(model, number=0, seed=0):
    return Synthetic(model, ModelConfig(), seed).sample(number, model.inputs)


@pytest.mark.parametrize("number", range(7))
@pytest.mark.parametrize(
    ("shape", "across"), [((2, 40, 50, 3), 2), ((1, 3, 40, 50), 3), ((1, 784), 1), ((2, 4000), 1)]
)
def test_neighbouring_pixels_and_samples_of_sound_are_alike(shape, across, number):
    values = realistic(shape, number, np.random.default_rng(0))
    assert values.shape == shape
    assert 0 <= values.min() < values.max() < 1
    assert np.abs(np.diff(values, axis=across)).mean() < 0.8 * values.std()


def test_a_photograph_fills_the_range_and_hardly_depends_on_the_seed(tmp_path):
    prefix = save(
        tmp_path, lambda: v1.placeholder(tf.float32, [1, 32, 32, 3], "x") * weight("w", [])
    )
    model = frozen(prefix, inputs=[{"tensor": "x", "range": [-1, 1]}])
    first, other = (sample_of(model, seed=seed)["x:0"] for seed in (0, 1))
    assert -1 <= first.min() < -0.9 < 0.7 < first.max() <= 1
    assert 0 < np.abs(first - other).max() < 0.05


def test_a_mask_and_its_words_are_padded_alike(tmp_path):
    def build():
        words, mask = (v1.placeholder(tf.int32, [2, 20], name) for name in ("words", "mask"))
        return tf.gather(weight("table", [500]), words) * tf.cast(mask, tf.float32)

    model = frozen(save(tmp_path, build))
    assert sample_of(model)["mask:0"].all()
    padded = sample_of(model, 1)
    lengths = padded["mask:0"].sum(axis=1)
    assert 0 < lengths.min() < lengths.max() < 20
    np.testing.assert_array_equal(padded["mask:0"], np.arange(20) < lengths[:, None])
    assert not padded["words:0"][padded["mask:0"] == 0].any()


def whole(*shape):
    return v1.placeholder(tf.int32, shape)


NEEDS = {
    "a shape": lambda x: tf.reshape(x, whole(2)),
    "a permutation": lambda x: tf.transpose(x, whole(3)),
    "a divisor": lambda x: x * tf.cast(7 // whole(4), tf.float32),
    "a size": lambda x: tf.image.resize(x, whole(2)),
    "strides": lambda x: tf.strided_slice(x, whole(3), whole(3), whole(3)),
    "two in turn": lambda x: tf.reshape(tf.transpose(x, whole(3)), whole(2)),
}


@pytest.mark.parametrize("need", NEEDS)
def test_integers_are_found_that_the_graph_runs_on(need, tmp_path):
    def build():
        return NEEDS[need](v1.placeholder(tf.float32, [2, 3, 4], "x") * weight("w", []))

    model = frozen(save(tmp_path, build))
    for number in range(3):
        assert "y:0" in run_graph(model.reference, ["y:0"], sample_of(model, number))


def test_values_that_do_not_fit_the_inputs_are_no_sample():
    """The search for a built-in batch meets this where an image's height is its first axis."""
    frozen = Net(lambda x: x * 2, [2, None, 3], sizes=[[2, 5, 3]]).frozen
    with pytest.raises(NoSample, match="takes the shape"):
        Synthetic(frozen, ModelConfig(), 0).complete({"x0:0": np.ones((4, 5, 3))}, 0, frozen.inputs)
