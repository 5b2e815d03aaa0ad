"""`target.precision=int8`, on each target that has a quantiser."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

import tfzoo
from tests.support.questions import answers_in
from tests.targets.portable.helpers import onnx_ops, small_network, tflite_ops, v1, verdict, weights
from tfzoo.sources import limits
from tfzoo.storage.paths import ZOO
from tfzoo.targets import base
from tfzoo.targets.int8 import split
from tfzoo.targets.int8.search import by_sensitivity
from tfzoo.tasks.scoring.confident import SameConfidentBoxes
from tfzoo.tf import tf
from tfzoo_runtime.ov import ov
from tfzoo_runtime.parity import check_parity
from tfzoo_runtime.pictures.objects import Detection, Detections

INT8 = "target.precision=int8"
ANY_SIZE = "target.max_size_share=1"
WIDTH = 256
each_target = pytest.mark.parametrize("target", ["ir", "onnx", "tflite"])


def rows(count=80, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, (count, WIDTH)).astype(np.float32)


@pytest.fixture
def int8(convert_graph, tmp_path):
    """Quantises what a function builds, on these values of its input `x`."""

    def run(build, target, *overrides, samples=None, **labels):
        np.savez(tmp_path / "data.npz", x=rows() if samples is None else samples, **labels)
        return convert_graph(build, target, INT8, f"model.data={tmp_path}/data.npz", *overrides)

    return run


def dense(x, kernel, name):
    return tf.nn.bias_add(
        tf.matmul(x, kernel, name=name), np.full(kernel.shape[1], 0.1, np.float32)
    )


def network(spoil=lambda kernels: None):
    """Three dense layers, whose kernels `spoil` may edit."""

    def build():
        kernels = [weights(WIDTH, size, seed=n) for n, size in enumerate((WIDTH, WIDTH, 10))]
        spoil(kernels)
        x = dense(v1.placeholder(tf.float32, [1, WIDTH], "x"), kernels[0], "first")
        x = tf.nn.relu(dense(x, kernels[1], "second"))
        return [tf.identity(dense(x, kernels[2], "third"), "y")]

    return build


def with_outliers(kernels):
    """Huge weights that cancel out take up all the levels of the second layer's others."""
    kernels[0][:, 1] = kernels[0][:, 0]
    kernels[1][0], kernels[1][1] = 40, -40


def error_against_float(convert_graph, build, result):
    exact, rounded = tfzoo.load(convert_graph(build, "frozen_pb")), tfzoo.load(result)
    pairs = [(exact(x[None])["y:0"], rounded(x[None])["y:0"]) for x in rows(20, seed=7)]
    return np.mean([np.abs(a - b).max() / np.abs(a).max() for a, b in pairs])


@each_target
def test_it_is_small_and_close_and_says_so(int8, convert_graph, target):
    result = int8(network(), target)
    manifest, section = result.manifest, result.manifest["quantisation"]
    assert (verdict(result), manifest["precision"], manifest["doubts"]) == ("passed", "int8", [])
    assert 0 < error_against_float(convert_graph, network(), result) < 0.03
    files = (file for file in result.folder.glob("model.*") if file.suffix != ".json")
    assert section["int8"]["bytes"] == sum(file.stat().st_size for file in files)
    assert section["int8"]["bytes"] < 0.4 * section["float32"]["bytes"]
    assert (section["layers"], section["float_layers"]) == (3, [])
    assert (manifest["fixes"][-1]["name"], manifest["fixes"][-1]["nodes"]) == (
        "int8",
        ["first", "second", "third"],
    )
    if target == "tflite":
        tensors = Interpreter(str(result.folder / "model.tflite")).get_tensor_details()
        assert {each["dtype"] for each in tensors} == {np.int8, np.int32}


@each_target
def test_the_sensitive_layer_stays_in_float(int8, convert_graph, target):
    result = int8(network(with_outliers), target, ANY_SIZE)
    assert result.manifest["quantisation"]["float_layers"] == ["second"]
    assert any("float32: second" in note for note in result.manifest["notes"])
    assert error_against_float(convert_graph, network(with_outliers), result) < 0.03


@each_target
def test_over_half_the_size_fails_and_each_trade_off_works(int8, target):
    with pytest.raises(tfzoo.TfzooError, match=r"take 6\d% of their size in float32") as failure:
        int8(network(with_outliers), target)
    assert failure.value.sections["verify"]["verdict"] == "failed"
    settings = re.findall(r"^  (\S+=[\d.]+):", str(failure.value), re.MULTILINE)
    small, exact = (
        int8(network(with_outliers), target, each).manifest["quantisation"]
        for each in (settings[0], settings[-1])
    )
    assert (small["float_layers"], small["weight_share"]) == ([], 0.25)
    assert exact["float_layers"] == ["second"]


