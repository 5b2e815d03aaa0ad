import shutil

import pytest

import tfzoo
from scripts.samples.detectors.files import write_training
from tests.detection.helpers import assert_same, picture, sample
from tfzoo.errors import TfzooError

SUPPRESSION = """batch_non_max_suppression {
  score_threshold: 1e-8 iou_threshold: 0.5 max_detections_per_class: 20 max_total_detections: 20
}"""
SSD = f"""model {{ ssd {{
  num_classes: 2
  image_resizer {{ fixed_shape_resizer {{ height: 96 width: 96 }} }}
  feature_extractor {{ type: "ssd_mobilenet_v1" }}
  box_coder {{ faster_rcnn_box_coder {{ }} }}
  anchor_generator {{ multiscale_anchor_generator {{
    min_level: 3 max_level: 4 anchor_scale: 3 aspect_ratios: [1.0, 2.0, 0.5] scales_per_octave: 1
  }} }}
  post_processing {{ {SUPPRESSION} score_converter: SIGMOID }}
}} }}"""
TWO_STAGE = f"""model {{ faster_rcnn {{
  num_classes: 2
  image_resizer {{ keep_aspect_ratio_resizer {{ min_dimension: 96 max_dimension: 160 }} }}
  feature_extractor {{ type: "faster_rcnn_inception_v2" }}
  first_stage_anchor_generator {{ grid_anchor_generator {{
    scales: 1 aspect_ratios: [1.0, 2.0, 0.5] height: 24 width: 24
    height_stride: 8 width_stride: 8 height_offset: 4 width_offset: 4
  }} }}
  first_stage_max_proposals: 16
  second_stage_post_processing {{ {SUPPRESSION} score_converter: SOFTMAX }}
}} }}"""


def trained(family, folder):
    write_training(family, folder, steps=0, start=sample(family))
    (folder / "pipeline.config").write_text(SSD if family == "ssd" else TWO_STAGE)
    return folder


@pytest.fixture(scope="module")
def ssd(tmp_path_factory):
    return trained("ssd", tmp_path_factory.mktemp("training"))


@pytest.mark.parametrize("family", ["ssd", "faster_rcnn", "mask_rcnn"])
def test_a_training_checkpoint_detects_as_its_export_does(convert, tmp_path, family):
    folder, size, feed = (
        trained(family, tmp_path),
        "model.detector.size=[130,130]",
        picture(130, 130),
    )
    expected = tfzoo.load(convert(family, "frozen_pb", size))(feed)
    for target in ("frozen_pb", "ir"):
        result = convert(family, target, size, checkpoint=folder, verify=target == "ir")
        assert_same(tfzoo.load(result)(feed), expected, 1e-3)
    assert "pipeline.config" in result.manifest["verify"]["unverified"][0]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("num_classes: 2", "num_classes: 5", "By its num_classes"),
        ("[1.0, 2.0, 0.5]", "[1.0]", "By its anchors"),
        ("height: 96", "height: 300", "was trained on images of"),
        ("ssd_mobilenet_v1", "my_own", "model.detector.mean"),
        ("faster_rcnn_box_coder", "square_box_coder", "export_inference_graph.py"),
        ("num_classes: 2", 'num_classes: "two"', "wrong kind"),
        ("scales_per_octave: 1", "scales_per_octave: 0", "By its anchors"),
        ("max_total_detections: 20", "max_total_detections: 0", "max_total_detections"),
        ("model {", "model {{", "cannot be read as protobuf text"),
    ],
)
def test_a_config_that_is_not_the_checkpoints_is_refused(convert, ssd, tmp_path, old, new, told):
    (tmp_path / "other.config").write_text(SSD.replace(old, new))
    setting = f"model.detector.pipeline_config={tmp_path / 'other.config'}"
    with pytest.raises(TfzooError, match=told):
        convert("ssd", "frozen_pb", setting, checkpoint=ssd)


def test_a_training_checkpoint_needs_its_config(convert, ssd, tmp_path):
    shutil.copytree(ssd, tmp_path / "bare", ignore=shutil.ignore_patterns("*.config"))
    with pytest.raises(TfzooError, match=r"needs the pipeline\.config"):
        convert("ssd", "frozen_pb", checkpoint=tmp_path / "bare")


def test_another_kind_of_model_is_refused(convert):
    with pytest.raises(TfzooError, match="neither an export"):
        convert("ssd", "frozen_pb", checkpoint=sample("avod"))
