import numpy as np
import pytest

from tests.support.graphs import Net, assert_close, conv, needs_toolchain, weights
from tests.support.myriad_layers import SHAPE, instance_norm
from tfzoo.config.model import InputConfig
from tfzoo.config.schema import Config
from tfzoo.lowering.myriad import calibration
from tfzoo.lowering.myriad.rounding import round_to_fp16
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.openvino import compile_for_cpu
from tfzoo_runtime.ov import ops, ov

NEAR_ONE = 1 + weights(512, 8)
BYTES = {"span": (250, 255)}


def wide(x):
    return tf.matmul(x, NEAR_ONE, name="wide")


def largest_activation(built, feeds):
    """Measured on the written IR, apart from what the manifest claims."""
    model = ov.Core().read_model(built.folder / "device_0.xml")
    for node in model.get_ops():
        if node.get_type_name() not in ("Constant", "Parameter", "Result"):
            model.add_outputs(node.outputs())
    return max(np.abs(value).max() for value in compile_for_cpu(model)(list(feeds.values())))


@pytest.mark.parametrize(
    "ending",
    [
        lambda y: tf.nn.relu(y + 1000) @ (weights(8, 4) / 100),
        lambda y: tf.tanh(y * 1e-5),
        lambda y: tf.tanh(y),
        lambda y: tf.sqrt(y),
        lambda y: y / tf.reduce_sum(y, 1, keepdims=True),
        lambda y: tf.clip_by_value(y - 130000, -500, 9000) + 9000,
    ],
    ids=["dense", "scaled", "saturating", "root", "ratio", "clipped"],
)
def test_an_overflowing_product_is_rescaled_inside_one_part(ending, tmp_path):
    net = Net(lambda x: ending(wide(x)), [1, 512], **BYTES)
    built = net.check(tmp_path, simulate=True)
    assert built.places == ["device"]
    assert "fp16_rescale" in built.fixes
    assert largest_activation(built, net.feeds) < 65504
    assert built.myriad["fp16"]["headroom"] > 2
    assert built.myriad["fp16"]["simulated_error"] < 0.02


def test_an_output_beyond_fp16_is_scaled_back_on_the_host(tmp_path):
    net = Net(wide, [1, 512], **BYTES)
    built = net.check(tmp_path)
    assert built.places == ["device", "host"]
    assert largest_activation(built, net.feeds) < 65504


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_an_input_beyond_fp16_is_scaled_on_the_host(scale, tmp_path):
    net = Net(lambda x: tf.tanh(x @ (weights(8, 4) / scale)), [1, 8], span=(-scale, scale))
    built = net.check(tmp_path, simulate=True)
    assert built.places == ["host", "device"]
    assert built.myriad["fp16"]["simulated_error"] < 5e-3


@pytest.mark.parametrize("scale", [2e-3, 1, 3000])
def test_an_instance_norm_stays_on_the_device_at_any_scale(scale, tmp_path):
    net = Net(lambda x: conv(instance_norm(conv(x), 1e-5)), SHAPE, span=(-scale, scale))
    built = net.check(tmp_path, simulate=True)
    assert built.places == ["device"]
    assert largest_activation(built, net.feeds) < 65504
    assert built.myriad["fp16"]["simulated_error"] < 5e-3


def test_vanishing_weights_are_scaled_up(tmp_path):
    def build(x):
        return tf.nn.relu(x @ (weights(8, 8) * 1e-7)) @ (weights(8, 4) * 1e7)

    built = Net(build, [1, 8]).check(tmp_path, simulate=True)
    assert built.places == ["device"]
    assert built.myriad["fp16"]["simulated_error"] < 5e-3


def test_what_is_small_only_by_chance_is_not_scaled_up(tmp_path):
    def build(x):
        gate = tf.sigmoid(x @ weights(8, 8) - 14)
        return (gate * x) @ weights(8, 4) + x[:, :4]

    assert "fp16_rescale" not in Net(build, [1, 8]).check(tmp_path).fixes


def test_a_huge_mask_does_not_drown_the_scores(tmp_path):
    def build(x):
        return tf.nn.softmax(x @ weights(8, 4) + [0, 0, 0, -1e9])

    built = Net(build, [1, 8]).check(tmp_path, simulate=True)
    assert built.places == ["device", "host"]
    assert "FP16" in built.myriad["moved_to_host"][0]["reason"]


UNKNOWN_PIXELS = {"span": (0, 255), "span_is_known": False}


@needs_toolchain
@pytest.mark.parametrize(
    "build",
    [
        lambda x: conv(instance_norm(conv(x / 255), 1e-5)),
        lambda x: conv(tf.nn.relu(conv(x / 255) * 0.05)) * 20,
        lambda x: conv(instance_norm(conv(x) * 4, 1e-5)),
        lambda x: tf.tanh(conv(conv(x) * 300) * 1e-5),
    ],
    ids=["norm_after_division", "small_after_division", "norm", "large"],
)
def test_an_unknown_range_is_safe_for_pixels_and_for_fractions(build, tmp_path):
    net = Net(build, SHAPE, **UNKNOWN_PIXELS)
    built = net.check(tmp_path, compile=True, simulate=True)
    assert (built.places, built.written.doubts) == (["device"], [])
    net.feeds = {name: values / 255 for name, values in net.feeds.items()}
    assert_close(built.emulated(net.feeds), net.expected(), 0.02)


