"""`target=coral`. TFZOO_PYCORAL names a Python with pycoral's adapters, Pillow and its TFLite."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import tfzoo
from tests.support.graphs import conv, weights
from tests.targets.devices.models import MEAN, SCALE, Source, classifier
from tests.targets.portable.helpers import tflite_ops
from tests.targets.presets import stand_ins
from tests.targets.presets.models import (
    CENTRED,
    SCENE,
    SEGMENTING,
    SSD_DATA,
    assert_prints,
    pictures,
    predicted,
    segmenter,
)
from tfzoo.lowering.tensorflow.releases import order
from tfzoo.tf import tf

PYCORAL = os.environ.get("TFZOO_PYCORAL")
FIND_OBJECTS = """
import sys
from PIL import Image
from pycoral.adapters import common, detect
from tflite_runtime.interpreter import Interpreter
interpreter, image = Interpreter(sys.argv[1]), Image.open(sys.argv[2])
interpreter.allocate_tensors()
_, scale = common.set_resized_input(interpreter, image.size, image.resize)
interpreter.invoke()
for each in detect.get_objects(interpreter, 0.3, scale):
    label, box = sys.argv[3 + each.id], each.bbox
    print(f"{each.score}  {label}  x {box.xmin} {box.xmax}  y {box.ymin} {box.ymax}")
