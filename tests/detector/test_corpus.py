import numpy as np
import pytest
import skimage.data
from PIL import Image

import tfzoo
from tests.support.corpus import CASES, Case
from tests.support.detectors import IMAGE, assert_found_again, fix_named
from tfzoo.graph.serialise import from_graph_def
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.targets.model_optimizer import tool
from tfzoo.targets.toolchain import platform_has_toolchain

DETECTORS = [c.name for c in CASES if c.name.startswith("od_") and c.spec["kind"] == "graph_only"]
QUICK = {("od_train_ssd_ppn_tf17", "ir"), ("od_ssd_mobilenet_v2_tf115", "ir_myriad")}


def sized(case):
    return f"model.inputs=[{{tensor: {IMAGE}, shape: {case.spec['inputs'][0]['shape']}}}]"


def assert_blob_matches(result, case):
    assert result.manifest["verify"]["ran"] == "blob"
    assert_found_again(tfzoo.load(result, "emulator")(case.inputs()), case.expected(), 0.02)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        pytest.param(name, target, marks=() if (name, target) in QUICK else pytest.mark.slow)
        for name in DETECTORS
        for target in ("frozen_pb", "ir", "ir_myriad")
    ],
)
def test_a_real_detector_matches(convert, checkpoint_of, name, target):
    case = Case(name)
    source, thorough = checkpoint_of(name), (name, target) not in QUICK
    result = convert(
        case.spec["family"], target, sized(case), checkpoint=source, verify=thorough, blob=thorough
    )
    tolerance = 0.02 if target == "ir_myriad" else 0.002
    assert_found_again(tfzoo.load(result)(case.inputs()), case.expected(), tolerance)
    if target == "ir_myriad":
        assert result.manifest["myriad"]["device_mac_share"] >= 0.9
        stages = {"ssd": 1, "faster_rcnn": 2, "mask_rcnn": 3}[case.spec["family"]]
        assert len(result.manifest["myriad"]["parts"]) == stages
        assert result.manifest["myriad"]["compiled"] == (thorough and platform_has_toolchain())
        if result.manifest["myriad"]["compiled"]:
            assert_blob_matches(result, case)


@pytest.mark.parametrize("channels", ["rgb", "bgr"])
def test_real_weights_find_the_astronaut(convert, checkpoint_of, channels):
    source = checkpoint_of("od_ssdlite_pedestrian_frozen")
    feed = {IMAGE: np.asarray(Image.fromarray(skimage.data.astronaut()).resize((300, 300)))[None]}
    expected = tfzoo.load(convert("ssd", "frozen_pb", checkpoint=source))(feed)
    result = convert("ssd", "ir_myriad", f"target.image.channels={channels}", checkpoint=source)
    found = tfzoo.load(result)(feed)
    assert expected["detection_scores:0"][0, 0] > 0.8
    for name in ("detection_scores:0", "detection_boxes:0", "detection_classes:0"):
        np.testing.assert_allclose(found[name][0, 0], expected[name][0, 0], atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("od_zoo_ssd_inception_v2", "ssd_v2_support.json"),
        ("od_ssd_inception_v2_tf113_cast", "ssd_support_api_v1.14.json"),
        ("od_ssd_mobilenet_v2_tf115", "ssd_support_api_v1.15.json"),
        ("od_faster_rcnn_inception_v2_tf115", "faster_rcnn_support_api_v1.15.json"),
        ("od_mask_rcnn_inception_v2_tf114", "mask_rcnn_support_api_v1.14.json"),
    ],
)
def test_model_optimizers_file_is_chosen_by_the_graph(name, file):
    case = Case(name)
    graph = from_graph_def(read_meta_graph(case.folder / "model.ckpt.meta").graph_def)
    graph.prune(map(graph.tensor, case.spec["outputs"]))
    files = tool.transformation_files(case.spec["family"])
    assert tool.choose_transformations(graph, files).name == file


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("od_zoo_ssd_inception_v2", "ssd_v2_support.json"),
        ("od_ssd_mobilenet_v2_tf115", "ssd_support_api_v1.15.json"),
        ("od_faster_rcnn_inception_v2_tf115", "faster_rcnn_support_api_v1.15.json"),
    ],
)
def test_model_optimizer_converts_with_no_hint(convert, checkpoint_of, name, file):
    case = Case(name)
    settings = ("target.engine=mo", "target.image.channels=bgr")
    family, source = case.spec["family"], checkpoint_of(name)
    result = convert(
        family, "ir_myriad", sized(case), *settings, checkpoint=source, verify=True, blob=True
    )
    assert result.manifest["verify"]["verdict"] == "passed"
    assert file in fix_named(result, "model_optimizer")[0]["detail"]
    assert result.manifest["myriad"]["device_mac_share"] > 0.99
    assert_found_again(tfzoo.load(result)(case.inputs()), case.expected(), 0.02)
    assert_blob_matches(result, case)
