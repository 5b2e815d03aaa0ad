"""The ranges and the weights that calibration chooses, and how they reach each target's file."""

import numpy as np
import onnx
import pytest

import tfzoo
from tests.targets.portable.helpers import v1, weights
from tfzoo.targets.int8.calibration import ranges
from tfzoo.targets.int8.calibration.layers import Flow, Layer, Link
from tfzoo.targets.int8.calibration.plan import Plan
from tfzoo.targets.int8.calibration.rounding import rounded
from tfzoo.targets.int8.calibration.statistics import Statistics
from tfzoo.tf import tf
from tfzoo_runtime.ov import ov

FAINT = np.geomspace(1, 1 / 100, 16, dtype=np.float32)
PICTURES = np.random.default_rng(0).random((80, 8, 8, 3), np.float32)


def correlated(count, seed):
    mixing = weights(6, 64)
    return np.random.default_rng(seed).standard_normal((count, 6), np.float32) @ mixing + 2


def dense(name, source, kernel, **more):
    bias = np.zeros(kernel.shape[1], np.float32)
    return Layer(name, source, name, -1, kernel.copy(), (1, 0), bias=bias, **more)


@pytest.mark.parametrize("per_channel", [True, False])
def test_rounding_beats_the_nearest_levels_and_keeps_their_grid(per_channel):
    kernel, unseen = weights(64, 32), correlated(500, seed=2)
    made = rounded(dense("y", "x", kernel, levels=64, per_channel=per_channel), correlated(300, 1))
    nearest = np.rint(kernel / made.steps) * made.steps
    errors = unseen @ (made.kernel - kernel) + made.bias
    assert np.square(errors).mean() < 0.1 * np.square(unseen @ (nearest - kernel)).mean()
    assert np.abs(errors.mean(0)).max() < 0.3 * errors.std()
    assert np.all(np.abs(made.levels).max(0 if per_channel else None) == 64)


def test_dead_inputs_and_outputs_stay_zero():
    made = rounded(dense("y", "x", np.zeros((4, 3), np.float32)), np.zeros((1, 4), np.float32))
    assert not made.kernel.any()
    assert not made.bias.any()


def measured(values, axis=-1):
    statistics = Statistics(axis, len(values), keeps_rows=True)
    for value in values:
        statistics.add(value, np.random.default_rng(0))
    return statistics


def test_a_rare_outlier_is_cut_off_and_a_common_peak_is_not():
    values = np.random.default_rng(0).random((200, 256, 256), np.float32)
    values[0, 0, 0] = 4
    assert ranges.widest(measured(values)) == (0, 4)
    assert ranges.least_error(measured(values)).high < 3.8
    values[:, 0, 0] = 4
    assert ranges.least_error(measured(values)).high == pytest.approx(4, rel=0.1)


def test_infinities_and_open_channels_leave_a_range():
    values = [np.float32([[-np.inf, 1]]), np.float32([[-2, np.nan, 3]])]
    assert ranges.widest(measured(values)) == (-2, 3)


@pytest.mark.parametrize(
    ("scales", "pinned", "is_changed"), [(FAINT, [], True), (FAINT, ["a"], False), (1, [], False)]
)
def test_equalisation_is_exact_and_only_where_it_is_free_and_useful(scales, pinned, is_changed):
    first, second = np.eye(16, dtype=np.float32) * scales, weights(16, 4)
    layers = [dense("a", "x", first), dense("y", "b", second)]
    inputs = np.random.default_rng(0).standard_normal((40, 8, 16), np.float32)
    observed = ({"x": x, "b": np.maximum(x @ first, 0)} for x in inputs)
    plan = Plan(Flow({"x", "y"}, layers, [Link(["a", "b"])], set(pinned)), observed, 40)
    new_first, new_second = (each.kernel for each in plan.weights(in_int8=[]))
    assert (not np.array_equal(new_first, first)) == is_changed
    np.testing.assert_allclose(new_first @ new_second, first @ second, atol=1e-6)


def convolved(x, kernel, scales=1):
    bias = weights(kernel.shape[-1], seed=kernel.size) / 4
    return tf.nn.bias_add(tf.nn.conv2d(x, kernel * scales, 1, "SAME"), bias * scales)


