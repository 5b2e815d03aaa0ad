import numpy as np

from scripts.samples.detectors.training import make_scene
from tfzoo.storage.paths import ZOO
from tfzoo_runtime.overlap import iou

IMAGE = "image_tensor:0"
FIELDS = ("detection_boxes:0", "detection_scores:0", "detection_classes:0")


def sample(family):
    return ZOO / family / "sample"


def picture(height=96, width=96, seed=5):
    scene = make_scene(np.random.default_rng(seed), max(height, width))
    return {IMAGE: scene.image[None, :height, :width]}


def fix_named(result, name):
    return [fix for fix in result.manifest["fixes"] if fix["name"] == name]


def assert_same(actual, expected, tolerance=1e-4):
    """Row by row, padding included."""
    assert expected["num_detections:0"][0] > 0
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        assert actual[name].dtype == value.dtype, name
        np.testing.assert_allclose(actual[name], value, atol=tolerance, err_msg=name)


def assert_found_again(actual, expected, tolerance):
    """The best score agrees, and 85% of the best 20 that clear the last score are there."""
    boxes, scores, classes = (expected[name][0] for name in FIELDS)
    our_boxes, our_scores, our_classes = (actual[name][0] for name in FIELDS)
    assert abs(scores[0] - our_scores[0]) <= tolerance
    last = scores[int(expected["num_detections:0"][0]) - 1]
    clear = np.flatnonzero(scores[:20] > last + tolerance)
    assert len(clear)
    found = 0
    for row in clear:
        same = (our_classes == classes[row]) & (np.abs(our_scores - scores[row]) <= tolerance)
        same &= iou(our_boxes, boxes[row]) >= 0.9
        if "detection_masks:0" in expected:
            gap = np.abs(actual["detection_masks:0"][0] - expected["detection_masks:0"][0, row])
            same &= gap.max(axis=(1, 2)) <= 5 * tolerance
        found += same.any()
    assert found >= 0.85 * len(clear)
