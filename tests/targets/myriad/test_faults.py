"""Layers that Intel's compiler gets wrong without a word, checked on the emulated blob."""

import numpy as np
import pytest

from tests.support.graphs import Net, assert_close, conv, needs_toolchain, weights
from tests.targets.myriad import random_networks
from tfzoo.compose.composer import Composer
from tfzoo.lowering.myriad import faults
from tfzoo.targets.myriad import plan, precautions, writer
from tfzoo.targets.myriad.precautions import Precautions
from tfzoo.tf import tf

pytestmark = needs_toolchain
v1 = tf.compat.v1
IMAGE = [1, 12, 14, 3]


def keras_prelu(x, *shape):
    return tf.nn.relu(x) + -(weights(*shape) * np.sqrt(np.prod(shape[:-1]))) * tf.nn.relu(-x)


def conv1d(x):
    return tf.nn.conv1d(x, weights(3, x.shape[-1], 5), 1, "SAME")


def conv3d(x):
    return tf.nn.conv3d(x, weights(1, 1, 1, 2, 3), [1] * 5, "SAME")


def large_bias(x):
    """The product with its input keeps the bias from being an output's, which the host adds."""
    return (conv(x, 8) * 0.01 + np.linspace(300, 600, 8, dtype=np.float32)) * x[..., :1]


def large_dense_bias(x):
    return (x @ (weights(64, 8) * 0.01) + 400) * x[:, :8]


def upsampled(x, size=3):
    enlarged = tf.nn.conv2d_transpose(x, weights(size, size, 4, 3), [1, 24, 28, 4], 2, "SAME")
    return tf.nn.relu(enlarged + 0.1)


def resized(method, size, **mode):
    return lambda x: method(conv(x), size, **mode)


bilinear, nearest = v1.image.resize_bilinear, v1.image.resize_nearest_neighbor
# The network, its input's shape, and the fix that it needs.
FAULTS = {
    "average": (lambda x: tf.nn.avg_pool2d(conv(x) + 1, 3, 1, "SAME"), IMAGE, "average_pool"),
    "even_average": (lambda x: tf.nn.avg_pool2d(conv(x) + 1, 4, 1, "SAME"), IMAGE, "average_pool"),
    "strided_average": (
        lambda x: tf.nn.avg_pool2d(conv(x) + 1, 3, 3, "SAME"),
        [1, 21, 22, 3],
        "average_pool",
    ),
    "average_1d": (lambda x: tf.nn.avg_pool1d(conv1d(x), 5, 1, "SAME"), [1, 40, 3], "average_pool"),
    "average_3d": (
        lambda x: tf.nn.avg_pool3d(conv3d(x), 3, 1, "SAME"),
        [1, 7, 8, 9, 2],
        "average_pool",
    ),
    "prelu_by_element": (lambda x: keras_prelu(conv(x), 12, 14, 4), IMAGE, "prelu"),
    "prelu_1d": (lambda x: keras_prelu(conv1d(x), 1, 5), [1, 20, 3], "prelu"),
    "negative_slope": (lambda x: tf.nn.leaky_relu(conv(x), -0.5), IMAGE, "prelu"),
    "large_bias": (large_bias, IMAGE, "weight_factor"),
    "large_dense_bias": (large_dense_bias, [1, 64], "weight_factor"),
    "bilinear_centres": (resized(bilinear, [24, 28], half_pixel_centers=True), IMAGE, "resize"),
    "nearest_centres": (resized(nearest, [16, 10], half_pixel_centers=True), IMAGE, "resize"),
    "nearest_corners": (resized(nearest, [24, 28], align_corners=True), IMAGE, "resize"),
}
# The emulator refuses a 3-D pool. The compiler's source says that the device approximates these
# resizes, but not how, and at these sizes its documented fallback picks the same pixels.
NOT_SHOWN_BY_EMULATION = {"average_3d", "nearest_centres", "nearest_corners"}


def without_the_rules(monkeypatch):
    monkeypatch.setattr(writer, "PASSES", [p for p in writer.PASSES if p not in faults.PASSES])
    monkeypatch.setattr(plan, "against_overflow", lambda *_: Precautions())


