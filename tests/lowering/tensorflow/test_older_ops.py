"""A frozen graph must load in old TensorFlow releases and in other tools.

TFZOO_OLD_TENSORFLOWS lists interpreters that have a release from 1.5 to 1.15, as PATH does.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tfzoo
from tests.support.ops import Example, uniform
from tests.support.twins import X, conv, convert, image, save, tf, v1, weight
from tfzoo.graph.serialise import to_graph_def
from tfzoo.graph.signatures import signature_of
from tfzoo.lowering.tensorflow import older_ops, releases
from tfzoo.lowering.tensorflow.options import FrozenGraphOptions
from tfzoo.sources.checkpoint import protos
from tfzoo.tf import run_graph
from tfzoo_runtime.openvino import compile_for_few_calls
from tfzoo_runtime.ov import ov

raw = tf.raw_ops
INTERPRETERS = [p for p in os.environ.get("TFZOO_OLD_TENSORFLOWS", "").split(os.pathsep) if p]
CORNERS = uniform(1, 30, 3, 2, low=0, high=0.6)
BOXES, SCORES = np.concatenate([CORNERS, CORNERS + 0.5], -1), uniform(1, 30, 3)


def suppression(op, **more):
    limits = {"max_output_size": 20, "iou_threshold": 0.4, "score_threshold": -0.3}
    return lambda b, s: op(boxes=b, scores=s, **limits, **more), BOXES[0, :, 0], SCORES[0, :, 0]


def combined(boxes, scores):
    return list(tf.image.combined_non_max_suppression(boxes, scores, 3, 12, 0.4, 0.1))


NEWER = {
    "select": (lambda x, y: tf.where(x > 0, y, -np.inf), uniform(3, 1), uniform(4)),
    "leaky": (lambda x: [tf.nn.leaky_relu(x, slope) for slope in (0.1, 2.0)], uniform(5)),
    "broadcast": (lambda x: tf.broadcast_to(x, [2, 3]), uniform(3)),
    "division": (tf.math.divide_no_nan, uniform(3), np.float32([2, 0, -1])),
    "clip": (lambda x: raw.ClipByValue(t=x, clip_value_min=0.0, clip_value_max=0.5), uniform(9)),
    "product": (
        lambda a, b: tf.matmul(a, b, transpose_b=True),
        uniform(2, 1, 3, 4),
        uniform(3, 5, 4),
    ),
    "suppression": suppression(raw.NonMaxSuppressionV3),
    "padded": suppression(raw.NonMaxSuppressionV4, pad_to_max_output_size=True),
    "with scores": suppression(raw.NonMaxSuppressionV5, soft_nms_sigma=0.0),
    "combined": (combined, BOXES, SCORES),
    "combined, shared boxes": (combined, BOXES[:, :, :1], SCORES),
}


@pytest.mark.parametrize("name", NEWER)
def test_an_older_form_computes_the_same(name):
    example = Example(*NEWER[name])
    config = SimpleNamespace(target=FrozenGraphOptions(oldest_tensorflow=5))
    lowering = example.lowered(older_ops.use, config=config)
    assert lowering.journal.fixes
    example.graph = lowering.draft.graph
    graph_def = to_graph_def(example.graph.copy(map(example.graph.tensor, example.outputs)))
    releases.strip_defaults(graph_def)
    assert releases.needed_by(graph_def).oldest_release == "1.5"
    actual = run_graph(example.graph, example.outputs, example.feeds).values()
    for got, wanted in zip(actual, example.expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(got, wanted, atol=1e-6)


def network():
    x = tf.nn.max_pool2d(tf.nn.leaky_relu(conv(image())), 2, 2, "SAME")
    x = v1.nn.fused_batch_norm(x, *[weight(n, [3], 1, 2) for n in "abcd"], is_training=False)[0]
    rows = tf.transpose(tf.reshape(x, [-1, 9, 3]), [1, 0, 2])
    kernel = weight("w", (3, 3))
    return tf.scan(lambda state, row: tf.tanh(state @ kernel + row), rows, rows[0])


def graph_file(result):
    return Path(result) / "frozen_model.pb"


def test_the_graph_has_no_default_and_names_its_oldest_release(tmp_path):
    result = convert(save(tmp_path, network), tmp_path)
    for node in protos.GraphDef.FromString(graph_file(result).read_bytes()).node:
        defaults = signature_of(node.op).defaults
        assert not [name for name, attr in node.attr.items() if defaults.get(name) == attr]
    assert result.manifest["compatibility"]["oldest_release"] == "1.13"
    assert result.manifest["compatibility"]["newer_features"] == {"LeakyRelu": "1.13"}
    (in_openvino,) = compile_for_few_calls(ov.Core().read_model(graph_file(result)))([X])
    np.testing.assert_allclose(in_openvino, tfzoo.load(result)(X)["y:0"], atol=1e-5)


def test_a_release_that_lacks_an_attribute_is_refused(tmp_path):
    prefix = save(tmp_path, lambda: tf.image.resize(conv(image()), [9, 9]))
    with pytest.raises(tfzoo.TfzooError, match=r"1.10 lacks ResizeBilinear.half.*from 1.14 on"):
        convert(prefix, tmp_path, "frozen_pb", "target.oldest_tensorflow=10")


@pytest.mark.slow
def test_a_layer_norm_keeps_its_epsilon_where_tensorflow_uses_onednn(tmp_path):
    def build():
        x = v1.placeholder(tf.float32, [2, 5, 8], "x") * 0.1
        mean, variance = v1.nn.moments(x, [2], keep_dims=True)
        return tf.nn.batch_normalization(
            x, mean, variance, weight("b", [8]), weight("g", [8]), 1e-12
        )

    given = f"checkpoint='{save(tmp_path, build)}', out='{tmp_path}/out', cache='{tmp_path}/cache'"
    program = f"import tfzoo; tfzoo.convert('model.outputs=[y]', target='frozen_pb', {given})"
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "1"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert json.loads((tmp_path / "out/manifest.json").read_text())["verify"]["verdict"] == "passed"


@pytest.mark.slow
@pytest.mark.skipif(not INTERPRETERS, reason="TFZOO_OLD_TENSORFLOWS is not set")
def test_real_old_releases_give_the_same_outputs(tmp_path):
    oldest, places = "target.oldest_tensorflow=5", {"cache": tmp_path / "cache"}
    results = [convert(save(tmp_path, network), tmp_path, "frozen_pb", oldest)]
    for family in ("ssd", "faster_rcnn", "openseq2seq", "ugatit"):
        words = [f"model={family}", "target=frozen_pb", oldest, "benchmark.enabled=false"]
        results.append(tfzoo.convert(words, out=tmp_path / family, **places))
    jobs, expected = [], []
    for number, result in enumerate(results):
        model = tfzoo.load(result)
        feeds = {port.tensor: some_input(port) for port in model.inputs}
        np.savez(path := tmp_path / f"feeds_{number}.npz", **feeds)
        expected.append(model(feeds))
        files = {"graph": graph_file(result), "feeds": path, "result": tmp_path / f"{number}.npz"}
        jobs.append({"outputs": list(expected[-1]), **{k: str(v) for k, v in files.items()}})
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    script = Path(__file__).with_name("run_frozen_graph.py")
    for python in INTERPRETERS:
        subprocess.run([python, "-I", script, tmp_path / "jobs.json"], check=True)
        for job, outputs in zip(jobs, expected, strict=True):
            for got, wanted in zip(np.load(job["result"]).values(), outputs.values(), strict=True):
                np.testing.assert_allclose(got, wanted, atol=1e-3, err_msg=job["graph"])


def some_input(port):
    shape = [(64 if axis else 1) if size < 0 else size for axis, size in enumerate(port.shape)]
    if port.dtype == "int32":  # a length
        return np.full(shape, 64, np.int32)
    return (uniform(*shape, low=0) * (255 if port.dtype == "uint8" else 1)).astype(port.dtype)
