from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.graphs import Net, assert_close, conv, weights
from tests.support.myriad_layers import ON_DEVICE, SHAPE, after_convolution, v1
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError


def test_every_idiom_fits_one_fp16_ir_v10(tmp_path):
    built = Net(after_convolution(*ON_DEVICE.items()), SHAPE).check(tmp_path)
    assert built.places == ["device"]
    net = ElementTree.parse(built.folder / "device_0.xml").getroot()
    assert net.get("version") == "10"
    assert all(int(layer.get("version")[5:]) <= 7 for layer in net.iter("layer"))
    assert "FP32" not in {port.get("precision") for port in net.iter("port")}
    assert all(int(dimension.text) > 0 for dimension in net.iter("dim"))
    assert "MVN" not in built.layers()
    assert built.myriad["device_mac_share"] == 1
    assert built.myriad["compiled"] is False


def test_an_unsupported_layer_splits_the_device_share(tmp_path):
    built = Net(lambda x: conv(tf.sin(conv(x))), SHAPE).check(tmp_path)
    assert built.places == ["device", "host", "device"]
    assert {"op": "Sin", "reason": "the device has no such layer"}.items() <= next(
        layer for layer in built.myriad["host_layers"] if layer["op"] == "Sin"
    ).items()


def test_independent_branches_share_a_part(tmp_path):
    built = Net(lambda a, b: tf.sin(conv(a)) + conv(tf.cos(b)), SHAPE, SHAPE).check(tmp_path)
    assert built.places == ["host", "device", "host"]


def test_a_tiny_part_stays_on_the_host_and_counts_against_the_share(tmp_path):
    def build(x):
        return tf.sin(tf.reduce_mean(conv(x, 8), [1, 2])) @ weights(8, 2)

    built = Net(build, SHAPE).check(tmp_path)
    assert built.places == ["device", "host"]
    on_device = 9 * 10 * 8 * 27
    assert built.myriad["parts"][0]["macs"] == on_device
    assert built.myriad["device_mac_share"] == pytest.approx(on_device / (on_device + 16), abs=1e-5)


def test_macs_of_open_shapes_and_loops_are_counted(tmp_path):
    def build(x, rows):
        def step(count, state):
            return count + 1, tf.tanh(state @ weights(4, 4))

        _, state = v1.while_loop(lambda count, _: count < 7, step, [0, rows @ weights(6, 4)])
        return conv(x), state

    built = Net(build, SHAPE, [None, 6], sizes=[SHAPE, [1, 6]]).check(tmp_path, loops="host")
    on_device, on_host = 9 * 10 * 4 * 27, 6 * 4 + 7 * 4 * 4
    assert built.myriad["device_mac_share"] == pytest.approx(
        on_device / (on_device + on_host), abs=1e-5
    )


def test_a_big_batch_is_compiled_small_and_called_repeatedly(tmp_path):
    def build(x):
        scores = tf.reshape(tf.nn.relu(conv(x)), [30, -1]) @ weights(100, 2)
        return tf.nn.softmax(scores), tf.reduce_sum(scores, 0)

    built = Net(build, [30, 5, 5, 3]).check(tmp_path)
    (part,) = built.myriad["parts"]
    assert (part["calls"], part["inputs"][0]["shape"]) == (5, [6, 5, 5, 3])


def test_a_batch_whose_items_mix_stays_whole(tmp_path):
    def build(x):
        y = conv(x)
        return conv(y - tf.reduce_mean(y, 0, keepdims=True))

    (part,) = Net(build, [16, 5, 5, 3]).check(tmp_path).myriad["parts"]
    assert part["calls"] == 1


def test_what_cannot_fit_the_memory_stays_on_the_host(tmp_path):
    def build(x):
        return tf.matmul(tf.reshape(conv(x, 16), [1, -1]), weights(4096, 200), name="dense")

    built = Net(build, [1, 16, 16, 3]).check(tmp_path, device_memory_mb=1)
    (moved,) = built.myriad["moved_to_host"]
    assert moved["layer"] == "dense"
    assert "memory" in moved["reason"]
    assert any("dense" in note for note in built.written.notes)
    assert built.myriad["parts"][0]["estimated_memory_bytes"] < 2**20


def test_the_user_keeps_layers_on_the_host(tmp_path):
    net = Net(lambda x: conv(tf.nn.relu(conv(x, name="trunk")), name="head"), SHAPE)
    assert net.check(tmp_path, host=["head*"]).places == ["device", "host"]
    with pytest.raises(TfzooError, match=r"no layer matches 'trunc'.*trunk"):
        net.write(tmp_path, host=["trunc"])


def test_scalars_work_inside_a_part_and_do_not_cross_its_border(tmp_path):
    def build(x, gain):
        y = conv(x) * gain
        return conv(y / tf.reduce_max(y)), tf.reshape(tf.reduce_max(y, keepdims=True), [])

    (part,) = Net(build, SHAPE, []).check(tmp_path, simulate=True).myriad["parts"]
    assert all(port["shape"] for port in part["inputs"] + part["outputs"])


@pytest.mark.parametrize(("batch", "warns"), [(64, False), (4096, True)])
def test_a_huge_batch_gets_its_cure_before_the_compiler_starts(tmp_path, capsys, batch, warns):
    Net(lambda x: x @ weights(8, 8), [batch, 8]).write(tmp_path)
    assert ("model.batch_size=1" in capsys.readouterr().out) == warns


def test_an_open_batch_becomes_one(tmp_path):
    built = Net(conv, [None, *SHAPE[1:]], sizes=[SHAPE]).check(tmp_path)
    assert built.written.inputs[0].shape == SHAPE
    assert "x0:0 [1, 9, 10, 3]" in built.written.notes[0]


def test_open_sizes_need_a_device_shape(tmp_path):
    net = Net(conv, [1, None, None, 3], sizes=[SHAPE])
    with pytest.raises(TfzooError, match=r"Conv2D.*not static.*x0:0.*device_shape"):
        net.write(tmp_path)
    net.frozen.inputs = [replace(net.frozen.inputs[0], device_shape=SHAPE)]
    assert net.check(tmp_path).written.inputs[0].shape == SHAPE


def test_a_model_with_nothing_for_the_device_fails_with_op_and_reason(tmp_path):
    with pytest.raises(TfzooError, match=r"\(Sin\).*no such layer"):
        Net(lambda x: tf.sin(x + 1), SHAPE).write(tmp_path)


def test_inputs_that_must_be_copied_outlive_the_call(tmp_path):
    net = Net(lambda a, b, c: a - 2 * b + 3 * c, *[[40, 50]] * 3)
    awkward = {name: np.asfortranarray(value, np.float64) for name, value in net.feeds.items()}
    assert_close(net.write(tmp_path, "ir")(awkward), net.expected(), 1e-5)


@pytest.mark.parametrize("target", ["ir", "ir_myriad"])
def test_a_second_call_leaves_the_first_results_alone(target, tmp_path):
    from tfzoo_runtime.openvino import open_engine

    net = Net(conv, SHAPE)
    built = net.write(tmp_path, target)
    run = open_engine(built.folder, built.written.runtime, None)
    first = run(net.feeds)
    run({"x0:0": np.zeros(SHAPE, np.float32)})
    assert_close(first, net.expected(), 5e-3)


def test_a_slice_between_convolutions_needs_no_transposes(tmp_path):
    def build(x):
        features = conv(x)[:, 2:, 1:8:2]
        return [features, conv(features)]

    built = Net(build, SHAPE).check(tmp_path)
    assert built.layers().count("Transpose") == 3  # of the input and the two outputs
