import depthai
import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors.ends import Style
from tests.support.detectors import IMAGE, assert_found_again, fix_named, picture
from tfzoo.targets.toolchain import platform_has_toolchain
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.openvino import open_engine


@pytest.fixture(scope="module")
def expected(convert):
    return tfzoo.load(convert("ssd", "frozen_pb"))(picture())


def run_device_part(folder, image):
    part = {"model": "device_0.xml", "place": "device", "inputs": ["x"], "outputs": ["y"]}
    recipe = {"inputs": {"x": "x"}, "outputs": {"y": "y"}, "parts": [part]}
    return open_engine(folder, recipe, None)({"x": image})["y"][0, 0]


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ([], lambda x: x.transpose(0, 3, 1, 2)),
        (["channels=bgr"], lambda x: x[..., ::-1].transpose(0, 3, 1, 2)),
        (["layout=interleaved"], lambda x: x),
        (
            ["channels=bgr", "layout=interleaved", "dtype=float16", "normalise=false"],
            lambda x: x[..., ::-1] / 127.5 - 1,
        ),
    ],
)
def test_the_device_part_takes_the_form_asked_for(convert, expected, settings, form):
    result = convert("ssd", "ir_myriad", *(f"target.image.{setting}" for setting in settings))
    assert_found_again(tfzoo.load(result)(picture()), expected, 0.02)
    rows = run_device_part(result.folder, form(picture()[IMAGE]))
    _, label, score, *box = rows[rows[:, 2].argmax()]
    assert label == expected["detection_classes:0"][0, 0]
    assert score == pytest.approx(expected["detection_scores:0"][0, 0], abs=0.02)
    np.testing.assert_allclose(box, expected["detection_boxes:0"][0, 0, [1, 0, 3, 2]], atol=0.01)


@pytest.mark.skipif(not platform_has_toolchain(), reason="no Myriad compiler here")
def test_depthai_reads_the_oak_blob(convert):
    result = convert("ssd", "oak", "model.detector.size=[120,160]", blob=True)
    blob = depthai.OpenVINO.Blob(result.folder / "device_0.blob")
    (image,), (rows,) = blob.networkInputs.values(), blob.networkOutputs.values()
    assert image.dataType == depthai.TensorInfo.DataType.U8F
    assert image.dims[::-1] == [1, 3, 120, 160]
    assert rows.dims[::-1] == [1, 1, 20, 7]
    assert "BGR, planar" in fix_named(result, "static_preprocessing")[0]["detail"]


@pytest.mark.parametrize("clip_first", [False, True])
def test_the_score_threshold_can_be_lowered_and_raised(convert, export, clip_first):
    folder = export("ssd", Style(clip_first=clip_first, threshold=0.1))
    counts = []
    for threshold, target in ((0.001, "frozen_pb"), (0.4, "ir_myriad")):
        setting = f"model.detector.score_threshold={threshold}"
        result = convert("ssd", target, setting, checkpoint=folder)
        found = tfzoo.load(result)(picture())
        counts.append(count := int(found["num_detections:0"][0]))
        assert threshold < found["detection_scores:0"][0, count - 1] < threshold * 99
        assert not found["detection_scores:0"][0, count:].any()
        assert fix_named(result, "score_threshold")[0]["changes_numbers"]
    assert counts[0] > counts[1] > 0


@pytest.mark.parametrize(
    ("target", "setting", "told"),
    [
        ("ir", "target.image.channels=bgr", "this target makes none"),
        ("ir_myriad", "target.image.normalise=false", "does not fit in bytes"),
        ("ir", "model.detector.size=[300]", r"\[height, width\]"),
        ("ir", "model.detector.score_threshold=30", "below 1"),
        ("ir", "model.detector.scale=255", "would do it twice"),
        ("ir", "model.detector.label_map=absent.pbtxt", "does not exist"),
        ("ir", "target.engine=mo", "pipeline.config|Linux"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(convert, target, setting, told):
    with pytest.raises(TfzooError, match=told):
        convert("ssd", target, setting)
