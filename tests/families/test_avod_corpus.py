"""A real AVOD training graph, against what AVOD's own test graph computes."""

from pathlib import Path

import depthai
import numpy as np
import pytest

import tfzoo
from tests.support import samples
from tests.support.corpus import Case
from tfzoo.graph import op_kinds
from tfzoo.tasks.kitti.encode import _from_above, _from_camera
from tfzoo.tasks.kitti.frame import Frame
from tfzoo.tf import tf

NAME = "avod_pyramid_cars"


@pytest.fixture
def result_for(checkpoint_of):
    return lambda target: samples.converted(
        "avod", target, f"checkpoint={checkpoint_of(NAME)}", compile=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("target", ["frozen_pb", "saved_model", "ir"])
def test_every_box_matches_in_float32(target, result_for):
    case, result = Case(NAME), result_for(target)
    actual, expected = tfzoo.load(result)(case.inputs()), case.expected()

    assert result.manifest["verify"]["verdict"] == "passed"
    assert {name: a.shape for name, a in actual.items()} == {
        n: e.shape for n, e in expected.items()
    }
    assert samples.share_of_rows_within(actual, expected, 0.02) == 1


@pytest.mark.slow
def test_myriad_blobs_hold_the_work(result_for):
    case, result = Case(NAME), result_for("ir_myriad")
    blobs = list(Path(result.folder).rglob("*.blob"))

    for device in (None, "emulator"):
        actual = tfzoo.load(result, device)(case.inputs())
        assert samples.share_of_rows_within(actual, case.expected(), 0.2) >= 0.75
    assert result.manifest["myriad"]["compiled"]
    assert result.manifest["myriad"]["device_mac_share"] >= 0.9
    assert blobs
    assert all(depthai.OpenVINO.Blob(blob).stageCount > 0 for blob in blobs)


@pytest.mark.slow
def test_the_frozen_graph_imports_beside_a_global_step(result_for):
    graph_def = samples.frozen_graph(result_for("frozen_pb"))
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        v1.train.create_global_step()
        raster = v1.placeholder(tf.float32, [700, 800, 6])
        tf.import_graph_def(graph_def, {"bev_input/bev_input_pl:0": raster}, name="")

    assert raster.consumers()
    assert graph.get_tensor_by_name("avod_nms/GatherV2_3:0").shape[1] == 7
    assert not {node.op for node in graph_def.node} & (
        op_kinds.VARIABLES | op_kinds.ASSIGNMENTS | op_kinds.RANDOM
    )


def test_anchor_windows_match_those_of_avod():
    given = {name.rpartition("/")[2][:-2]: array for name, array in Case(NAME).inputs().items()}
    frame = Frame(
        given["img_input_pl"], np.zeros((0, 3)), given["frame_calib_p2"], given["ground_plane"]
    )
    anchors = given["anchors_pl"].astype(float)

    np.testing.assert_allclose(_from_above(anchors), given["bev_anchors_norm_pl"], atol=1e-5)
    np.testing.assert_allclose(
        _from_camera(anchors, frame), given["img_anchors_norm_pl"], atol=1e-4
    )
