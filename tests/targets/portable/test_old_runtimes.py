"""A file is right in every runtime that loads it, and the manifest names the oldest.

TFZOO_OLD_RUNTIMES lists interpreters, as PATH does, that have old releases of both tflite-runtime
and onnxruntime, such as 2.7.0 and 1.11.1 on Python 3.7.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import tfzoo
from tests.targets.portable.helpers import v1, weights
from tfzoo.lowering.tensorflow.releases import order
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf
from tfzoo_runtime.tflite import Runner

PYTHONS = [each for each in os.environ.get("TFZOO_OLD_RUNTIMES", "").split(os.pathsep) if each]
needs_old_runtimes = pytest.mark.skipif(not PYTHONS, reason="TFZOO_OLD_RUNTIMES is not set")
PICTURES = np.random.default_rng(0).random((60, 8, 8, 3), np.float32)
USUAL_SIZE = "model.inputs=[{tensor: 'in/x:0', device_shape: [1, 8, 8, 3]}]"


def classifier():
    x = v1.placeholder(tf.float32, [None, None, None, 3], "in/x")
    x = tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 3, 32), 1, "SAME") + weights(32) / 10)
    x = tf.nn.relu6(tf.nn.depthwise_conv2d(x, weights(3, 3, 32, 1), [1, 2, 2, 1], "SAME"))
    x = tf.nn.relu(tf.matmul(tf.reduce_max(x, [1, 2]), weights(32, 64)) + 0.1)
    return [tf.add(tf.matmul(x, weights(64, 10)), weights(10), name="scores")]


def attention():
    x = tf.reshape(v1.placeholder(tf.float32, [1, 8, 8, 3], "in/x"), [1, 8, 24])
    query, key, value = (tf.matmul(x, weights(24, 32, seed=seed)) for seed in range(3))
    x = tf.matmul(tf.nn.softmax(tf.matmul(query, key, transpose_b=True)), value)
    return [tf.matmul(x, weights(32, 32), name="scores")]


def upsampler():
    x = v1.placeholder(tf.float32, [1, 8, 8, 3], "in/x")
    x = tf.nn.leaky_relu(tf.nn.conv2d(x, weights(3, 3, 3, 16), 1, "SAME", dilations=2))
    x = tf.nn.relu(tf.nn.conv2d_transpose(x, weights(3, 3, 16, 16), [1, 16, 16, 16], 2))
    x = tf.image.resize(x, [24, 24])
    return [tf.nn.conv2d(x, weights(1, 1, 16, 4), 1, "SAME", name="scores")]


@pytest.fixture
def converted(convert_graph, tmp_path):
    def run(build, target, precision, *overrides):
        np.savez(tmp_path / "data.npz", **{"in/x": PICTURES})
        settings = [f"target.precision={precision}", USUAL_SIZE, *overrides]
        if precision == "int8":
            settings += [f"model.data={tmp_path}/data.npz", "benchmark.max_drop=0.3"]
        return convert_graph(build, target, *settings)

    return run


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_tflite_has_a_signature_and_the_real_size(converted, precision):
    result = converted(classifier, "tflite", precision)
    content = (result.folder / "model.tflite").read_bytes()
    interpreter = Interpreter(model_content=content)
    (port,) = interpreter.get_input_details()
    assert port["shape"].tolist() == [1, 8, 8, 3]
    assert port["shape_signature"].tolist() == [-1, -1, -1, 3]
    assert port["dtype"] == np.dtype(precision)
    zeros = np.full([1, 8, 8, 3], port["quantization"][1], precision)
    scores = interpreter.get_signature_runner("serving_default")(in_x=zeros)["scores"]
    step, zero = interpreter.get_output_details()[0]["quantization"]
    expected = tfzoo.load(result)(np.zeros([1, 8, 8, 3]))["scores:0"]
    np.testing.assert_allclose((scores.astype(float) - zero) * (step or 1), expected, atol=1e-5)

    tensors = schema.ModelT.InitFromPackedBuf(content).subgraphs[0].tensors
    dense = [each for each in tensors if list(each.shape) in ([64, 32], [10, 64])]
    if precision == "int8":
        assert [len(each.quantization.scale) for each in dense] == [1, 1]
    section = result.manifest["compatibility"]
    assert section["runtime"] == "TFLite"
    assert f"{section['oldest_release']}.0".encode() in content


@pytest.mark.parametrize(("settings", "release"), [([], "1.7"), (["target.opset=17"], "1.12")])
def test_onnx_names_the_first_runtime_with_its_opset(converted, settings, release):
    section = converted(upsampler, "onnx", "float32", *settings).manifest["compatibility"]
    assert (section["runtime"], section["oldest_release"]) == ("ONNX Runtime", release)


@pytest.mark.parametrize(
    ("compute", "release"),
    [
        (lambda x: tf.tensor_scatter_nd_add(x, [[0], [0]], [1, 2]), "1.11"),
        (lambda x: tf.bitwise.bitwise_xor(x, x[::-1]), "1.14"),
    ],
)
def test_the_opset_rises_as_far_as_the_graph_needs(convert_graph, compute, release):
    result = convert_graph(lambda: [compute(v1.placeholder(tf.int32, [4], "x"))], "onnx")
    assert result.manifest["compatibility"]["oldest_release"] == release


def outputs_in_old_runtimes(result, file, value):
    """Yields each runtime's outputs. Only one older than the manifest says may refuse the file."""
    given, made = result.folder.parent / "given.npy", result.folder.parent / "made.npz"
    np.save(given, value)
    script = Path(__file__).with_name("old_runtime.py")
    oldest = order(result.manifest["compatibility"]["oldest_release"])
    for python in PYTHONS:
        command = [python, "-E", script, result.folder / file, given, made]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            yield list(np.load(made).values())
        else:
            assert done.stdout and order(done.stdout.strip()) < oldest, done.stderr