def test_a_tiny_model_does_not_fail_for_its_overhead(int8):
    def build():
        return [dense(v1.placeholder(tf.float32, [1, 4], "x"), weights(4, 3), "only")]

    result = int8(build, "onnx", "benchmark.max_drop=0.2", samples=rows()[:, :4])
    section = result.manifest["quantisation"]
    assert section["size_share"] > 0.5 > section["weight_share"]


def test_the_search_ends_when_its_time_is_up(int8):
    with pytest.raises(tfzoo.TfzooError, match=r"(?s)search_seconds.*max_drop=.*3 of 3 layers"):
        int8(network(with_outliers), "onnx", "target.search_seconds=0", ANY_SIZE)


def test_labels_that_float32_misses_too_hide_no_loss(int8):
    result = int8(network(with_outliers), "onnx", ANY_SIZE, labels=np.arange(80) % 10)
    assert result.manifest["quantisation"]["float_layers"][0] == "second"


def test_the_limit_is_the_users(int8):
    loose = int8(network(with_outliers), "onnx", "benchmark.max_drop=0.9")
    assert loose.manifest["quantisation"]["float_layers"] == []
    with pytest.raises(tfzoo.TfzooError, match=r"(?s)single layer.*max_drop") as failure:
        int8(network(with_outliers), "onnx", "benchmark.max_drop=0")
    assert failure.value.sections["verify"]["verdict"] == "failed"


def test_two_flipped_classes_in_forty_pass_every_stage_as_unproved(int8):
    def build():
        return [tf.matmul(v1.placeholder(tf.float32, [1, 2], "x"), np.eye(2, dtype="f"), name="y")]

    samples = np.tile(np.float32([[1, 0], [0, 1]]), (40, 1))
    samples[split.held_out(80, 100)[:2]] = 1, 1.001  # a tie once it is rounded
    settings = "benchmark.enabled=true", "benchmark.runs=1"
    manifest = int8(build, "onnx", *settings, samples=samples, labels=samples.argmax(1)).manifest
    check = manifest["quantisation"]["checks"][0]
    assert check["least_loss"] < check["limit"] < check["loss"] < check["most_loss"]
    assert manifest["accuracy"]["result"] == 38 / 40
    assert "do not prove the limit of 0.01" in manifest["verify"]["summary"]


def test_a_model_that_names_its_classes_is_judged_by_them(tmp_path):
    with tf.Graph().as_default() as graph:
        network()()
    tf.io.write_graph(graph.as_graph_def(add_shapes=True), str(tmp_path), "net.pb", as_text=False)
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate("abcdefghij"))}))
    np.savez(tmp_path / "data.npz", x=rows())
    places = {"checkpoint": tmp_path / "net.pb", "out": tmp_path / "out", "cache": tmp_path / "c"}
    settings = INT8, f"model.data={tmp_path}/data.npz", "benchmark.enabled=false"
    result = tfzoo.convert(*settings, target="onnx", **places)
    check = result.manifest["quantisation"]["checks"][0]
    assert (check["metric"], check["labelled"]) == ("top-1", False)


def test_calibration_samples_are_not_evaluated_on(int8):
    samples = rows()
    labels = np.zeros(80, int)
    labels[split.calibrating(80, 30)] = 99  # to score one of these would be an error
    settings = "target.calibration_samples=30", "benchmark.enabled=true", "benchmark.runs=1"
    settings += ("benchmark.max_drop=0.1",)  # the labels are arbitrary, so near-ties set the top-1
    manifest = int8(network(), "onnx", *settings, samples=samples, labels=labels).manifest
    assert manifest["quantisation"]["checks"][0]["samples"] == manifest["accuracy"]["samples"] == 50
    assert manifest["benchmark"]["precision"] == "int8"


def test_held_out_samples_do_not_calibrate(int8):
    samples = rows()
    samples[split.held_out(80, 100)] *= 50  # so that ranges from the others cut these off
    with pytest.raises(tfzoo.TfzooError, match="40 samples that did not calibrate"):
        int8(network(), "onnx", samples=samples)


