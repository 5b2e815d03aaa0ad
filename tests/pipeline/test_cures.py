"""A refusal names the node at fault, and advises only what works."""

import numpy as np
import pytest

from tests.support.twins import convert, save, tf, v1, weight
from tfzoo import TfzooError
from tfzoo.lowering.refusal import Refusal
from tfzoo.targets.onnx import writer


def network(op):
    def build():
        x = v1.placeholder(tf.float32, [None, 4], "x") @ weight("first", (4, 3))
        return op(tf.sigmoid(x, "before"), name="odd") @ weight("second", (3, 2))

    return build


def refusal(prefix, folder, target, **options):
    with pytest.raises(TfzooError) as caught:
        convert(prefix, folder, target, **options)
    return str(caught.value)


@pytest.mark.parametrize("target", ["onnx", "tflite", "ir"])
def test_no_target_is_advised_that_also_lacks_the_op(tmp_path, target):
    prefix = save(tmp_path, network(tf.math.digamma))
    message = refusal(prefix, tmp_path, target)
    assert "odd (Digamma)" in message
    assert "; use target=frozen_pb or target=saved_model." in message
    assert "every size" not in message
    assert "feed odd:0 through model.inputs; end at before:0 through model.outputs" in message
    assert convert(prefix, tmp_path, target, outputs=["before:0"]).ok
    assert convert(prefix, tmp_path, target, model={"inputs": [{"tensor": "odd:0"}]}).ok


def test_a_node_is_named_in_its_function_and_without_others_of_its_op(tmp_path):
    def model(x):
        counts = tf.cast(x @ tf.ones([4, 3]) * 9, tf.int32)
        odd = tf.cumsum(tf.cast(counts, tf.int8), name="odd")
        return {"y": tf.cumsum(x)[:, :3] + tf.cast(odd, tf.float32)}

    module = tf.Module()
    module.call = tf.function(model, input_signature=[tf.TensorSpec([None, 4])])
    tf.saved_model.save(module, tmp_path / "saved", module.call)
    message = refusal(tmp_path / "saved", tmp_path, "tflite", outputs=())
    assert "has no op for odd (Cumsum). " in message
    assert "through model.outputs" in message


def test_the_node_is_sought_where_the_converter_names_none(tmp_path, monkeypatch):
    def to_onnx(lowered, *options, convert=writer.to_onnx):
        if lowered.graph.of_op("Sin"):
            raise Refusal("Something is amiss.")
        return convert(lowered, *options)

    monkeypatch.setattr(writer, "to_onnx", to_onnx)
    message = refusal(save(tmp_path, network(tf.sin)), tmp_path, "onnx")
    assert "Something is amiss. The first node that it refuses is odd (Sin)." in message
    assert "target=ir or target=tflite" in message


def test_nothing_is_advised_untried(tmp_path):
    prefix = save(tmp_path, network(tf.math.digamma))
    message = refusal(prefix, tmp_path, "ir", verify={"search_seconds": 0})
    assert "odd (Digamma). Not every cure was tried in time." in message


def test_the_cpu_is_advised_in_place_of_a_myriad_only_after_a_trial(tmp_path):
    prefix = save(
        tmp_path, lambda: tf.sin(v1.placeholder(tf.float32, [1, 4], "x") + weight("b", ()))
    )
    options = {"target": "ir_myriad", "folder": tmp_path}
    assert "In a trial, target=ir worked." in refusal(prefix, **options)
    assert "target=ir" not in refusal(prefix, **options, verify={"search_seconds": 0})


def test_python_at_both_ends_needs_both_cuts(tmp_path):
    def build():
        x = v1.py_func(np.sin, [v1.placeholder(tf.float32, [1, 4], "x")], tf.float32, name="first")
        return v1.py_func(np.sin, [tf.matmul(x, weight("w", (4, 2)), name="layer")], tf.float32)

    prefix = save(tmp_path, build)
    message = refusal(prefix, tmp_path, "frozen_pb")
    assert "feed first:0 through model.inputs and end at layer:0 through model.outputs" in message
    fed = {"inputs": [{"tensor": "first:0", "shape": [1, 4]}]}
    assert convert(prefix, tmp_path, outputs=["layer:0"], model=fed).ok


def test_an_error_in_a_trial_leaves_the_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "to_onnx", lambda *arguments: 1 / 0)
    message = refusal(save(tmp_path, network(tf.math.digamma)), tmp_path, "tflite")
    assert "odd (Digamma)" in message
    assert "did not expect" not in message


def test_a_failed_verification_advises_the_cuts_that_pass(tmp_path, monkeypatch):
    def to_onnx(lowered, *options, convert=writer.to_onnx):
        for node in lowered.graph.of_op("Sin"):
            lowered.graph.become(node, "Cos", node.inputs)
        return convert(lowered, *options)

    monkeypatch.setattr(writer, "to_onnx", to_onnx)
    prefix = save(tmp_path, network(tf.sin))
    message = refusal(prefix, tmp_path, "onnx")
    assert "feed odd:0 through model.inputs; end at before:0 through model.outputs" in message
    assert "model.outputs" not in refusal(prefix, tmp_path, "onnx", verify={"search_seconds": 0})
