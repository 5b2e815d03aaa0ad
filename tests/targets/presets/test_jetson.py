"""`target=jetson`."""

import numpy as np
import onnx
import pytest

import tfzoo
from tests.support.graphs import conv
from tests.targets.devices.models import Source
from tests.targets.portable.helpers import onnx_ops, verdict
from tests.targets.presets import stand_ins
from tests.targets.presets.models import (
    SCENE,
    SEGMENTING,
    SSD_DATA,
    assert_prints,
    pictures,
    predicted,
    segmenter,
)
from tfzoo.detector.reading.suppression import Settings
from tfzoo.detector.tensorflow.overlaps import by_overlaps
from tfzoo.detector.tensorflow.selection import ImageCandidates, class_by_class, suppressed
from tfzoo.graph import Graph
from tfzoo.graph.builder import Builder
from tfzoo.tf import run_graph, tf

INT8 = "target.precision=int8"


def assert_fits_tensorrt(result):
    model = onnx.load(result.folder / "model.onnx")
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    assert model.opset_import[0].version == 13 and verdict(result) == "passed"
    assert {port.type.tensor_type.elem_type for port in model.graph.input} == {
        onnx.TensorProto.FLOAT
    }
    assert not {"NonMaxSuppression", "NonZero", "Loop"} & set(onnx_ops(result))
    for node in model.graph.node:
        if node.op_type == "TopK":
            assert constants[node.input[1]] < 3840
        elif node.op_type.endswith("uantizeLinear"):
            zero = constants[node.input[2]]
            assert zero.dtype == np.int8 and not zero.any()
            assert node.op_type == "QuantizeLinear" or node.input[0] not in constants


def printed(run_program, result, file, version="8.2.1", builds=None):
    modules = stand_ins.tensorrt(version, [] if builds is None else builds)
    return run_program(result.folder / "example_jetson.py", file, modules=modules)


@pytest.mark.parametrize("version", ["8.2.1", "10.3.0"])
def test_int8_is_symmetric_and_the_program_builds_it_once(
    convert, source, as_classifier, data, run_program, photo, version
):
    result, builds = convert(source, "jetson", *as_classifier, *data, INT8), []
    assert_fits_tensorrt(result)
    assert onnx_ops(result)["QuantizeLinear"] >= 4
    for _ in range(2):
        lines = printed(run_program, result, photo, version, builds)
        assert_prints(lines, predicted(result, photo), 0.01)
    assert builds == [["int8"]]


def test_a_segmenter_with_its_channels_first(convert, run_program, photo, tmp_path):
    def build(x):
        return tf.image.resize(tf.image.resize(segmenter(x), [24, 32], "nearest"), [12, 16])

    result = convert(Source(tmp_path, build), "jetson", *SEGMENTING, "target.layout=nchw")
    assert_fits_tensorrt(result)
    assert_prints(printed(run_program, result, photo), predicted(result, photo))


def test_bytes_and_learnt_roundings_leave_the_file_but_not_load(convert, tmp_path):
    def build(x):
        x = tf.cast(tf.transpose(x, [0, 2, 1, 3]), tf.float32) / 255
        x = tf.quantization.fake_quant_with_min_max_args(conv(x, 3), -1, 2)
        return tf.cast((x + 1.5) * 50, tf.uint8)

    source, pixels = Source(tmp_path, build, dtype=tf.uint8), pictures(2)
    result = convert(source, "jetson")
    assert_fits_tensorrt(result)
    made = tfzoo.load(result)(pixels)["y:0"]
    assert made.dtype == np.uint8
    np.testing.assert_allclose(made.astype(int), source(pixels), atol=1)


@pytest.mark.parametrize(
    ("layer", "rule"),
    [
        (lambda x: tf.math.top_k(x, 4000, name="culprit")[0], "K of at most 3840"),
        (lambda x: tf.cast(tf.where(x > 0.5, name="culprit"), tf.float32), "op NonZero"),
    ],
)
def test_a_layer_against_the_rules_is_named(convert, tmp_path, layer, rule):
    with pytest.raises(tfzoo.TfzooError, match=rf"(?s){rule}.*culprit.*target=onnx"):
        convert(Source(tmp_path, layer, (1, 5000)), "jetson")


@pytest.mark.parametrize(
    "settings",
    [
        ["model=ssd"],
        pytest.param(["model=ssd", INT8, *SSD_DATA], marks=pytest.mark.slow),
        pytest.param(["model=mask_rcnn"], marks=pytest.mark.slow),
    ],
)
def test_a_detector_selects_with_plain_ops(convert, run_program, settings):
    result = convert(None, "jetson", *settings)
    assert_fits_tensorrt(result)
    assert tfzoo.load(result).inputs[0].dtype == "uint8"
    assert_prints(printed(run_program, result, SCENE), predicted(result, SCENE), 0.01)


@pytest.mark.parametrize(
    ("number", "classes", "box_sets", "per_class"),
    [(300, 1, 1, 100), (200, 12, 1, 3), (60, 4, 4, 100), (9, 2, 1, 5)],
)
@pytest.mark.parametrize("clip_first", [False, True])
def test_plain_ops_keep_what_the_suppression_op_keeps(
    number, classes, box_sets, per_class, clip_first
):
    rng = np.random.default_rng(0)
    corners = rng.uniform(-0.5, 1.1, (1, number, box_sets, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(0.2, 0.6, corners.shape)], -1)
    scores = rng.random((1, number, classes))
    settings = Settings(0.3, 0.1, per_class, 40, window=(1.0, 1.0), clip_first=clip_first)

    def detections(select):
        add = Builder(Graph(), "suppression")
        given = ImageCandidates(
            add.tensor(boxes), add.tensor(scores), number, classes, box_sets == 1
        )
        made = suppressed(add, given, None, settings, select)
        return run_graph(add.graph, list(map(str, made.values())), {}).values()

    for plain, by_op in zip(detections(by_overlaps), detections(class_by_class), strict=True):
        np.testing.assert_array_equal(plain, by_op)


def test_a_chain_too_long_to_settle_only_ends_the_list_sooner():
    starts = np.arange(100) / 200  # each box overlaps only its neighbours, and beats the next
    boxes = np.stack([0 * starts, starts, 0 * starts + 1, starts + 0.015], -1)[None, :, None]
    add, scores = Builder(Graph(), "suppression"), 1 - starts.reshape(1, -1, 1)
    given = ImageCandidates(add.tensor(boxes), add.tensor(scores), 100, 1, True)
    made = suppressed(add, given, None, Settings(0.4, 0.1, 100, 100), by_overlaps)
    (kept,), (count,) = run_graph(add.graph, [str(made["scores"]), str(made["count"])], {}).values()
    assert 15 < count < 50
    np.testing.assert_allclose(kept[:count], scores.ravel()[::2][:count])