def test_data_that_the_graph_would_scale_twice_is_a_doubt(int8):
    def build():
        x = v1.placeholder(tf.float32, [1, WIDTH], "x")
        return [tf.identity(dense(x / 255, weights(WIDTH, 10), "only"), "y")]

    with pytest.raises(tfzoo.TfzooError, match="takes pixels from 0 to 255") as stop:
        int8(build, "onnx")
    (answer,) = answers_in(str(stop.value))["data_scale"]
    assert int8(build, "onnx", *answer, "benchmark.max_drop=1").manifest["doubts"] == []


def test_few_samples_are_a_doubt_and_one_is_an_error(int8):
    with pytest.raises(tfzoo.TfzooError) as stop:
        int8(network(), "onnx", samples=rows(6))
    (answer,) = answers_in(str(stop.value))["int8_samples"]
    result = int8(network(), "onnx", "benchmark.max_drop=0.2", *answer, samples=rows(6))
    assert result.manifest["doubts"] == []
    with pytest.raises(tfzoo.TfzooError, match="holds one"):
        int8(network(), "onnx", samples=rows(1))


@each_target
def test_without_data_or_layers_it_says_what_to_give(int8, convert_graph, target):
    with pytest.raises(tfzoo.TfzooError, match=r"needs real samples.*model\.data=PATH"):
        convert_graph(network(), target, INT8)
    with pytest.raises(tfzoo.TfzooError, match="nothing to quantise"):
        int8(lambda: [tf.tanh(v1.placeholder(tf.float32, [1, WIDTH], "x"))], target)


def test_another_target_refuses_it(int8):
    with pytest.raises(tfzoo.TfzooError, match="is for target=ir, target=onnx and target=tflite"):
        int8(network(), "frozen_pb")


def test_a_missing_nncf_gets_the_install_command(int8, monkeypatch):
    monkeypatch.setattr(base, "find_spec", lambda module: None)
    with pytest.raises(tfzoo.TfzooError, match=r"pip install 'tfzoo\[nncf\]'"):
        int8(network(), "ir")


def steps_of_activations(result, target):
    if target == "tflite":
        tensors = Interpreter(str(result.folder / "model.tflite")).get_tensor_details()
        return [each["quantization"][0] for each in tensors]
    if target == "onnx":
        graph = onnx.load(result.folder / "model.onnx").graph
        names = {node.input[1] for node in graph.node if node.op_type == "QuantizeLinear"}
        return [
            onnx.numpy_helper.to_array(each) for each in graph.initializer if each.name in names
        ]
    nodes = ov.Core().read_model(result.folder / "model.xml").get_ops()
    roundings = (node for node in nodes if node.get_type_name() == "FakeQuantize")
    limits = ([node.input_value(port).get_node().data for port in (3, 4)] for node in roundings)
    return [(high - low).item() / 255 for low, high in limits]


