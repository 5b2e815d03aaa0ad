"""The real checkpoints, in ONNX, in TFLite, with static shapes and in INT8."""

import numpy as np
import pytest
import skimage.data
from PIL import Image

import tfzoo
from scripts.benchmarks import int8
from scripts.benchmarks.correctness import is_right
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import Case
from tests.targets.portable.helpers import onnx_ops, tflite_ops, verdict
from tfzoo_runtime.ov import ov
from tfzoo_runtime.overlap import iou

QUICK = {"ctc_lstm_an4", "mtcnn_pnet_queue"}
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def convert(checkpoint_of, tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("portable"))

    def run(name, target, *overrides):
        case = Case(name)
        settings = *work.settings(case, checkpoint_of(name)), *overrides
        out = tmp_path_factory.mktemp(target)
        return tfzoo.convert(*settings, target=target, out=out, cache=work.root / "cache")

    return run


@pytest.mark.parametrize("target", ["onnx", "tflite"])
@pytest.mark.parametrize(
    "name", [pytest.param(case.name, marks=() if case.name in QUICK else slow) for case in CHECKED]
)
def test_it_is_right(convert, name, target):
    case, result = Case(name), convert(name, target)
    assert verdict(result) == "passed"
    assert is_right(case, tfzoo.load(result)(case.inputs()), fp16=False)
    ops = onnx_ops(result) if target == "onnx" else tflite_ops(result)
    loops = {"WHILE"} if (name, target) == ("ctc_lstm_an4", "tflite") else set()
    assert {"Loop", "If", "Scan", "WHILE", "IF"} & set(ops) == loops
    custom = {op for op in ops if not op.isupper()} if target == "tflite" else set()
    is_lite_ssd = (case.spec["family"], target) == ("ssd", "tflite")
    assert custom == ({"TFLite_Detection_PostProcess"} if is_lite_ssd else set())


@slow
@pytest.mark.parametrize("name", ["od_train_ssd_ppn_tf17", "od_faster_rcnn_inception_v2_tf115"])
def test_a_static_ir_is_right(convert, name):
    case, result = (
        Case(name),
        convert(name, "ir", "target.static_shapes=true", "verify.enabled=false"),
    )
    assert not ov.Core().read_model(result.folder / "model.xml").is_dynamic()
    assert is_right(case, tfzoo.load(result)(case.inputs()), fp16=False)


@slow
@pytest.mark.parametrize("target", int8.TARGETS)
def test_the_classifier_in_int8_is_within_a_point(convert, tmp_path, target):
    Case(int8.CLASSIFIER)  # skips where the digits are absent too
    data = int8.write_digits(tmp_path)
    result = convert(int8.CLASSIFIER, target, f"model.data={data}", "target.precision=int8")
    assert result.manifest["quantisation"]["size_share"] < 0.4
    assert tfzoo.evaluate(result.folder, data).result >= 495 / 500 - 0.01


@slow
@pytest.mark.parametrize("target", int8.TARGETS)
def test_the_detector_in_int8_finds_the_astronaut(convert, tmp_path, target):
    data = f"model.data={int8.write_photographs(tmp_path)}"
    result = convert(int8.DETECTOR, target, data, "target.precision=int8")
    assert verdict(result) == "passed"
    assert result.manifest["quantisation"]["size_share"] < 0.4
    unseen = np.asarray(Image.fromarray(skimage.data.astronaut()[:480, 20:]).resize((300, 300)))
    source = convert(int8.DETECTOR, "frozen_pb", "verify.enabled=false")
    expected, found = (tfzoo.load(each)(unseen[None]) for each in (source, result))
    scores, our_scores = (each["detection_scores:0"][0] for each in (expected, found))
    assert (scores > 0.5).sum() == (our_scores > 0.5).sum() == 1
    assert abs(scores[0] - our_scores[0]) < 0.1
    assert iou(expected["detection_boxes:0"][0, 0], found["detection_boxes:0"][0, 0]) > 0.9