@pytest.mark.parametrize("name", FAULTS)
def test_a_known_fault_is_avoided_on_the_device(name, tmp_path, monkeypatch):
    build, shape, fix = FAULTS[name]
    net = Net(build, shape)
    built = net.check(tmp_path, compile=True, overlap_stages=0)
    assert built.places == ["device"]
    assert f"myriad_{fix}" in built.fixes

    if name not in NOT_SHOWN_BY_EMULATION:
        without_the_rules(monkeypatch)
        unmended = net.write(tmp_path, compile=True, overlap_stages=0)
        assert not random_networks.worst_error(unmended, net) < 0.05


def test_a_relu_behind_a_plain_transposed_convolution_is_kept(tmp_path, monkeypatch):
    net = Net(upsampled, IMAGE)
    built = net.check(tmp_path, compile=True, engine_rewrites=False)
    assert built.fixes == ["myriad_transposed_relu"]

    monkeypatch.setattr(faults, "keep_relu", lambda _: None)
    unmended = net.write(tmp_path, compile=True, engine_rewrites=False)
    assert random_networks.worst_error(unmended, net) > 0.05


def test_a_device_gets_the_options_that_mended_the_blob(tmp_path):
    for compiles in (True, False):
        (part,) = Net(large_bias, IMAGE).write(tmp_path, compile=compiles).written.runtime["parts"]
        assert part["myriad_options"]["MYRIAD_ENABLE_WEIGHTS_ANALYSIS"] == "NO"


def test_plain_layers_keep_their_own_stages(tmp_path):
    def build(x):
        pooled = tf.nn.avg_pool2d(keras_prelu(conv(x), 1, 1, 4), 2, 2, "VALID")
        enlarged = nearest(bilinear(pooled, [12, 14], align_corners=True), [24, 28])
        return enlarged + upsampled(x, size=2)

    built = Net(build, IMAGE).check(tmp_path, compile=True, engine_rewrites=False)
    assert built.fixes == []
    assert {"PReLU", "AvgPool", "Interpolate"} <= set(built.layers())


def test_the_epsilon_of_a_norm_reaches_the_blob(tmp_path):
    def build(x):
        return conv(x * tf.math.rsqrt(tf.reduce_mean(x * x, [1, 2], True) + 1e-12))

    net = Net(build, IMAGE)
    (result,) = net.check(tmp_path, compile=True).emulated({"x0:0": np.zeros(IMAGE)}).values()
    assert not result.any()


@pytest.mark.parametrize("mode", ["CONSTANT", "REFLECT"])
@pytest.mark.parametrize(
    ("shape", "first"), [([1, 4, 5, 6, 2], conv3d), ([1, 9, 3], lambda x: conv1d(x)[..., :1])]
)
def test_any_padding_stays_on_the_device(shape, first, mode, tmp_path):
    margins = [[0, 0], *[[2, 1]] * (len(shape) - 2), [0, 0]]
    built = Net(lambda x: tf.pad(first(x), margins, mode), shape).check(tmp_path, compile=True)
    assert built.places == ["device"]


@pytest.mark.parametrize(
    ("name", "cure"),
    [("average", "runs on the shaves"), ("large_bias", "without the compiler's weight factors")],
)
def test_an_unknown_fault_is_found_and_gets_a_safe_form(name, cure, tmp_path, monkeypatch):
    without_the_rules(monkeypatch)
    build, shape, _ = FAULTS[name]
    net = Net(lambda x: conv(tf.nn.relu(build(conv(x, 3, seed=2) / 100)), seed=3), shape)
    built = net.check(tmp_path, compile=True, simulate=True)
    assert built.places == ["device"]
    (note,) = built.written.notes
    assert cure in note


def test_an_unknown_fault_with_no_safe_form_moves_to_the_host(tmp_path, monkeypatch):
    without_the_rules(monkeypatch)
    net = Net(lambda x: conv(keras_prelu(conv(x), 12, 14, 4), seed=3), IMAGE)
    built = net.check(tmp_path, compile=True, simulate=True)
    (moved,) = built.myriad["moved_to_host"]
    assert (moved["op"], built.places) == ("PRelu", ["device", "host", "device"])
    assert "in the blob it put a result off" in built.written.notes[0]