def quantisation_aware():
    rounded = tf.quantization.fake_quant_with_min_max_args
    x = tf.reshape(v1.placeholder(tf.float32, [1, WIDTH], "x"), [1, 4, 8, 8])
    for number, top in enumerate((5.1, 0.51)):  # one is wider than the values, and one narrower
        kernel = rounded(weights(3, 3, 8, 8, seed=number), -0.5, 0.4, narrow_range=True)
        x = rounded(tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME")), 0, top)
    return [tf.matmul(tf.reshape(x, [1, WIDTH]), weights(WIDTH, 10), name="y")]


@each_target
def test_learnt_ranges_are_kept(int8, convert_graph, target):
    result = int8(quantisation_aware, target)
    section = result.manifest["quantisation"]
    assert (section["learnt_ranges"], section["float_layers"]) == (True, [])
    steps = {round(float(step), 6) for step in steps_of_activations(result, target)}
    assert {0.02, 0.002} <= steps
    assert error_against_float(convert_graph, quantisation_aware, result) < 0.05


def test_onnx_runtime_does_not_round_the_weights_of_a_float_result(convert_graph):
    result, source = (
        tfzoo.load(convert_graph(quantisation_aware, t)) for t in ("onnx", "frozen_pb")
    )
    rows = np.random.default_rng(0).random((9, 1, WIDTH), np.float32)
    # Now and then an activation rounds the other way, which the median leaves out.
    assert np.median([np.abs(result(x)["y:0"] - source(x)["y:0"]).max() for x in rows]) < 1e-5


@pytest.mark.parametrize(
    ("family", "target"),
    [
        ("ssd", "tflite"),
        *(
            pytest.param(family, target, marks=pytest.mark.slow)
            for family in ("ssd", "mask_rcnn")
            for target in ("ir", "onnx", "tflite")
            if (family, target) != ("ssd", "tflite")
        ),
    ],
)
def test_a_detector_keeps_its_boxes(convert, family, target):
    settings = INT8, f"model.data={ZOO / family / 'data'}", "benchmark.max_drop=0.1"
    result = convert(family, target, *settings, "target.min_held_out=4", verify=True)
    checks = result.manifest["quantisation"]["checks"]
    assert verdict(result) == "passed"
    assert [check["metric"] for check in checks[:2]] == ["mAP", "same confident boxes"]
    assert min(check["int8"] for check in checks) > 0.5
    if target == "onnx":
        assert not {"Loop", "If"} & set(onnx_ops(result))
    if (family, target) == ("ssd", "tflite"):  # as the Edge TPU's compiler wants it
        (image,) = Interpreter(str(result.folder / "model.tflite")).get_input_details()
        assert (image["dtype"], image["quantization"]) == (np.uint8, (1, 0))
        ops = tflite_ops(result)
        assert (ops["CAST"], ops["DEQUANTIZE"], ops["TFLite_Detection_PostProcess"]) == (0, 2, 1)


@pytest.mark.parametrize(
    ("found", "share"),
    [
        ([(1, 0.85, 1), (1, 0.01, 70)], 1),  # faint boxes do not count
        ([(1, 0.6, 0)], 0),
        ([(2, 0.9, 0)], 0),
        ([(1, 0.9, 20)], 0),
        ([], 0),
        ([(1, 0.9, 0), (1, 0.8, 60)], 2 / 3),
    ],
)
def test_confident_boxes_must_keep_their_class_score_and_place(found, share):
    def boxes(listed):
        each = [Detection(n, "", score, (x, 0, x + 40, 40), None) for n, score, x in listed]
        return Detections(each, 0.3, (200, 200))

    score = SameConfidentBoxes(SimpleNamespace())
    score.add(boxes(found), boxes([(1, 0.9, 0), (1, 0.02, 150)]))
    assert score.figures() == {"same confident boxes": share}


def test_the_worst_of_many_layers_are_found_in_few_trials():
    layers, trials = [str(number) for number in range(150)], []
    errors = dict.fromkeys(layers, 1.0) | {"7": 300.0, "90": 900.0, "91": 100.0}

    def error_of(run):
        trials.append(run)
        return sum(errors[name] for name in run)

    ranked = by_sensitivity(layers, error_of)
    assert (ranked[:3], sorted(ranked)) == (["90", "7", "91"], sorted(layers))
    assert len(trials) <= 32


def test_nncf_loads_without_its_telemetry():
    program = (
        "import json, sys\n"
        "from tfzoo.targets.ir.int8 import import_nncf\n"
        "import_nncf()\n"
        "sender = type(sys.modules['nncf.telemetry.wrapper'].telemetry).__name__\n"
        "print(json.dumps([sender, [m for m in sys.modules if 'openvino_telemetry' in m]]))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", program])) == ["MagicMock", []]


def write_pictures(folder, count=40):
    """Smooth pictures, each of another size."""
    folder.mkdir()
    for number in range(count):
        coarse = np.random.default_rng(number).integers(0, 256, (4, 4, 3), np.uint8)
        Image.fromarray(coarse).resize((16 + number, 20)).save(folder / f"{number}.png")
    return f"model.data={folder}"


@pytest.mark.parametrize(
    ("target", "setting"),
    [("ir", []), ("tflite", []), ("onnx", ["target.layout=nchw"])],
)
def test_pictures_of_any_size_calibrate(convert_graph, tmp_path, target, setting):
    result = convert_graph(
        small_network,
        target,
        INT8,
        write_pictures(tmp_path / "data"),
        "model.image.scale=255",
        *setting,
    )
    assert (verdict(result), result.manifest["quantisation"]["float_layers"]) == ("passed", [])
    assert tfzoo.load(result)(np.ones((2, 8, 6, 3)))["y:0"].shape == (2, 4, 3, 32)
    assert check_parity(result.folder, runs=1).verdict == "passed"


def test_onnx_with_its_weights_beside_it_is_quantised(int8, monkeypatch):
    monkeypatch.setattr(limits, "GRAPH_FILE_BYTES", 550_000)
    result = int8(network(), "onnx")
    section = result.manifest["quantisation"]
    assert (result.folder / "model.onnx.data").is_file()
    assert (verdict(result), section["layers"]) == ("passed", 3)
    assert section["size_share"] < 0.4
