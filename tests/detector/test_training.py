import shutil

import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors.files import write_training
from tests.support.detectors import assert_same, fix_named, picture, sample
from tfzoo.sources.checkpoint.weights import open_weights
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError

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
        ("max_level: 4", "max_level: 3", "By its anchors"),
        ("score_converter", "score_convertor", "Nearest: score_converter"),
        ("SIGMOID", "sigmoid", "must be IDENTITY or SIGMOID or SOFTMAX"),
        ("iou_threshold: 0.5", "iou_threshold: 50", "must be 0 to 1"),
        ("SIGMOID", "SIGMOID logit_scale: 0", "must be above 0"),
        ("model {", "model {{", "cannot be read as protobuf text"),
    ],
)
def test_a_config_that_is_not_the_checkpoints_is_refused(convert, ssd, tmp_path, old, new, told):
    (tmp_path / "other.config").write_text(SSD.replace(old, new))
    setting = f"model.detector.pipeline_config={tmp_path / 'other.config'}"
    with pytest.raises(TfzooError, match=told):
        convert("ssd", "frozen_pb", setting, checkpoint=ssd)


@pytest.mark.parametrize(
    "head",
    [
        "weight_shared_convolutional_box_predictor { score_converter: SIGMOID }",
        "convolutional_box_predictor { apply_sigmoid_to_scores: true }",
    ],
)
def test_the_heads_own_sigmoid_makes_the_scores(convert, ssd, tmp_path, head):
    text = SSD.replace("score_converter: SIGMOID }", f"}} box_predictor {{ {head} }}")
    (tmp_path / "other.config").write_text(text)
    setting = f"model.detector.pipeline_config={tmp_path / 'other.config'}"
    expected = tfzoo.load(convert("ssd", "frozen_pb", checkpoint=ssd))(picture())
    for target in ("frozen_pb", "ir"):
        assert_same(
            tfzoo.load(convert("ssd", target, setting, checkpoint=ssd))(picture()), expected
        )


def test_the_config_says_whether_the_moving_averages_are_meant(convert, ssd, tmp_path):
    folder = shutil.copytree(ssd, tmp_path / "run")
    (prefix,) = (str(index.with_suffix("")) for index in folder.glob("*.index"))
    weights = open_weights(prefix)
    values = {name: np.array(weights.read(name)) for name in weights.entries}
    floats = {name: value for name, value in values.items() if value.dtype.kind == "f"}
    stored = values | {name: value * np.float32(0.5) for name, value in floats.items()}
    stored |= {f"{name}/ExponentialMovingAverage": value for name, value in floats.items()}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        names, tensors = list(stored), list(stored.values())
        slices = [""] * len(names)
        session.run(
            tf.raw_ops.SaveV2(
                prefix=prefix, tensor_names=names, shape_and_slices=slices, tensors=tensors
            )
        )
    raw = convert("ssd", "frozen_pb", checkpoint=folder)
    assert (fix_named(raw, "ema_weights"), raw.manifest["doubts"]) == ([], [])
    (folder / "pipeline.config").write_text(SSD + "eval_config { use_moving_averages: true }")
    expected = tfzoo.load(convert("ssd", "frozen_pb", checkpoint=ssd))(picture())
    assert_same(tfzoo.load(convert("ssd", "frozen_pb", checkpoint=folder))(picture()), expected)
    chosen = convert("ssd", "frozen_pb", "model.weights=raw", checkpoint=folder)
    assert fix_named(chosen, "ema_weights") == []


def test_a_training_checkpoint_needs_its_config(convert, ssd, tmp_path):
    shutil.copytree(ssd, tmp_path / "bare", ignore=shutil.ignore_patterns("*.config"))
    with pytest.raises(TfzooError, match=r"needs the pipeline\.config"):
        convert("ssd", "frozen_pb", checkpoint=tmp_path / "bare")


def test_another_kind_of_model_is_refused(convert):
    with pytest.raises(TfzooError, match="neither an export"):
        convert("ssd", "frozen_pb", checkpoint=sample("avod"))
