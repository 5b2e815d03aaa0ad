"""Weights that FP16 rounds too coarsely, and biases that swallow the signal."""

import numpy as np
import pytest

from tests.support.graphs import Net, assert_close, conv, needs_toolchain, weights
from tfzoo.tf import tf

NEAR_ONE = {"span": (0.97, 1)}


def cancelling(*shape, axes):
    """Returns large weights whose sum over these axes is zero, as an edge detector's is."""
    values = np.random.default_rng(3).normal(size=shape) * 20
    return np.float32(values - values.mean(axes, keepdims=True))


def differences(x):
    """Both halves of the input are equal, so all that is left is what FP16 rounds away."""
    large = cancelling(8, 4, axes=0) * 10
    kernel = np.concatenate([large, weights(8, 4) - large])
    return tf.matmul(tf.concat([x, x], -1), kernel, name="delicate") + weights(4)


def of_twins(layer, shape, axis):
    """Returns a layer whose kernel nearly cancels between two copies of each channel."""
    large = cancelling(*shape, axes=0) * 10
    kernel = np.concatenate([large, weights(*shape) - large], axis)
    return lambda x: layer(tf.concat([x, x], -1), kernel)


def depthwise(x):
    """Its input is the same in each row, and its taps nearly cancel from row to row."""
    channels = x.shape[-1]
    kernel = cancelling(3, 3, channels, 1, axes=0) * 10 + weights(3, 3, channels, 1)
    rows = tf.concat([x[:, :1]] * 6, 1)
    return tf.nn.depthwise_conv2d(rows, kernel, [1] * 4, "VALID") + weights(channels)


def plain(strides):
    def layer(x, kernel):
        return tf.nn.conv2d(x, kernel, strides, "SAME") + weights(8)

    return of_twins(layer, (3, 3, 4, 8), 2)


def transposed(x, kernel):
    return tf.nn.conv2d_transpose(x, kernel, [1, 16, 16, 8], 2)


@pytest.mark.parametrize("compile", [False, pytest.param(True, marks=needs_toolchain)])
@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (differences, [1, 8]),
        (plain(1), [1, 8, 8, 4]),
        (depthwise, [1, 8, 8, 48]),
        pytest.param(differences, [1, 20, 8], marks=pytest.mark.slow),
        pytest.param(plain(2), [8, 9, 9, 4], marks=pytest.mark.slow),
        pytest.param(of_twins(transposed, (3, 3, 8, 4), 3), [1, 8, 8, 4], marks=pytest.mark.slow),
    ],
    ids=["dense", "convolution", "depthwise", "rows", "batch", "transposed"],
)
def test_weights_that_cancel_are_stored_in_two_parts(build, shape, compile, tmp_path):
    built = Net(build, shape).check(tmp_path, compile=compile, simulate=True)
    assert "fp16_two_parts" in built.fixes
    assert built.myriad["device_mac_share"] == 1
    assert built.myriad["moved_to_host"] == []


def test_only_the_layer_at_fault_is_split(tmp_path):
    def build(x):
        return tf.tanh(differences(tf.tanh(x @ weights(8, 8)))) @ weights(4, 4)

    built = Net(build, [1, 8]).check(tmp_path)
    (fix,) = (fix for fix in built.written.fixes if fix.name == "fp16_two_parts")
    assert fix.nodes == ["delicate"]


def test_a_saturated_softmax_does_not_hide_the_layer(tmp_path):
    def build(x):
        return tf.nn.softmax(tf.concat([differences(x), x[:, :1] / 100 + 14], 1))

    assert "fp16_two_parts" in Net(build, [1, 8]).write(tmp_path).fixes


def test_a_split_layer_keeps_all_of_its_bias(tmp_path):
    kernel = np.full((8, 4), 8, np.float32)  # FP16 holds these, and not the bias
    net = Net(lambda x: x @ kernel - np.float32([63.016, 63.047, 63.11, 63.2]), [1, 8], **NEAR_ONE)
    assert "fp16_two_parts" in net.check(tmp_path).fixes


def test_an_error_that_is_the_same_for_all_inputs_goes_into_the_bias(tmp_path):
    kernel = cancelling(64, 4, axes=0)
    net = Net(lambda x: (x / 100 + 1) @ kernel + weights(4) / 10, [1, 64])
    built = net.check(tmp_path)
    assert "fp16_corrected_bias" in built.fixes
    assert "fp16_two_parts" not in built.fixes


def test_ordinary_weights_are_left_alone(tmp_path):
    built = Net(lambda x: conv(tf.nn.relu(conv(x) + 0.1)), [1, 8, 8, 4]).check(tmp_path)
    assert not [name for name in built.fixes if name.startswith("fp16")]


@needs_toolchain
@pytest.mark.parametrize("ending", [lambda y: y, lambda y: tf.reshape(tf.nn.relu(y), [2, 2]) / 3])
def test_a_bias_that_would_swallow_the_signal_is_added_on_the_host(ending, tmp_path):
    net = Net(lambda x: ending(x @ (weights(8, 4) / 10) + (1000 + weights(4))), [1, 8])
    built = net.write(tmp_path, compile=True, simulate=True)
    assert built.places == ["device", "host"]
    assert "swallow" in built.myriad["moved_to_host"][0]["reason"]
    for name, values in built.emulated(net.feeds).items():
        np.testing.assert_allclose(values, net.expected()[name], rtol=0, atol=1e-3)


@needs_toolchain
@pytest.mark.slow
def test_a_large_bias_between_two_layers_is_added_on_the_host(tmp_path):
    def build(x):
        return tf.tanh(tf.nn.relu(x @ weights(8, 8) + 2048) - 2048) @ weights(8, 8)

    net = Net(build, [1, 8])
    built = net.write(tmp_path, compile=True, simulate=True)
    assert built.places == ["device", "host", "device"]
    assert_close(built.emulated(net.feeds), net.expected(), 5e-3)


def test_a_bias_of_the_signals_size_stays_on_the_device(tmp_path):
    assert Net(lambda x: x @ weights(8, 4) + 5, [1, 8]).check(tmp_path).places == ["device"]
