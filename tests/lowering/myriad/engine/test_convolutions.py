"""Random convolutions that the compiler would give to the shaves, many to a blob."""

import math

import numpy as np
import pytest

from tests.lowering.myriad.engine.parts import Rewritten
from tests.support.graphs import needs_toolchain
from tfzoo.graph.openvino import constant_input, floats, shape
from tfzoo.lowering.myriad.axis import Axis
from tfzoo.lowering.myriad.engine import forms
from tfzoo.lowering.myriad.engine.layer import Layer
from tfzoo.lowering.myriad.macs import static_macs
from tfzoo_runtime.blob.timing import estimate
from tfzoo_runtime.ov import ops

DENSE, GROUPED = [(1, 3, 5), (1, 8, 8), (1, 1, 4)], [(8, 1, 1), (6, 1, 1), (3, 1, 2), (2, 3, 4)]


def random_axis(rng, is_long):
    """Returns the kernel, the stride and the dilation."""
    kernel = rng.choice([16, 17, 29, 41] if is_long else [1, 2, 3, 3, 4, 5])
    return kernel, rng.choice([1, 1, 1, 2, 3, 4, 10]), rng.choice([1, 1, 2, 3, 8])


def random_input(rng, channels, plane):
    return ops.parameter(list(map(int, [rng.integers(1, 3), channels, *plane])), np.float32)


def activated(rng, node):
    bias = rng.normal(size=[1, shape(node.output(0))[1], 1, 1]) / 10
    if (choice := rng.integers(4)) > 0:
        node = ops.add(node, floats(bias))
    if choice > 1:
        node = ops.relu(node) if choice == 2 else ops.prelu(node, floats([0.1]))
    return node


def random_convolution(rng, widths):
    groups, channels, filters = widths[rng.integers(len(widths))]
    form = rng.choice(["image", "row", "column"])
    axes = [random_axis(rng, rng.random() < (0.15 if form == "image" else 0.5)) for _ in range(2)]
    plane = [(size - 1) * rate + rng.integers(1, 30) for size, _, rate in axes]
    if form != "image":
        unit = int(form == "column")
        axes[unit], plane[unit] = (1, 1, 1), 1
    kernel, strides, rates = (list(map(int, each)) for each in zip(*axes, strict=True))
    padding = str(rng.choice(["same_upper", "valid", "explicit"]))
    pads = [[int(rng.integers((size - 1) * rate + 1)) for size, _, rate in axes] for _ in range(2)]
    data = random_input(rng, groups * channels, plane)
    weights = rng.normal(size=[groups, filters, channels, *kernel]) / math.sqrt(math.prod(kernel))
    convolve = ops.group_convolution if groups > 1 else ops.convolution
    node = convolve(
        data, floats(weights[0] if groups == 1 else weights), strides, *pads, rates, padding
    )
    return f"{shape(data.output(0))}{weights.shape}{strides}{rates}{padding}{pads}", node