@pytest.mark.slow
@needs_old_runtimes
@pytest.mark.parametrize("build", [classifier, attention, upsampler])
@pytest.mark.parametrize("precision", ["float32", "float16", "int8_weights", "int8"])
@pytest.mark.parametrize("target", ["tflite", "onnx", "onnx target.opset=17"])
def test_old_runtimes_compute_the_same(converted, build, precision, target):
    target, *settings = target.split()
    result = converted(build, target, precision, *settings)
    expected = tfzoo.load(result)(PICTURES[:1])["scores:0"]
    # Old integer kernels round some values the other way, which a few outputs gather.
    tolerance = (0.04 if precision == "int8" else 1e-4) * np.abs(expected).max()
    for (scores,) in outputs_in_old_runtimes(result, f"model.{target}", PICTURES[:1]):
        np.testing.assert_allclose(scores, expected, atol=tolerance)
        assert np.sqrt(np.square(scores - expected).mean()) < tolerance / 3


@pytest.mark.slow
@needs_old_runtimes
def test_an_int8_ssd_finds_the_same_at_the_size_that_it_declares(convert):
    settings = "target.precision=int8", f"model.data={ZOO / 'ssd/data'}", "benchmark.max_drop=0.1"
    result = convert("ssd", "tflite", *settings, "target.min_held_out=4")
    file = result.folder / "model.tflite"
    _, height, width, _ = Interpreter(str(file)).get_input_details()[0]["shape"]
    picture = np.full([1, height, width, 3], 30, np.uint8)
    picture[:, height // 4 : -height // 4, width // 4 : -width // 4] = (250, 60, 60)
    boxes, _, scores, _ = Runner(file)([picture])
    assert scores[0, 0] > 0.3
    for old_boxes, _, old_scores, _ in outputs_in_old_runtimes(result, file.name, picture):
        np.testing.assert_allclose(old_boxes[0, 0], boxes[0, 0], atol=0.03)
        np.testing.assert_allclose(old_scores[0, 0], scores[0, 0], atol=0.05)
