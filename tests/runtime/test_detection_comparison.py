import numpy as np
import pytest

from tests.support.detections import BOXES, CLASSES, COUNT, MASKS, SCORES, detections
from tfzoo_runtime.comparison.detections import compare


def verdict(expected, actual, tolerance=0.002):
    (check,) = compare(expected, actual, tolerance)
    return check.verdict


def test_near_ties_may_swap_and_the_end_may_differ():
    expected = detections()
    expected[SCORES][0, 4] = expected[SCORES][0, 3] - 1e-4
    order = [0, 1, 2, 4, 3, *range(5, 30)]
    actual = {name: v if name == COUNT else v[:, order] for name, v in expected.items()}
    actual[BOXES][0, -3:] += 0.3
    assert verdict(expected, actual) == "passed"


@pytest.mark.parametrize(("levels", "wanted"), [(8, "passed"), (1000, "failed")])
def test_only_quantised_scores_may_swap_many_neighbours(levels, wanted):
    expected = detections()
    expected[SCORES] = np.round(expected[SCORES] * levels) / levels
    assert verdict(expected, expected | {BOXES: expected[BOXES] + 0.02}) == wanted
    assert verdict(expected, expected | {BOXES: expected[BOXES] + 0.2}) == "failed"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (BOXES, lambda boxes: boxes[..., [1, 0, 3, 2]]),
        (BOXES, lambda boxes: boxes + 0.02),
        (SCORES, lambda scores: scores * 0.99),
        (SCORES, lambda scores: scores * np.nan),
        (CLASSES, lambda classes: classes - 1),
        (COUNT, lambda count: count * 0),
        (COUNT, lambda count: count / 3),
        (MASKS, lambda masks: masks.swapaxes(2, 3)),
        (MASKS, lambda masks: masks[:, :10]),
    ],
)
def test_a_wrong_result_fails(name, damage):
    expected = detections()
    assert verdict(expected, expected | {name: damage(expected[name])}) == "failed"


def test_boxes_that_should_have_been_suppressed_fail():
    expected = detections(6)
    twice = np.repeat(np.arange(15), 2)
    actual = {name: v * 2 if name == COUNT else v[:, twice] for name, v in expected.items()}
    assert verdict(expected, actual) == "failed"


def test_no_detections_prove_nothing():
    assert verdict(detections(0), detections(0)) == "inconclusive"


def test_scores_within_the_tolerance_of_each_other_prove_nothing():
    expected = detections()
    expected[SCORES] = expected[SCORES] / 1000
    assert verdict(expected, expected | {BOXES: expected[BOXES] + 0.5}) == "inconclusive"