def with_faint_channels():
    """The faint channels count as much as the others, so rounding them away ruins the result."""
    x, back = v1.placeholder(tf.float32, [1, 8, 8, 3], "x"), 1 / FAINT[:, None]
    x = tf.nn.relu(convolved(x, weights(3, 3, 3, 16), FAINT))
    x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")
    x = tf.nn.relu(x + convolved(x, weights(1, 1, 16, 16) * back, FAINT))
    x = tf.nn.depthwise_conv2d(x, weights(3, 3, 16, 2) * back, [1] * 4, "SAME")
    x = tf.nn.relu6(convolved(x, weights(1, 1, 32, 16)))
    x = tf.nn.depthwise_conv2d(x, weights(3, 3, 16, 1), [1] * 4, "SAME")
    shared = tf.constant(weights(3, 3, 16, 16))
    x = tf.nn.conv2d(tf.nn.relu(tf.nn.conv2d(x, shared, 1, "SAME")), shared, 1, "SAME")
    x = tf.matmul(tf.reduce_mean(x, [1, 2]), weights(16, 16) * FAINT) + FAINT
    return [tf.matmul(tf.nn.relu(x), weights(16, 32) * back, name="y")]


def stored_kernels(result, target):
    if target == "onnx":
        constants = onnx.load(result.folder / "model.onnx").graph.initializer
        arrays = map(onnx.numpy_helper.to_array, constants)
    else:
        nodes = ov.Core().read_model(result.folder / "model.xml").get_ops()
        arrays = (node.data.copy() for node in nodes if node.get_type_name() == "Constant")
    return [each for each in arrays if each.dtype == np.int8 and each.size > 100]


@pytest.mark.parametrize("target", ["ir", "onnx", "tflite"])
def test_faint_channels_survive_and_no_sum_can_overflow(convert_graph, tmp_path, target):
    np.savez(tmp_path / "data.npz", x=PICTURES)
    settings = "target.precision=int8", f"model.data={tmp_path}/data.npz", "benchmark.max_drop=1"
    result = convert_graph(with_faint_channels, target, *settings)
    assert result.manifest["quantisation"]["checks"][0]["loss"] < 0.03
    if target != "tflite":
        peaks = {each.size: np.abs(each).max() for each in stored_kernels(result, target)}
        assert peaks.pop(3 * 3 * 16) == 127  # depthwise
        assert set(peaks.values()) <= {63, 64}


@pytest.mark.parametrize("target", ["ir", "onnx", "tflite"])
def test_layers_before_and_after_a_loop_are_quantised(convert_graph, tmp_path, target):
    def build():
        x = tf.reshape(v1.placeholder(tf.float32, [1, 8, 8, 3], "x"), [1, 192])
        x = tf.nn.relu(tf.matmul(x, weights(192, 32)))
        count = tf.cast(tf.reduce_max(x) > 1, tf.int32) + 1
        step = lambda n, x: (n + 1, tf.tanh(tf.matmul(x, weights(32, 32))))  # noqa: E731
        _, x = tf.while_loop(lambda n, _: n < count, step, (0, x))
        return [tf.matmul(x, weights(32, 32, seed=1), name="y")]

    np.savez(tmp_path / "data.npz", x=PICTURES)
    settings = "target.precision=int8", f"model.data={tmp_path}/data.npz", "benchmark.max_drop=0.1"
    result = convert_graph(build, target, *settings)
    section = result.manifest["quantisation"]
    assert (section["layers"], section["float_layers"]) == (2, [])
    expected = tfzoo.load(convert_graph(build, "frozen_pb"))(PICTURES[:1] / 2)["y:0"]
    np.testing.assert_allclose(tfzoo.load(result)(PICTURES[:1] / 2)["y:0"], expected, atol=0.05)


def test_squeeze_and_excitation_is_quantised_on_ir(convert_graph, tmp_path):
    def build():
        x = v1.placeholder(tf.float32, [1, 8, 8, 3], "x")
        x = tf.nn.relu(convolved(x, weights(3, 3, 3, 32)))
        gate = tf.nn.relu(convolved(tf.reduce_mean(x, [1, 2], True), weights(1, 1, 32, 24)))
        gate = tf.sigmoid(convolved(gate, weights(1, 1, 24, 32, seed=1) * 4, 2))
        return [tf.identity(convolved(x * gate, weights(1, 1, 32, 8)), "y")]

    np.savez(tmp_path / "data.npz", x=PICTURES)
    result = convert_graph(build, "ir", "target.precision=int8", f"model.data={tmp_path}/data.npz")
    assert result.manifest["quantisation"]["weight_share"] == 0.25
