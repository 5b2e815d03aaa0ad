import random
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors.ends import Style
from scripts.samples.detectors.training import make_scene
from scripts.samples.tf1 import legacy_graph, v1
from tests.support.detectors import (
    IMAGE,
    assert_found_again,
    assert_same,
    fix_named,
    picture,
    sample,
)
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.overlap import iou

WIDE = "model.detector.size=[90,140]"


def ops_in(xml):
    return [layer.get("type") for layer in ElementTree.parse(xml).iter("layer")]


@pytest.mark.parametrize("family", ["ssd", "faster_rcnn", "mask_rcnn"])
def test_a_sample_finds_its_shapes_on_the_device(convert, family):
    result = convert(family, "ir_myriad", verify=True)
    assert result.manifest["verify"]["verdict"] == "passed"
    assert result.manifest["myriad"]["device_mac_share"] > 0.99
    stages = {"ssd": 1, "faster_rcnn": 2, "mask_rcnn": 3}[family]
    assert len(result.manifest["myriad"]["parts"]) == stages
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
        ("ssd", Style(explicit_padding=True), "clipped after"),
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


@pytest.mark.parametrize("form", ["frozen_inference_graph.pb", "saved_model", "../export.tar.gz"])
def test_each_form_of_an_export_is_a_source(convert, export, form):
    folder = export("ssd", Style())
    frozen = convert("ssd", "frozen_pb", checkpoint=folder)
    shutil.copy(next(frozen.folder.glob("*.pb")), folder / "frozen_inference_graph.pb")
    with legacy_graph(), v1.Session() as session:
        v1.train.import_meta_graph(f"{folder}/model.ckpt.meta").restore(
            session, f"{folder}/model.ckpt"
        )
        builder = v1.saved_model.Builder(str(folder / "saved_model"))
        builder.add_meta_graph_and_variables(session, ["serve"])
        builder.save()
    shutil.make_archive(folder, "gztar", folder.parent, folder.name)

    result = convert("ssd", "ir", checkpoint=(folder / form).resolve())
    assert_same(tfzoo.load(result)(picture()), tfzoo.load(frozen)(picture()), 1e-3)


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
        node = next(n for n in graph_def.node if n.name == "Postprocessor/map/while/add_4/y")
        assert node.attr["value"].tensor.float_val == [1]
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


def test_a_misspelt_output_is_not_taken_for_a_training_graph(convert):
    with pytest.raises(tfzoo.TfzooError, match="Nearest: detection_boxes"):
        convert("ssd", "frozen_pb", "model.outputs=[detection_box]")