@pytest.mark.parametrize("policy", ["rescale", "refuse"])
def test_an_unknown_range_that_cannot_be_made_safe_is_a_doubt(policy, tmp_path):
    def build(x):
        return conv(tf.exp(x / 10))

    built = Net(build, SHAPE, **UNKNOWN_PIXELS).write(tmp_path, fp16_overflow=policy)
    (doubt,) = built.written.doubts
    assert (doubt.kind, built.places) == ("fp16_range", ["device"])
    assert "Exp overflows on the device" in doubt.text
    assert Net(build, SHAPE, span=(0, 1)).write(tmp_path).written.doubts == []


def test_a_guess_that_would_drown_the_usual_values_asks_for_the_range(tmp_path):
    def build(x):
        y = conv(x)
        return conv((y * y) * (y * y) * y)

    net = Net(build, SHAPE, span=(0, 1), span_is_known=False)
    built = net.check(tmp_path, simulate=True)
    assert built.myriad["fp16"]["simulated_error"] < 0.01
    (doubt,) = built.written.doubts
    assert [each.settings for each in doubt.alternatives] == [
        ("model.inputs=[{tensor:x0:0,range:[0,1]}]",),
        ("model.inputs=[{tensor:x0:0,range:[-1,1]}]",),
    ]


def test_the_setting_for_a_range_keeps_the_other_settings_of_the_inputs():
    frozen, config = Net(conv, SHAPE, **UNKNOWN_PIXELS).frozen, Config()
    config.model.inputs = [InputConfig("x0", shape=[1, 8]), InputConfig("length", fill=3)]
    (doubt,) = calibration.choose(frozen, config, frozen.inputs).doubts([{(0, 255): "layer"}])
    assert doubt.alternatives[0].settings == (
        "model.inputs=[{tensor:x0,shape:[1,8],range:[0,1]},{tensor:length,fill:3}]",
    )


def test_a_failure_on_the_guess_itself_says_that_it_is_one(tmp_path):
    net = Net(lambda x: x @ (NEAR_ONE * 1000), [1, 512], span_is_known=False)
    with pytest.raises(TfzooError, match=r"x0:0 is a guess of 0 to 1.*model\.inputs="):
        net.write(tmp_path, fp16_overflow="host")


def test_boxes_are_not_taken_for_pixels():
    def build(x, boxes):
        return tf.image.crop_and_resize(conv(x), boxes, [0] * 64, [2, 2])

    frozen = Net(build, [1, 8, 8, 3], [64, 4], **UNKNOWN_PIXELS).frozen
    assert calibration.choose(frozen, Config(), frozen.inputs).guessed == ["x0:0"]


def test_the_other_policies_name_the_layer(tmp_path):
    with pytest.raises(TfzooError, match=r"wide.*FP16"):
        Net(wide, [1, 512], **BYTES).write(tmp_path, fp16_overflow="refuse")
    net = Net(lambda x: wide(tf.abs(x @ np.eye(512, dtype="f"))), [1, 512], **BYTES)
    built = net.check(tmp_path, fp16_overflow="host")
    assert [moved["layer"] for moved in built.myriad["moved_to_host"]] == ["wide"]


def test_the_simulation_shows_what_the_cpu_check_cannot(tmp_path):
    def build(x):
        return tf.tanh(tf.nn.relu(x @ weights(8, 8) + 2048) - 2048)

    built = Net(build, [1, 8]).check(tmp_path, simulate=True)
    assert built.myriad["fp16"]["simulated_error"] > 0.1
    (doubt,) = built.written.doubts
    assert doubt.kind == "fp16_error"
    assert (
        doubt.alternatives[0].values["verify.tolerance"] >= built.myriad["fp16"]["simulated_error"]
    )


def test_the_simulated_rounding_is_numpys():
    rng = np.random.default_rng(0)
    values = np.float32(rng.normal(size=4096) * 10 ** rng.uniform(-9, 4, 4096))
    x = ops.parameter([4096], np.float32)
    (rounded,) = compile_for_cpu(ov.Model([ops.result(round_to_fp16(x.output(0)))], [x]))([values])
    np.testing.assert_array_equal(rounded, np.float16(values))


def large_logits(x):
    return x @ (weights(16, 50) + 1) + (weights(50) - 300)


@needs_toolchain
def test_a_softmax_of_large_logits_keeps_its_digits(tmp_path):
    net = Net(lambda x: tf.nn.softmax(large_logits(x)), [1, 16])
    built = net.check(tmp_path, compile=True, simulate=True)
    assert built.places == ["device"]
    assert "fp16_logits" in built.fixes


def test_logits_that_are_an_output_stay_as_they_are(tmp_path):
    def build(x):
        logits = large_logits(x)
        return logits, tf.nn.softmax(logits)

    net = Net(build, [1, 16])
    built = net.write(tmp_path)
    logits = next(iter(net.expected()))
    np.testing.assert_allclose(built(net.feeds)[logits], net.expected()[logits], rtol=2e-3)
