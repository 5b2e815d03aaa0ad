"""Detectors without loops: in ONNX, in TFLite, and with static shapes."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import tfzoo
from scripts.samples.detectors import networks
from scripts.samples.detectors.ends import Style
from scripts.samples.tf1 import legacy_graph, save
from tests.support.detectors import IMAGE, assert_same, picture
from tests.targets.portable.helpers import onnx_ops, tflite_ops, v1, verdict
from tfzoo.cli import main
from tfzoo.detector.reading.suppression import Settings
from tfzoo.detector.tensorflow.selection import (
    ImageCandidates,
    class_by_class,
    combined,
    suppressed,
)
from tfzoo.graph import Graph
from tfzoo.graph.builder import Builder
from tfzoo.storage.paths import ZOO
from tfzoo.tf import run_graph
from tfzoo_runtime.ov import ov

WIDE = "model.detector.size=[90,140]"
STATIC = "target.static_shapes=true"
DETECTION_OP = "TFLite_Detection_PostProcess"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("family", "style"),
    [
        ("ssd", Style(clip_first=True, threshold=0.02)),
        pytest.param("mask_rcnn", Style(longest=160, per_class=4), marks=slow),
        pytest.param("ssd", Style(loops=False, softmax=True, per_class=6), marks=slow),
        pytest.param("ssd", Style(longest=128, pad=True, clip_first=True), marks=slow),
        pytest.param("faster_rcnn", Style(longest=160, pad=True, clip_first=True), marks=slow),
    ],
)
def test_each_form_gives_tensorflows_detections(convert, export, family, style):
    folder, feed = export(family, style), picture(90, 140)
    expected = tfzoo.load(convert(family, "frozen_pb", WIDE, checkpoint=folder))(feed)
    settings = {"onnx": [], "tflite": [], "frozen_pb": [STATIC], "ir": [STATIC]}
    results = {
        target: convert(family, target, WIDE, *more, checkpoint=folder)
        for target, more in settings.items()
    }
    for result in results.values():
        assert_same(tfzoo.load(result)(feed), expected, 1e-3)

    ops = onnx_ops(results["onnx"])
    assert ops["NonMaxSuppression"] == (1 if family == "ssd" else 2)
    assert not {"Loop", "If", "Scan"} & set(ops)
    ops = tflite_ops(results["tflite"])
    assert (DETECTION_OP in ops) == (family == "ssd")
    assert not {"WHILE", "IF"} & set(ops)
    assert not ov.Core().read_model(results["ir"].folder / "model.xml").is_dynamic()
    frozen = (results["frozen_pb"].folder / "frozen_model.pb").read_bytes()
    assert not {"Enter", "Switch"} & {node.op for node in v1.GraphDef.FromString(frozen).node}
    shapes = {port["tensor"]: port["shape"] for port in results["frozen_pb"].manifest["outputs"]}
    assert shapes == {name: list(value.shape) for name, value in expected.items()}


@pytest.mark.parametrize("precision", ["float32", pytest.param("int8", marks=slow)])
def test_the_detection_op_skips_no_class_on_several_threads(
    convert, tmp_path, monkeypatch, precision
):
    monkeypatch.setattr(networks, "CLASSES", "abcde")
    monkeypatch.setattr(networks, "LABELS", 6)
    with legacy_graph(), v1.Session() as session:
        networks.export("ssd", Style(per_class=4))
        session.run(v1.global_variables_initializer())
        save(session, tmp_path / "model.ckpt")
    np.savez(tmp_path / "data.npz", **{IMAGE: [picture(seed=n)[IMAGE][0] for n in range(8)]})
    settings = [f"target.precision={precision}", "target.min_held_out=4", "benchmark.max_drop=1"]
    data = f"model.data={tmp_path / 'data.npz'}"
    result = convert("ssd", "tflite", *settings, data, checkpoint=tmp_path / "model.ckpt")
    assert DETECTION_OP in tflite_ops(result)
    for threads in (1, 2, 3, 4):
        interpreter = Interpreter(str(result.folder / "model.tflite"), num_threads=threads)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture()[IMAGE])
        interpreter.invoke()
        classes = interpreter.get_tensor(interpreter.get_output_details()[1]["index"])
        assert np.bincount(classes[0].astype(int)).tolist() == [4] * 5


def test_an_ssd_whose_best_boxes_lie_outside_the_image_does_without_the_op(convert, tmp_path):
    """In the op, those boxes would take up all the rows."""
    with legacy_graph(), v1.Session() as session:
        networks.export("ssd", Style(loops=False, per_class=40, total=6))
        session.run(v1.global_variables_initializer())
        biases = {each.op.name: each for each in v1.global_variables()}
        biases["BoxPredictor_1/BoxEncodingPredictor/biases"].load([99] + [0] * 11, session)
        biases["BoxPredictor_1/ClassPredictor/biases"].load([0, 3] + [0] * 7, session)
        save(session, tmp_path / "model.ckpt")
    result = convert("ssd", "tflite", checkpoint=tmp_path / "model.ckpt", verify=True)
    assert verdict(result) == "passed"
    assert DETECTION_OP not in tflite_ops(result)
    assert "target.detection_op=false" in result.manifest["notes"][-1]
    assert tfzoo.load(result)(picture())["num_detections:0"] == 6


def test_an_ssd_is_what_the_examples_for_tflite_read(convert):
    result = convert("ssd", "tflite", verify=True)
    assert verdict(result) == "passed"
    interpreter = Interpreter(str(result.folder / "model.tflite"))
    interpreter.allocate_tensors()
    (image,) = interpreter.get_input_details()
    assert (image["dtype"], list(image["shape"])) == (np.uint8, [1, 96, 96, 3])
    interpreter.set_tensor(image["index"], picture()[IMAGE])
    interpreter.invoke()
    outputs = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]
    boxes, classes, scores, count = outputs
    found = tfzoo.load(result)(picture())
    assert count[0] > 0
    assert classes[0, 0] + 1 == found["detection_classes:0"][0, 0]
    assert scores[0, 0] == found["detection_scores:0"][0, 0]
    np.testing.assert_allclose(boxes[0, 0].clip(0, 1), found["detection_boxes:0"][0, 0])


@pytest.mark.parametrize(
    ("target", "settings"),
    [("onnx", []), ("tflite", []), ("tflite", ["target.detection_op=false"])],
)
def test_an_ssd_takes_an_image_of_any_size(convert, target, settings):
    result, feed = convert("ssd", target, *settings), picture(70, 120)
    expected = tfzoo.load(convert("ssd", "frozen_pb"))(feed)
    np.testing.assert_allclose(
        tfzoo.load(result)(feed)["detection_scores:0"][0, :5],
        expected["detection_scores:0"][0, :5],
        atol=1e-4,
    )
    assert not settings or DETECTION_OP not in tflite_ops(result)


def test_a_saved_model_without_loops_has_known_shapes(convert):
    result = convert("ssd", "saved_model", STATIC, verify=True)
    assert verdict(result) == "passed"
    signature = v1.saved_model.load_v2(str(result.folder)).signatures["serving_default"]
    assert all(each.shape.is_fully_defined() for each in signature.structured_outputs.values())
    with pytest.raises(tfzoo.TfzooError, match="Leave one of them out"):
        convert("ssd", "saved_model", STATIC, "target.variables=true")


@slow
def test_a_rebuild_makes_them_when_asked_and_they_predict(tmp_path):
    places = [f"out={tmp_path}/zoo", f"cache={tmp_path}/cache", "benchmark.enabled=false"]
    assert main(["rebuild", "model=ssd", "target=onnx,tflite", *places]) == 0
    report, data = (tmp_path / "zoo" / "report.html").read_text(), ZOO / "ssd" / "data"
    for target in ("onnx", "tflite"):
        folder = tmp_path / "zoo" / "ssd" / target
        assert f"ssd/{target}" in report
        assert tfzoo.evaluate(folder, data).result > 0.7
        image, drawn = sorted(data.rglob("*.[jp][pn]g"))[0], tmp_path / f"{target}.png"
        assert main(["predict", str(folder), str(image), "--out", str(drawn)]) == 0
        assert drawn.is_file()


@pytest.mark.parametrize("threshold", [-9.0, 0.0, 3.2])  # the last leaves the list short
@pytest.mark.parametrize("clip_first", [False, True])
def test_ruling_boxes_out_early_leaves_the_list_the_same(threshold, clip_first):
    rng, number, classes = np.random.default_rng(0), 200, 24
    corners = rng.uniform(-0.5, 1.1, (1, number, 1, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(0.1, 0.5, corners.shape)], -1)
    scores = rng.normal(size=(1, number, classes)) + np.linspace(-2, 0.5, classes)
    settings = Settings(0.4, threshold, 30, 40, window=(1.0, 1.0), clip_first=clip_first)

    def detections(select):
        add = Builder(Graph(), "suppression")
        given = ImageCandidates(add.tensor(boxes), add.tensor(scores), number, classes, True)
        made = suppressed(add, given, None, settings, select)
        assert len(add.graph.of_op("CombinedNonMaxSuppression")) == (2 if select is combined else 0)
        return run_graph(add.graph, list(map(str, made.values())), {}).values()

    for quick, thorough in zip(detections(combined), detections(class_by_class), strict=True):
        assert thorough.any()
        np.testing.assert_array_equal(quick, thorough)
