"""TensorFlow's layers reach the hardware engine, and go back where the compiler fails on that."""

import numpy as np
import pytest

from tests.support.graphs import Net, conv, needs_toolchain, weights
from tfzoo.lowering.myriad.engine import steps
from tfzoo.targets.myriad import plain_forms
from tfzoo.targets.myriad.compiler import Compiler, Refusal
from tfzoo.tf import tf
from tfzoo_runtime.emulated import open_emulator

pytestmark = needs_toolchain
IMAGE = [1, 13, 18, 3]


def dilated(x, rate=4, name=None):
    kernel = weights(3, 3, x.shape[-1], 8)
    return tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME", dilations=rate, name=name) + 0.1)


def enlarged(x, size, stride, padding, spare=0, name=None):
    batch, *plane, channels = x.shape
    overhang = max(size - stride, 0) if padding == "VALID" else 0
    plane = [length * stride + overhang + spare for length in plane]
    kernel = weights(size, size, 4, channels)
    spread = tf.nn.conv2d_transpose(x, kernel, [batch, *plane, 4], stride, padding, name=name)
    return tf.nn.relu(spread + 0.1)


def stages(built):
    return [each.name for each in open_emulator(built.folder / "device_0.blob").program]


def layers_fixed(built, name):
    return [node for fix in built.written.fixes if fix.name == name for node in fix.nodes]


@pytest.mark.parametrize("batch", [1, 6])
def test_awkward_layers_run_on_the_engine(batch, tmp_path):
    def build(x):
        row = tf.reshape(x, [batch, -1, 3])
        return [
            dilated(x),
            tf.nn.atrous_conv2d(x, weights(3, 2, 3, 4), 3, "VALID"),
            tf.nn.conv2d(x, weights(11, 21, 3, 4), [1, 2], "SAME"),
            tf.nn.conv2d(row[:, :, None], weights(7, 1, 3, 4), [4, 1], "SAME"),
            tf.nn.conv1d(row, weights(40, 3, 4), 10, "SAME"),
            tf.compat.v1.nn.convolution(row, weights(29, 3, 4), "SAME", [1], [2]),
            *(enlarged(x, size, 2, "SAME", spare) for size in (1, 3, 4) for spare in (-1, 0)),
            *(enlarged(x, size, 3, "VALID", spare) for size in (3, 5) for spare in (0, 2)),
        ]

    built = Net(build, [batch, *IMAGE[1:]]).check(tmp_path, compile=True, overlap_stages=0)
    assert built.places == ["device"]
    assert built.myriad["engine_mac_share"] == 1
    assert "Relu" not in stages(built)


def test_the_rewrites_are_listed_and_can_be_switched_off(tmp_path):
    net = Net(lambda x: enlarged(dilated(x, name="wide"), 3, 2, "SAME", name="up"), IMAGE)
    built = net.check(tmp_path, compile=True)
    assert layers_fixed(built, "myriad_engine_convolution") == ["wide"]
    assert layers_fixed(built, "myriad_engine_transposed") == ["up"]
    plain = net.check(tmp_path, compile=True, engine_rewrites=False)
    assert plain.myriad["engine_mac_share"] == 0
    assert built.myriad["parts"][0]["macs"] == plain.myriad["parts"][0]["macs"]


@pytest.mark.parametrize(
    ("slope", "peak", "merges"),
    [(0.1, 1, True), (0.2, 1, True), (0.3, 1, False), (0.1, 100, False)],
)
def test_a_leaky_relu_merges_where_its_inverse_is_whole_and_safe(slope, peak, merges, tmp_path):
    net = Net(lambda x: tf.nn.leaky_relu(conv(x) + 0.1, slope), IMAGE, span=(-peak, peak))
    built = net.check(tmp_path, compile=True)
    assert ("LeakyRelu" not in stages(built)) == merges
    assert ("myriad_engine_slope" in built.fixes) == merges
    assert 'element_type="f32"' not in (built.folder / "device_0.xml").read_text()


@pytest.mark.parametrize(("peak", "on_shaves"), [(1, 0), (1000, 3)])
def test_an_average_becomes_a_convolution_where_its_sums_are_safe(peak, on_shaves, tmp_path):
    def build(x):
        forms = (3, 2, "SAME"), (2, 2, "VALID"), (5, 3, "VALID")
        return [tf.nn.avg_pool2d(conv(x, 8), *form) for form in forms]

    built = Net(build, IMAGE, span=(-peak, peak)).check(tmp_path, compile=True)
    assert stages(built).count("AvgPool") == on_shaves


def three_layers(x):
    return dilated(enlarged(dilated(x, name="first"), 3, 2, "SAME", name="up"), name="last")


def test_a_wrong_rewrite_goes_back_to_its_plain_form(tmp_path, monkeypatch):
    right = steps.interleaved

    def swapped(data, blocks, item):
        return right(data, [4, 1] if blocks == [2, 2] else blocks, item)

    monkeypatch.setattr(steps, "interleaved", swapped)
    built = Net(three_layers, [1, 12, 18, 3]).check(tmp_path, compile=True, simulate=True)
    assert (built.places, layers_fixed(built, "myriad_plain_form")) == (["device"], ["up"])
    assert layers_fixed(built, "myriad_engine_convolution") == ["first", "last"]


def test_a_refused_rewrite_goes_back_to_its_plain_form(tmp_path, monkeypatch):
    compile_part = Compiler.compile

    def refusing(self, xml, *arguments):
        if "last/Convolution" in xml.read_text():
            raise Refusal("the compiler refused it")
        return compile_part(self, xml, *arguments)

    monkeypatch.setattr(Compiler, "compile", refusing)
    built = Net(three_layers, IMAGE).check(tmp_path, compile=True)
    assert (built.places, layers_fixed(built, "myriad_plain_form")) == (["device"], ["last"])


@pytest.mark.parametrize(
    ("faulty", "found"),
    [([0], [0]), ([2, 8], [2, 8]), ([6, 7, 8], [6, 7, 8]), ([1, 2, 3, 4], None)],
)
def test_a_few_faulty_rewrites_are_all_found(faulty, found):
    assert plain_forms.at_fault(list(range(9)), lambda plain: np.isin(faulty, plain).all()) == found
