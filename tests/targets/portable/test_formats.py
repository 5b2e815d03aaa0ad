"""ONNX and TFLite on models that are no detectors."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import tfzoo
from tests.targets.portable.helpers import onnx_ops, small_network, tflite_ops, v1, verdict, weights
from tfzoo.sources import limits
from tfzoo.tf import tf

both = pytest.mark.parametrize("target", ["onnx", "tflite"])


@both
def test_open_sizes_stay_open(convert_graph, target):
    result = convert_graph(small_network, target)
    assert (verdict(result), result.manifest["verify"]["ran"]) == ("passed", target)
    model = tfzoo.load(result)
    for batch, height, width in ((1, 8, 6), (2, 10, 4)):
        made = model(np.ones((batch, height, width, 3)))["y:0"]
        assert made.shape == (batch, height // 2, width // 2, 32)


@both
def test_inputs_and_outputs_keep_their_ports(convert_graph, target):
    def build():
        x = v1.placeholder(tf.float32, [2, 6], "x")
        second = tf.split(x, 2, 1, name="halves")[1]
        count = v1.placeholder(tf.int32, [], "count")
        best = tf.math.top_k(second * tf.cast(count, tf.float32), 2, name="best")
        return [best.indices, best.values]

    inputs = "model.inputs=[{tensor: 'halves:1', shape: [2, 3]}, {tensor: count}]"
    found = tfzoo.load(convert_graph(build, target, inputs))(
        {"halves:1": [[1, 3, 2], [6, 5, 4]], "count": 2}
    )
    assert found["best:1"].tolist() == [[1, 2], [0, 1]]
    assert found["best:0"].tolist() == [[6, 4], [12, 10]]


@both
def test_an_op_that_the_format_lacks_is_named(convert_graph, target):
    def build():
        return [tf.math.digamma(v1.placeholder(tf.float32, [1, 4], "x"), name="odd")]

    with pytest.raises(tfzoo.TfzooError, match=r"odd \(Digamma\).*target=frozen_pb"):
        convert_graph(build, target)


@both
@pytest.mark.parametrize(("size", "outside"), [((3, 5), 0.0), ((1, 2), -2.0)])
def test_crops_need_no_loop(convert_graph, target, size, outside):
    def build():
        images = v1.placeholder(tf.float32, [2, None, 7, 3], "images")
        boxes = v1.placeholder(tf.float32, [16, 4], "boxes") * 1.6 - 0.3
        return [tf.image.crop_and_resize(images, boxes, [0, 1] * 8, size, "bilinear", outside)]

    result = convert_graph(build, target)
    assert verdict(result) == "passed"
    assert target == "tflite" or "Loop" not in onnx_ops(result)


@both
def test_a_crop_that_ends_on_the_edge_is_rounded_as_the_source_does(convert_graph, target):
    image = np.linspace(1, 2, 64, dtype=np.float32).reshape(1, 8, 8, 1)

    def crops(boxes):
        return tf.image.crop_and_resize(image, boxes, [0] * 200, [14, 14])

    result = convert_graph(lambda: [crops(v1.placeholder(tf.float32, [200, 4], "boxes"))], target)
    boxes = np.ones((200, 4), np.float32)
    boxes[:, :2] = np.random.default_rng(0).random((200, 2))
    (made,) = tfzoo.load(result)(boxes).values()
    np.testing.assert_allclose(made, crops(boxes), atol=1e-5)


def test_tflite_does_not_pad_what_suppression_keeps(convert_graph):
    def build():
        boxes = v1.placeholder(tf.float32, [3, 4], "boxes")
        scores = v1.placeholder(tf.float32, [3], "scores")
        return [tf.identity(tf.image.non_max_suppression(boxes, scores, 3), "kept")]

    feeds = {"boxes": [[0, 0, 1, 1], [0, 0, 1, 1], [2, 2, 3, 3]], "scores": [0.5, 0.9, -0.2]}
    assert tfzoo.load(convert_graph(build, "tflite"))(feeds)["kept:0"].tolist() == [1, 2]


@pytest.mark.parametrize(("merge", "letters"), [(True, [0, 0, 1, 1]), (False, [0, 0, 0, 1, 1, 1])])
def test_tflite_decodes_greedily(convert_graph, merge, letters):
    def build():
        logits = v1.placeholder(tf.float32, [5, 2, 3], "logits")
        return tf.raw_ops.CTCGreedyDecoder(
            inputs=logits, sequence_length=[5, 3], merge_repeated=merge, name="text"
        )

    result = convert_graph(build, "tflite")
    assert verdict(result) == "passed"
    assert not any(name.startswith(("CTC", "Flex")) for name in tflite_ops(result))
    model = tfzoo.load(result)
    assert model(np.eye(3)[[[0, 1], [0, 1], [2, 2], [0, 0], [1, 0]]])["text:1"].tolist() == letters
    assert model(np.eye(3)[np.full((5, 2), 2)])["text:0"].shape == (0, 2)


@both
def test_a_quantisation_aware_graph_rounds_as_its_source(convert_graph, target):
    def build():
        rounded = tf.quantization.fake_quant_with_min_max_args
        x = rounded(v1.placeholder(tf.float32, [4, 8], "x"), -0.1, 0.83)
        product = x @ rounded(weights(8, 8), -1, 1, narrow_range=True)
        return [rounded(product, -1.3, 1, num_bits=7, name="y")]

    assert verdict(convert_graph(build, target)) == "passed"


@both
@pytest.mark.parametrize("resize", [v1.image.resize_bilinear, v1.image.resize_nearest_neighbor])
@pytest.mark.parametrize("batch", [1, None])
def test_a_resize_loses_no_pixel(convert_graph, target, resize, batch):
    def build():
        x = v1.placeholder(tf.float32, [batch, 9, 41, 2], "x")  # in float32, 9 * (17 / 9) < 17
        return [resize(x, [17, 23], align_corners=True)]

    assert verdict(convert_graph(build, target)) == "passed"


@both
def test_a_float64_model_keeps_its_dtype(convert_graph, target):
    def build():
        x = v1.placeholder(tf.float64, [1, 5, 5, 2], "x")
        return [tf.nn.conv2d(x, weights(3, 3, 2, 4).astype(float), 1, "SAME", name="y")]

    result = convert_graph(build, target)
    assert verdict(result) == "passed"
    assert tfzoo.load(result)(np.ones((1, 5, 5, 2)))["y:0"].dtype == np.float64


def test_onnx_takes_and_gives_text_as_bytes(convert_graph):
    def build():
        words = tf.concat([["f\u00fcr", "to"], v1.placeholder(tf.string, [2], "words")], 0)
        return tf.unique(words, name="known")

    found = tfzoo.load(convert_graph(build, "onnx"))([b"to", "f\u00fcr".encode()])
    assert found["known:0"].tolist() == ["f\u00fcr".encode(), b"to"]
    assert found["known:1"].tolist() == [0, 1, 1, 0]


def test_two_constant_factors_become_one(convert_graph):
    def build():
        x = v1.placeholder(tf.float32, [1, 4], "x") - 0.5
        return [tf.nn.relu(x) + weights(1, 4) * (x - abs(x)) * 0.5]

    result = convert_graph(build, "onnx")
    assert (verdict(result), onnx_ops(result)["Mul"]) == ("passed", 1)


def recurrent(steps):
    def build():
        x = v1.placeholder(tf.float32, [steps, 1, 4], "x")
        kernel = tf.constant(weights(4, 4))
        v1.disable_control_flow_v2()
        try:
            states = tf.scan(lambda state, row: tf.tanh(state @ kernel + row), x, tf.zeros([1, 4]))
        finally:
            v1.enable_control_flow_v2()
        return [tf.identity(states, "y")]

    return build


def test_tflite_unrolls_a_loop_of_known_length(convert_graph):
    result = convert_graph(recurrent(6), "tflite")
    assert verdict(result) == "passed"
    assert (tflite_ops(result)["TANH"], tflite_ops(result)["WHILE"]) == (6, 0)
    assert tflite_ops(convert_graph(recurrent(None), "tflite"))["WHILE"] == 1


def test_onnx_adds_a_number_to_a_convolution(convert_graph):
    assert verdict(convert_graph(lambda: [small_network()[0] + 0.1], "onnx")) == "passed"


def test_onnx_takes_an_opset_and_channels_first(convert_graph):
    result = convert_graph(small_network, "onnx", "target.opset=13", "target.layout=nchw")
    assert verdict(result) == "passed"
    model = onnx.load(result.folder / "model.onnx")
    assert model.opset_import[0].version == 13
    assert model.graph.input[0].type.tensor_type.shape.dim[1].dim_value == 3
    assert "Transpose" not in onnx_ops(result)
    with pytest.raises(tfzoo.TfzooError, match="opset must be from 13 to 18"):
        convert_graph(small_network, "onnx", "target.opset=9")


def test_past_the_size_limit_onnx_stores_weights_beside_it(convert_graph, monkeypatch):
    monkeypatch.setattr(limits, "GRAPH_FILE_BYTES", 85_000)
    result = convert_graph(small_network, "onnx")
    assert verdict(result) == "passed"
    assert (result.folder / "model.onnx.data").stat().st_size == 3 * 3 * 64 * 32 * 4
    assert [port.name for port in onnx.load(result.folder / "model.onnx").graph.input] == ["x:0"]


def test_loading_needs_no_tensorflow_and_reports_to_nobody(convert_graph):
    folders = [str(convert_graph(small_network, target).folder) for target in ("onnx", "tflite")]
    program = (
        "import os, sys, tfzoo\n"
        "for folder in sys.argv[1:]: tfzoo.load(folder)([[[[1, 2, 3]]]])\n"
        "assert not {'tensorflow', 'hydra', 'openvino'} & set(sys.modules)\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    unset = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    subprocess.run([sys.executable, "-c", program, *folders], check=True, env=unset)


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "ir", "onnx", "tflite"])
def test_static_shapes_fix_the_batch_and_ask_for_the_rest(convert_graph, target):
    static = "target.static_shapes=true"
    result = convert_graph(lambda: small_network((None, 8, 8, 3)), target, static)
    assert verdict(result) == "passed"
    assert result.manifest["inputs"][0]["shape"] == [1, 8, 8, 3]
    with pytest.raises(tfzoo.TfzooError, match=r"x:0 \[1, -1, -1, 3\].*model\.inputs"):
        convert_graph(small_network, target, static)