def random_transposed(rng, widths):
    groups, channels, filters = widths[rng.integers(len(widths))]
    kernel, strides = rng.choice([1, 2, 3, 3, 4, 5, 9, 32], 2), rng.choice([1, 2, 2, 3, 4], 2)
    rates, plane = rng.choice([1, 1, 1, 2], 2), rng.integers(2, 12, 2)
    if (unit := rng.integers(4)) < 2:
        kernel[unit] = strides[unit] = plane[unit] = 1
    pads = [(rng.integers(kernel + 1) // 2 * (kernel > 1)).tolist() for _ in range(2)]
    data = random_input(rng, groups * channels, plane)
    weights = rng.normal(size=[groups, channels, filters, *kernel]) / math.sqrt(kernel.prod())
    settings = {"pads_begin": pads[0], "pads_end": pads[1], "dilations": rates.tolist()}
    settings["output_padding"] = rng.integers(strides).tolist()
    spread = ops.group_convolution_backprop_data if groups > 1 else ops.convolution_backprop_data
    node = spread(
        data, floats(weights[0] if groups == 1 else weights), strides.tolist(), **settings
    )
    return f"{shape(data.output(0))}{weights.shape}{strides}{list(settings.values())}", node


def random_part(make, widths, seed, count=24):
    rng = np.random.default_rng(seed)
    layers = (make(rng, widths) for _ in range(count))
    return Rewritten({name.replace(" ", ""): activated(rng, node) for name, node in layers})


@pytest.mark.parametrize("make", [random_convolution, random_transposed])
def test_every_form_is_exact(make, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(forms, "_cost", lambda _: rng.random())
    assert random_part(make, DENSE + GROUPED, seed=0, count=60).wrong_on_the_cpu() == []


@needs_toolchain
@pytest.mark.parametrize("make", [random_convolution, random_transposed])
def test_dense_layers_are_right_on_the_engine(make, tmp_path):
    emulator, wrong = random_part(make, DENSE, seed=1).compile(tmp_path)
    assert wrong == []
    assert estimate(emulator).engine_mac_share == 1


@needs_toolchain
@pytest.mark.parametrize("make", [random_convolution, random_transposed])
def test_grouped_layers_are_right_in_the_blob(make, tmp_path):
    rewritten = random_part(make, GROUPED, seed=2)
    assert rewritten.compile(tmp_path)[1] == []
    assert any(rewritten.fixes.values())


def same(length, kernel, stride=1, dilation=1):
    outputs = math.ceil(length / stride)
    padding = max((outputs - 1) * stride + (kernel - 1) * dilation + 1 - length, 0)
    return Axis(length, outputs, kernel, stride, padding // 2, dilation)


ROW = Axis(1, 1)
# Channels, filters, and the two axes.
REAL_LAYERS = {
    "jasper_17": (512, 512, ROW, same(512, 17)),
    "jasper_25": (768, 768, ROW, same(512, 25)),
    "jasper_dilated": (768, 896, ROW, same(512, 29, dilation=2)),
    "deepspeech2_first": (1, 32, same(1024, 11, 2), same(160, 41, 2)),
    "deepspeech2_second": (32, 32, same(512, 11), same(80, 21, 2)),
    "wavenet": (64, 128, ROW, same(8000, 2, dilation=512)),
    "filter_bank": (1, 80, ROW, same(16000, 400, 160)),
    "patches": (3, 768, same(224, 16, 16), same(224, 16, 16)),
}


@pytest.mark.parametrize("name", REAL_LAYERS)
def test_a_real_layer_keeps_nearly_its_weights_and_its_work(name):
    layer = Layer(1, 1, *REAL_LAYERS[name])
    left = forms.best_form(layer)[-1].layer
    assert left.suits_the_engine
    assert left.weights <= 1.1 * layer.weights
    assert left.macs <= 1.25 * layer.macs


def test_a_form_that_the_compiler_could_not_tile_is_not_chosen():
    axis = same(33, 3, dilation=12)
    assert forms.best_form(Layer(1, 1, 256, 256, axis, axis))[-1].layer.channels == 9 * 256
    assert forms.best_form(Layer(1, 1, 2048, 256, axis, axis))[-1].layer.channels == 2048


@needs_toolchain
def test_filters_are_shared_out_where_their_outputs_do_not_fit_a_tile(tmp_path):
    rng, data = np.random.default_rng(0), ops.parameter([1, 2, 88, 100], np.float32)
    kernel, bias = rng.normal(size=[500, 2, 3, 3]), rng.normal(size=[1, 500, 1, 1])
    layer = ops.convolution(data, floats(kernel), *[[1, 1]] * 4)
    rewritten = Rewritten({"out": ops.relu(ops.add(layer, floats(bias)))})
    emulator, wrong = rewritten.compile(tmp_path)
    assert (wrong, len(rewritten.layers("Convolution"))) == ([], 2)
    assert {each.engine for each in emulator.program} <= {"hardware", "dma"}


def test_a_long_depthwise_kernel_stays_on_the_shaves():
    assert forms.best_form(Layer(1, 512, 1, 1, ROW, same(512, 87))) is None


def test_a_transposed_layer_keeps_its_bias_and_activation_next_to_the_convolution():
    data = ops.parameter([1, 8, 6, 7], np.float32)
    kernel = floats(np.ones([8, 4, 2, 2]))
    layer = ops.convolution_backprop_data(data, kernel, [2, 2], name="up")
    rewritten = Rewritten({"out": ops.relu(ops.add(layer, floats(np.ones([1, 4, 1, 1]))))})
    layers = rewritten.layers("Convolution", "Add", "Relu", "Transpose")
    names = [each.get_friendly_name() for each in layers]
    assert names == ["up/Convolution", "up/Add", "up/Relu", "up/Transpose"]
    assert static_macs(layers[0]) == static_macs(layer)
    assert constant_input(layers[1], 1).size == 16