def test_a_fault_is_found_in_a_part_that_is_called_many_times(tmp_path, monkeypatch):
    without_the_rules(monkeypatch)
    net = Net(lambda x: conv(tf.nn.avg_pool2d(conv(x) + 1, 3, 1, "SAME")), [48, 12, 14, 3])
    built = net.check(tmp_path, compile=True, simulate=True)
    assert built.myriad["parts"][0]["calls"] > 4
    assert "myriad_off_engine" in built.fixes


def test_a_loss_of_digits_that_shows_only_later_is_traced_to_its_layer(tmp_path):
    def build(x):
        return tf.tanh(tf.nn.relu(tf.add(x @ weights(8, 8), 2048, name="coarse")) - 2048)

    built = Net(build, [1, 8]).check(tmp_path, compile=True, simulate=True)
    assert [moved["layer"] for moved in built.myriad["moved_to_host"]] == ["coarse"]


def test_a_cut_is_mended_only_where_the_whole_was(tmp_path):
    def build(x):
        return tf.tanh(tf.nn.relu(tf.add(x @ weights(8, 8), 2048, name="coarse")) - 2048)

    lossy, config = Net(build, [1, 8]), Composer().compose(["target=ir_myriad"]).config
    config.cache = str(tmp_path / "cache")
    for name, whole, moved in (("a", lossy, ["coarse"]), ("b", Net(conv, IMAGE), [])):
        written = whole.write(tmp_path, compile=True, simulate=True).written
        (folder := tmp_path / name).mkdir()
        section = written.write_alike(lossy.frozen, config, folder).sections["myriad"]
        assert [each["layer"] for each in section["moved_to_host"]] == moved


def test_the_headroom_counts_the_compilers_own_factor(tmp_path):
    net = Net(lambda x: x @ np.full((8, 4), 2.0**-5, np.float32), [1, 8], span=(100, 101))
    fp16 = net.write(tmp_path, compile=True, simulate=True).myriad["fp16"]
    assert fp16["measured_on"] == "blob"
    assert fp16["largest_value"] == pytest.approx(8 * 100.5, rel=0.01)  # the output is a 32nd
    assert fp16["headroom"] == pytest.approx(65504 / fp16["largest_value"])


def test_the_factor_is_foreseen_for_large_sums_without_a_bias(tmp_path, monkeypatch):
    net = Net(lambda x: conv(x, 32) * 0.03, IMAGE, span=(-3000, 3000))
    built = net.check(tmp_path, compile=True, simulate=True)
    assert built.myriad["fp16"]["headroom"] > 8
    monkeypatch.setattr(precautions, "_HIGHEST_SCALED_SUM", np.inf)
    assert net.write(tmp_path, compile=True, simulate=True).myriad["fp16"]["headroom"] < 8


def test_attention_is_decomposed_for_the_device_and_loads_on_the_cpu(tmp_path):
    def build(x, mask):
        query, key, value = (
            tf.transpose(tf.reshape(x @ weights(16, 16, seed=seed), [1, 8, 2, 8]), [0, 2, 1, 3])
            for seed in range(3)
        )
        scores = tf.matmul(query, key, transpose_b=True) * 0.35 + mask
        return tf.nn.softmax(scores) @ value

    net = Net(build, [1, 8, 16], [1, 1, 8, 8])
    assert "ScaledDotProductAttention" in net.write(tmp_path, "ir").layers("model.xml")
    built = net.check(tmp_path, compile=True)
    assert (built.places, built.written.notes) == (["device"], [])


@pytest.mark.parametrize("seed", range(8))
def test_a_random_network_is_right(seed, tmp_path):
    net, recipe = random_networks.random_net(seed)
    built = random_networks.compile_net(seed, net, tmp_path)
    assert_close(built.emulated(net.feeds), net.expected(), random_networks.TOLERANCE)
    assert [note for note in built.written.notes if "would swallow" not in note] == [], recipe
