"""`target.precision=float16` and `int8_weights`, which need no data."""

import numpy as np
import pytest

import tfzoo
from tests.targets.portable.helpers import small_network, v1, verdict, weights
from tfzoo.targets.compression import Compressor, Constant
from tfzoo.tf import tf

each_target = pytest.mark.parametrize("target", ["ir", "onnx", "tflite"])
each_precision = pytest.mark.parametrize(
    ("precision", "share"), [("float16", 0.6), ("int8_weights", 0.4)]
)


def words_in_a_loop():
    words = v1.placeholder(tf.int32, [None], "words")
    vectors = tf.gather(weights(100, 128) * 9, words)
    kernel = tf.constant(weights(128, 128) / 2)

    def step(number, state):
        return number + 1, tf.tanh(state @ kernel + vectors[number])

    _, state = tf.while_loop(lambda n, _: n < tf.size(words), step, [0, tf.zeros([1, 128])])
    return [tf.matmul(state, weights(128, 32), name="y")]


def compressed(precision, *values):
    constants = [Constant(place, value, True) for place, value in enumerate(values)]
    return dict(Compressor(precision).compressed(constants))


def size_of(result):
    return sum(f.stat().st_size for f in result.folder.glob("model.*") if f.suffix != ".json")


@each_target
@each_precision
@pytest.mark.parametrize(
    ("build", "count"),
    [
        (small_network, 9 * 64 * 35),
        pytest.param(words_in_a_loop, 128 * 260, marks=pytest.mark.slow),
    ],
)
def test_it_is_smaller_and_verified(convert_graph, target, precision, share, build, count):
    result = convert_graph(build, target, f"target.precision={precision}")
    assert (verdict(result), result.manifest["precision"]) == ("passed", precision)
    assert 0 < result.manifest["verify"]["error"] < 0.03
    graph_bytes = 25_000 if build is words_in_a_loop else 0
    assert size_of(result) < share * 4 * count + graph_bytes


@each_target
def test_weights_that_need_their_digits_fail(convert_graph, target):
    def build():
        kernel = weights(16, 16)
        kernel[:2] = [[300], [-300]]  # they cancel out, and take up the levels of each column
        kernel[2:, :2] = [300, -300]  # and these those of each row
        x = v1.placeholder(tf.float32, [1, 15], "x")
        return [tf.matmul(tf.concat([x[:, :1], x], 1), kernel)[:, 2:]]

    with pytest.raises(tfzoo.TfzooError) as failure:
        convert_graph(build, target, "target.precision=int8_weights")
    assert failure.value.sections["verify"]["verdict"] == "failed"


def test_a_model_without_weights_is_not_labelled_smaller(convert_graph):
    with pytest.raises(tfzoo.TfzooError, match="finds no float32 weights"):
        convert_graph(
            lambda: [tf.tanh(v1.placeholder(tf.float32, [1, 4], "x"))],
            "tflite",
            "target.precision=float16",
        )


@pytest.mark.parametrize("axis", [0, 1])
def test_each_channel_has_its_own_scale(axis):
    value = weights(32, 32) * np.expand_dims(np.logspace(-4, 0, 32, dtype=np.float32), 1 - axis)
    made = compressed("int8_weights", value)[0]
    error = np.abs(made.values * made.scales - value).max(1 - axis)
    assert (error < np.abs(value).max(1 - axis) / 250).all()


def test_what_float16_cannot_hold_stays():
    assert compressed("float16", weights(8, 8) * 1e6) == {}


def test_the_smallest_kernels_keep_16_bits():
    made = compressed("int8_weights", weights(64, 64), weights(8, 8), weights(32, 32))
    assert [made[place].values.dtype for place in range(3)] == ["int8", "float16", "int8"]


@pytest.mark.parametrize("target", ["ir", "onnx"])
def test_an_outlier_coarsens_only_its_block(convert_graph, target):
    kernel = weights(256, 256)
    np.fill_diagonal(kernel, 20)

    def build():
        return [tf.matmul(v1.placeholder(tf.float32, [None, 256], "x"), kernel, name="y")]

    result = convert_graph(build, target, "target.precision=int8_weights")
    errors = np.abs(tfzoo.load(result)(np.eye(256))["y:0"] - kernel)
    assert np.mean(errors < 0.002) > 0.74
    assert size_of(result) < 0.3 * kernel.nbytes
