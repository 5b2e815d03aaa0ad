import random
import shutil

import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors.ends import Style
from scripts.samples.detectors.training import make_scene
from tests.detection.helpers import (
    IMAGE,
    assert_found_again,
    assert_same,
    fix_named,
    picture,
    sample,
)
from tfzoo.checkpoint import protos
from tfzoo.detection.boxes import iou
from tfzoo.errors import TfzooError
from tfzoo.ov import ov

WIDE = "model.detector.size=[90,140]"


def ops_in(xml):
    return [node.get_type_name() for node in ov.Core().read_model(str(xml)).get_ordered_ops()]


@pytest.mark.parametrize("family", ["ssd", "faster_rcnn", "mask_rcnn"])
def test_a_sample_finds_its_shapes_on_the_device(convert, family):
    result = convert(family, "ir_myriad", verify=True)
    assert result.manifest["verify"]["verdict"] == "passed"
    assert result.manifest["myriad"]["device_mac_share"] > 0.99
    assert len(result.manifest["myriad"]["parts"]) == 1 + ["ssd", "faster_rcnn", "mask_rcnn"].index(
        family
    )
    scene = make_scene(np.random.default_rng(5))
    found = tfzoo.load(result)({IMAGE: scene.image[None]})
    overlap = iou(scene.boxes, found["detection_boxes:0"][0, 0])
    assert overlap.max() > 0.6
    assert found["detection_classes:0"][0, 0] == scene.labels[overlap.argmax()]


@pytest.mark.parametrize(
    ("family", "style", "told"),
    [
        ("ssd", Style(clip_first=True, threshold=0.02), "above 0.02"),
        ("ssd", Style(loops=False, softmax=True, logit_scale=2.0, per_class=6), "6 boxes a class"),
        ("ssd", Style(combined=True), "clipped after"),
        ("ssd", Style(longest=128, pad=True), "clipped after"),
        ("faster_rcnn", Style(longest=160, pad=True, clip_first=True), "clipped before"),
        ("mask_rcnn", Style(longest=160, per_class=4), "4 boxes a class"),
    ],
)
def test_each_style_of_export_gives_tensorflows_detections(convert, export, family, style, told):
    folder, feed = export(family, style), picture(90, 140)
    expected = tfzoo.load(convert(family, "frozen_pb", WIDE, checkpoint=folder))(feed)

    result = convert(family, "ir", WIDE, checkpoint=folder)
    assert told in fix_named(result, "static_suppression")[-1]["detail"]
    assert not {"Loop", "If"} & set(ops_in(result.folder / "model.xml"))
    assert_same(tfzoo.load(result)(feed), expected, 1e-3)

    result = convert(family, "ir_myriad", WIDE, checkpoint=folder)
    assert_found_again(tfzoo.load(result)(feed), expected, 0.02)
    if family == "ssd":
        assert ops_in(result.folder / "device_0.xml")[-2] == "DetectionOutput"


def test_soft_suppression_stays_on_the_host_and_says_so(convert, export):
    folder = export("ssd", Style(soft_sigma=0.5))
    result = convert("ssd", "ir_myriad", checkpoint=folder, verify=True)
    assert result.manifest["verify"]["verdict"] == "passed"
    assert any("soft suppression" in note for note in result.manifest["notes"])


def edited(family, folder, edit):
    shutil.copytree(sample(family), folder)
    meta = protos.MetaGraphDef.FromString((folder / "model.ckpt.meta").read_bytes())
    meta.ClearField("collection_def")
    edit(meta.graph_def)
    (folder / "model.ckpt.meta").write_bytes(meta.SerializeToString())
    return folder


def rename_at_random(graph_def):
    rng = random.Random(0)
    scoped = [
        n.name for n in graph_def.node if "Preprocessor/" in n.name or "Postprocessor/" in n.name
    ]
    assert len(scoped) > 100
    names = {name: f"n{rng.getrandbits(64):x}" for name in scoped}
    for node in graph_def.node:
        node.name = names.get(node.name, node.name)
        for index, text in enumerate(node.input):
            name = text.lstrip("^").partition(":")[0]
            node.input[index] = text.replace(name, names.get(name, name))


@pytest.mark.parametrize(("family", "target"), [("ssd", "ir_myriad"), ("faster_rcnn", "ir")])
def test_node_names_do_not_matter(convert, tmp_path, family, target):
    renamed = convert(family, target, checkpoint=edited(family, tmp_path / "a", rename_at_random))
    assert fix_named(renamed, "static_preprocessing")
    assert_same(tfzoo.load(renamed)(picture()), tfzoo.load(convert(family, target))(picture()), 0)


def test_post_processing_that_is_not_understood_is_never_replaced(convert, tmp_path):
    def shift_classes(graph_def):
        node = next(n for n in graph_def.node if n.name.endswith("while/add_1/y"))
        node.attr["value"].tensor.float_val[:] = [7]

    folder = edited("ssd", tmp_path / "a", shift_classes)
    with pytest.raises(TfzooError, match="does not act as suppression"):
        convert("ssd", "oak", checkpoint=folder)


def test_ir_takes_any_size_where_the_model_resizes_to_a_fixed_one(convert):
    model, source = (tfzoo.load(convert("ssd", target)) for target in ("ir", "frozen_pb"))
    for size in ((96, 96), (200, 130)):
        assert_same(model(picture(*size)), source(picture(*size)), 1e-3)


def test_a_size_that_had_to_be_fixed_is_said(convert):
    result = convert("faster_rcnn", "ir")
    assert result.manifest["inputs"][0]["shape"] == [1, 96, 96, 3]
    assert any("model.detector.size" in note for note in result.manifest["notes"])