"""


@pytest.fixture(scope="module")
def classes(convert, source, as_classifier, data):
    return convert(source, "coral", *as_classifier, *data)


@pytest.fixture(scope="module")
def ssd(convert):
    return convert(None, "coral", "model=ssd", *SSD_DATA)


def opened(result):
    interpreter = Interpreter(str(result.folder / "model.tflite"))
    interpreter.allocate_tensors()
    return interpreter


def on_pixels(result, pixels):
    interpreter = opened(result)
    (given,), (made,) = interpreter.get_input_details(), interpreter.get_output_details()
    assert given["dtype"] == made["dtype"] == np.uint8
    assert (given["shape_signature"] > 0).all()
    assert np.float32 not in [each["dtype"] for each in interpreter.get_tensor_details()]
    assert order(result.manifest["compatibility"]["oldest_release"]) <= order("2.5")
    interpreter.set_tensor(given["index"], pixels)
    interpreter.invoke()
    step, zero = made["quantization"]
    return (interpreter.get_tensor(made["index"]).astype(float) - zero) * step


def on_the_cpu(run_program, result, file):
    modules = stand_ins.tflite_runtime([])
    return run_program(result.folder / "example_coral.py", file, "--cpu", modules=modules)


def test_it_asks_for_data_before_any_stage(convert, source, capsys):
    with pytest.raises(tfzoo.TfzooError, match=r"target=coral needs real samples.*model\.data="):
        convert(source, "coral")
    assert "restore" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("target", "setting", "cure"),
    [
        ("coral", "precision=float32", "precision=int8"),
        ("jetson", "opset=17", "opset=13"),
        ("jetson", "precision=float16", "--fp16"),
        ("onnx", "device=android", "target=android"),
    ],
)
def test_a_setting_against_the_device_is_refused(convert, source, target, setting, cure):
    with pytest.raises(tfzoo.TfzooError, match=cure):
        convert(source, target, f"target.{setting}")


def test_plain_pixels_give_the_sources_scores(classes, source):
    pixels = pictures(1)
    values = (pixels - MEAN) / SCALE
    scores = on_pixels(classes, pixels)
    np.testing.assert_allclose(scores, source(values), atol=0.05)
    np.testing.assert_allclose(tfzoo.load(classes)(values)["y:0"], scores, atol=1e-6)
    assert opened(classes).get_input_details()[0]["quantization"] == (1 / 128, 128)
    with pytest.raises(tfzoo.TfzooError, match="Scale them as in training"):
        tfzoo.load(classes)(pixels)


def test_the_program_opens_the_compiled_file_on_the_edge_tpu(classes, run_program, photo, tmp_path):
    folder, files = shutil.copytree(classes.folder, tmp_path / "copy"), []
    modules = stand_ins.tflite_runtime(files)
    with pytest.raises(SystemExit, match="edgetpu_compiler"):
        run_program(folder / "example_coral.py", photo, modules=modules)
    compiled = shutil.copy(folder / "model.tflite", folder / "model_edgetpu.tflite")
    lines = run_program(folder / "example_coral.py", photo, modules=modules)
    assert_prints(lines, predicted(classes, photo))
    ((file, (delegate,)),) = files
    assert file == str(compiled) and "edgetpu" in delegate


def test_a_segmenter_keeps_to_tflite_2_5(convert, data, run_program, photo, tmp_path):
    source = Source(tmp_path, lambda x: tf.nn.softmax(segmenter(x)))
    result = convert(source, "coral", *SEGMENTING, *data)
    pixels = pictures(1)
    np.testing.assert_allclose(on_pixels(result, pixels), source(pixels / 127.5 - 1), atol=0.06)
    assert "The CPU runs the rest, from y on: SOFTMAX" in " ".join(result.manifest["notes"])
    assert_prints(on_the_cpu(run_program, result, photo), predicted(result, photo))


def test_activations_that_the_edge_tpu_lacks_are_rewritten(convert, data, tmp_path):
    def build(x):
        x = conv(tf.nn.leaky_relu(conv(x, 8), 0.1), 8)
        x = tf.clip_by_value(-(x * tf.nn.relu6(x + 3) * (1 / 6)), -9, 9)
        return classifier(tf.minimum(tf.nn.relu(x + x * x), 1))

    source, pixels = Source(tmp_path, build), pictures(1)
    result = convert(source, "coral", CENTRED, "model.task=classification", *data)
    assert not {"LEAKY_RELU", "HARD_SWISH", "NEG", "RELU_0_TO_1"} & set(tflite_ops(result))
    np.testing.assert_allclose(on_pixels(result, pixels), source(pixels / 127.5 - 1), atol=0.05)


@pytest.mark.parametrize(
    ("layer", "rule"),
    [
        (lambda x: tf.nn.elu(x, "culprit"), "has no op ELU"),
        (lambda x: tf.nn.softmax(x, name="culprit"), "one row of at most 16000"),
        (lambda x: tf.strided_slice(x, [0, 0], [1, 12], [1, 2], name="culprit"), "strides of 1"),
    ],
)
def test_a_layer_against_the_rules_is_named(convert, data, tmp_path, layer, rule):
    source = Source(tmp_path, lambda x: classifier(layer(conv(x, 8))))
    with pytest.raises(tfzoo.TfzooError, match=rf"(?s){rule}.*culprit.*target=tflite"):
        convert(source, "coral", CENTRED, *data)


def test_no_layer_stays_in_float_to_save_accuracy(convert, tmp_path, run_program):
    def build(x):
        return tf.matmul(tf.matmul(x, weights(8, 8)), weights(8, 4)) + tf.matmul(x, weights(8, 4))

    rows = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    np.savez(tmp_path / "data.npz", x=rows)
    np.savez(tmp_path / "one.npz", x=rows[:1])
    source, given = Source(tmp_path, build, (None, 8)), f"model.data={tmp_path}/data.npz"
    with pytest.raises(tfzoo.TfzooError, match=r"(?s)loses too much.*benchmark\.max_drop="):
        convert(source, "coral", given, "benchmark.max_drop=0")
    result = convert(source, "coral", given, "benchmark.max_drop=0.3")
    (line,) = on_the_cpu(run_program, result, tmp_path / "one.npz")
    printed = np.array(line.removeprefix("y:0 [1, 4] [").removesuffix("]").split(), float)
    np.testing.assert_allclose(printed, source(rows[:1])[0], atol=0.15)


def test_an_ssd_ends_in_the_detection_op(ssd, run_program):
    interpreter = opened(ssd)
    assert interpreter.get_input_details()[0]["dtype"] == np.uint8
    assert list(tflite_ops(ssd))[-1] == "TFLite_Detection_PostProcess"
    assert interpreter.get_signature_list()["serving_default"]["outputs"] == [
        f"output_{number}" for number in range(4)
    ]
    assert_prints(on_the_cpu(run_program, ssd, SCENE), predicted(ssd, SCENE))


@pytest.mark.slow
def test_a_detector_of_two_stages_is_refused(convert):
    with pytest.raises(tfzoo.TfzooError, match=r"two rounds\. In a trial, target=tflite"):
        convert(None, "coral", "model=faster_rcnn", *SSD_DATA)


@pytest.mark.slow
@pytest.mark.skipif(not PYCORAL, reason="TFZOO_PYCORAL is not set")
def test_pycoral_and_its_tflite_find_the_same(ssd, classes, photo):
    def printed(*words):
        return subprocess.check_output([PYCORAL, "-E", *words], encoding="utf-8").splitlines()

    lines = printed(classes.folder / "example_coral.py", photo, "--cpu")
    assert_prints(lines, predicted(classes, photo), 0.02)
    names = tfzoo.load(ssd).facts["labels"].values()
    lines = printed("-c", FIND_OBJECTS, ssd.folder / "model.tflite", SCENE, *names)
    assert_prints(lines, predicted(ssd, SCENE), 0.1, pixels=4)
