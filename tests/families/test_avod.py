import re

import numpy as np
import pytest

import tfzoo
from scripts.samples import avod
from scripts.samples.tf1 import legacy_graph, save, v1
from tests.support import samples
from tfzoo.tasks.kitti import task as kitti
from tfzoo.tasks.kitti.encode import encode_frame
from tfzoo.tasks.kitti.synthetic import synthetic_frame

OUTPUTS = [f"avod_nms/GatherV2_{index}:0" for index in range(1, 6)]


@pytest.fixture(scope="module")
def scene():
    return synthetic_frame(np.random.default_rng(12345))


@pytest.fixture(scope="module")
def twin(scene):
    arrays = encode_frame(scene[0], avod.RASTER, avod.ANCHOR_SIZES)
    feeds = {}

    def build():
        inputs, _ = avod.build(training=False)
        feeds.update({tensor.name: arrays[name] for name, tensor in inputs.items()})
        return {name: name for name in OUTPUTS}, feeds

    return feeds, samples.run_twin("avod", build)


@pytest.mark.parametrize("target", samples.TARGETS)
def test_the_sample_matches_its_test_graph(target, twin):
    feeds, expected = twin
    result = samples.converted("avod", target)
    actual = tfzoo.load(result)(feeds)

    assert result.manifest["verify"]["verdict"] == "passed"
    assert len(expected[OUTPUTS[0]]) > 5
    if target == "ir_myriad":
        assert samples.share_of_rows_within(actual, expected, 0.2) >= 0.75
    else:
        assert len(actual[OUTPUTS[0]]) == len(expected[OUTPUTS[0]])
        assert samples.share_of_rows_within(actual, expected, 1e-3) == 1


def test_the_sample_has_the_real_obstacles():
    result = samples.converted("avod", "frozen_pb")
    assert samples.fix_names(result) >= {"batch_norm", "dropout", "pinned_tensors", "stray_ops"}


def test_the_sample_finds_the_cars_of_a_frame(scene):
    frame, cars = scene
    found = kitti.detect(tfzoo.load(samples.converted("avod", "ir")), frame)
    places = np.array([detection.box[:3] for detection in found])
    misses = np.linalg.norm(cars[:, None, :3] - places, axis=2).min(axis=1)
    assert np.mean(misses < 2) >= 0.75


def as_tensorflow_1_5(graph_def):
    def renamed(name):
        return re.sub(r"(avod_nms/Gather)V2", r"\1", name).replace("SuppressionV3", "SuppressionV2")

    for node in graph_def.node:
        node.name = renamed(node.name)
        node.input[:] = [renamed(name) for name in node.input]
        if node.op == "NonMaxSuppressionV3":
            node.op = "NonMaxSuppressionV2"
            del node.input[4:]


def test_a_test_graph_with_old_names_and_more_classes(tmp_path, twin):
    feeds, _ = twin
    with legacy_graph(), v1.Session() as session:
        avod.build(training=False, classes=3)
        session.run(v1.global_variables_initializer())
        expected = session.run({name.replace("V2", ""): name for name in OUTPUTS}, feeds)
        save(session, tmp_path / "people-1", as_tensorflow_1_5)

    model = tfzoo.load(samples.convert("avod", "frozen_pb", f"checkpoint={tmp_path}"))
    actual = model(feeds)

    assert actual["avod_nms/Gather_1:0"].shape[1] == 4
    assert samples.share_of_rows_within(actual, expected, 1e-2) == 1
    with pytest.raises(tfzoo.TfzooError, match="has 3 classes, but its config names 1"):
        kitti.detect(model, synthetic_frame(np.random.default_rng(0))[0])
