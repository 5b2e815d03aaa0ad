"""Every comparison fails on sabotaged outputs, and passes on those that are only rounded."""

import numpy as np
import pytest

from tests.support.detections import BOXES, CLASSES, COUNT, MASKS, SCORES, detections
from tfzoo.tasks import registry
from tfzoo_runtime.comparison import detections as comparison
from tfzoo_runtime.comparison import values as compare
from tfzoo_runtime.comparison.check import overall

TOLERANCES = [compare.FLOAT32_TOLERANCE, compare.FLOAT16_TOLERANCE, 0.05]


def verdict(comparing, expected, actual, tolerance):
    return overall(comparing(expected, actual, tolerance))


def rounded(values):
    return values.astype(np.float16).astype(values.dtype)


def edited(values, where, new):
    values = values.copy()
    values[where] = new(values[where]) if callable(new) else new
    return values


def boxes_in_pixels(count=40):
    """Each row is four coordinates, a score and a class."""
    rng = np.random.default_rng(1)
    columns = (
        rng.uniform(0, 1000, (count, 4)),
        rng.uniform(0.05, 0.9, count),
        rng.integers(1, 4, count),
    )
    return np.column_stack(columns).astype(np.float32)


TABLE_SABOTAGE = {
    "a quarter NaN": lambda table: edited(table, np.s_[:10], np.nan),
    "one infinity": lambda table: edited(table, np.s_[3, 0], np.inf),
    "all zero": np.zeros_like,
    "a fifth zero": lambda table: edited(table, np.s_[:8], 0),
    "a fifth repeated": lambda table: edited(table, np.s_[:8], table[8]),
    "a fifth elsewhere": lambda table: edited(table, np.s_[:8, :4], lambda part: 1000 - part),
    "scores zero": lambda table: edited(table, np.s_[:, 4], 0),
    "scores halved": lambda table: edited(table, np.s_[:, 4], lambda scores: scores / 2),
    "scores reversed": lambda table: edited(table, np.s_[:, 4], np.flip),
    "classes off by one": lambda table: edited(table, np.s_[:, 5], lambda classes: classes - 1),
    "x and y swapped": lambda table: table[:, [1, 0, 3, 2, 4, 5]],
    "a fifth missing": lambda table: table[:32],
    "twice over": lambda table: np.vstack([table, table]),
}


@pytest.mark.parametrize("comparing", [compare.elements, compare.rows])
@pytest.mark.parametrize("name", TABLE_SABOTAGE)
def test_a_sabotaged_table_fails_at_every_tolerance(comparing, name):
    table = boxes_in_pixels()
    for tolerance in TOLERANCES:
        for honest in (table, rounded(table)):
            assert verdict(comparing, {"y": table}, {"y": honest}, tolerance) == "passed"
            wrong = TABLE_SABOTAGE[name](honest)
            assert verdict(comparing, {"y": table}, {"y": wrong}, tolerance) == "failed"


@pytest.mark.parametrize("arrange", [lambda table: table[None], lambda table: table.T[None]])
def test_lost_scores_are_seen_in_either_layout_and_among_padding(arrange):
    table = edited(boxes_in_pixels(), np.s_[5:], 0)
    wrong = edited(table, np.s_[:, 4], 0)
    (check,) = compare.elements({"y": arrange(table)}, {"y": arrange(wrong)}, 0.02)
    assert (check.verdict, "column 4" in check.detail) == ("failed", True)


def test_rounding_may_flip_a_channel_that_is_barely_alive():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 10, (200, 8))
    before[:, 0] -= before[:, 0].max() - 0.05
    expected, actual = np.maximum(before, 0), np.maximum(before - 0.06, 0)
    assert verdict(compare.elements, {"y": expected}, {"y": actual}, 0.02) == "passed"


@pytest.mark.parametrize("mask", [-1e4, -1e9])
def test_masked_logits_do_not_hide_the_others(mask):
    logits = edited(np.random.default_rng(0).normal(0, 3, (4, 10)), np.s_[:, 7:], mask)
    wrong = edited(logits, np.s_[:, :7], np.negative)
    assert verdict(compare.elements, {"y": logits}, {"y": logits * 1.001}, 0.02) == "passed"
    assert verdict(compare.elements, {"y": logits}, {"y": wrong}, 0.02) == "failed"


def test_a_small_object_may_not_vanish_from_a_map_of_classes():
    classes = edited(np.zeros((100, 100), int), np.s_[:10, :10], 2)
    for shift, wanted in ((1, "passed"), (50, "failed")):
        moved = np.roll(classes, shift)
        assert verdict(compare.elements, {"y": classes}, {"y": moved}, 0.02) == wanted


def test_padding_does_not_outvote_the_rows():
    table = edited(boxes_in_pixels(100), np.s_[3:], 0)
    assert verdict(compare.rows, {"y": table}, {"y": rounded(table)}, 0.02) == "passed"
    assert verdict(compare.rows, {"y": table}, {"y": table * 0}, 0.02) == "failed"
    assert verdict(compare.rows, {"y": table * 0}, {"y": table * 0}, 0.02) == "inconclusive"


def test_a_class_is_not_nearly_right():
    expected = {"boxes": boxes_in_pixels(), "classes": np.arange(60, 100)}
    wrong = expected | {"classes": expected["classes"] + 1}
    assert verdict(compare.rows, expected, wrong, 0.02) == "failed"


@pytest.mark.parametrize("tolerance", TOLERANCES)
def test_only_rounding_excuses_many_swapped_rows(tolerance):
    table = boxes_in_pixels()
    swapped = edited(table, np.s_[:8, :4], lambda corners: corners + 70)
    assert verdict(compare.rows, {"y": table}, {"y": swapped}, tolerance) == "failed"
    assert verdict(compare.rows, {"y": table}, {"y": rounded(swapped)}, tolerance) == "passed"


def test_a_check_of_rows_names_each_output():
    outputs = {"a, b": boxes_in_pixels(), "c": boxes_in_pixels()}
    (check,) = compare.rows(outputs, outputs, 0.02)
    assert check.outputs == ["a, b", "c"]


def confident_detections():
    """Three boxes stand out from many weak ones, as with a trained model."""
    scores = np.r_[0.98, 0.95, 0.9, np.linspace(0.3, 0.01, 27)]
    return detections() | {SCORES: scores[None]}


DETECTION_SABOTAGE = {
    "three in the wrong class": (CLASSES, np.s_[0, :3], lambda classes: classes + 1),
    "one in the wrong class": (CLASSES, np.s_[0, 1], lambda classes: classes + 5),
    "three elsewhere": (BOXES, np.s_[0, :3], lambda boxes: boxes + 2),
    "two elsewhere": (BOXES, np.s_[0, 1:3], lambda boxes: boxes + 2),
    "three masks inverted": (MASKS, np.s_[0, :3], lambda masks: 1 - masks),
    "a quarter NaN": (BOXES, np.s_[0, -8:], np.nan),
    "scores zero": (SCORES, np.s_[:], 0),
    "boxes zero": (BOXES, np.s_[:], 0),
}


@pytest.mark.parametrize("make", [detections, confident_detections])
@pytest.mark.parametrize("name", DETECTION_SABOTAGE)
def test_sabotaged_detections_fail_at_every_tolerance(make, name):
    expected, (output, where, new) = make(), DETECTION_SABOTAGE[name]
    honest = {key: rounded(value) for key, value in expected.items()}
    wrong = honest | {output: edited(honest[output], where, new)}
    for tolerance in TOLERANCES:
        assert verdict(comparison.compare, expected, honest, tolerance) == "passed"
        assert verdict(comparison.compare, expected, wrong, tolerance) == "failed"


@pytest.mark.parametrize(
    ("rows", "shift", "wanted"), [(1, 0.02, "passed"), (3, 0.02, "failed"), (1, 2, "failed")]
)
def test_one_confident_box_may_lose_to_its_neighbour_but_not_vanish(rows, shift, wanted):
    expected = confident_detections()
    moved = edited(expected[BOXES], np.s_[0, :rows], lambda boxes: boxes + shift)
    assert verdict(comparison.compare, expected, expected | {BOXES: moved}, 0.02) == wanted


@pytest.mark.parametrize(("best", "if_equal"), [(0.0007, "inconclusive"), (0.015, "passed")])
@pytest.mark.parametrize("factor", [0, 0.5, 2])
def test_low_scores_are_held_to_their_own_size(best, if_equal, factor):
    expected = detections()
    expected[SCORES] *= best / expected[SCORES].max()
    wrong = expected | {SCORES: expected[SCORES] * factor}
    for tolerance in TOLERANCES:
        assert verdict(comparison.compare, expected, expected, tolerance) == if_equal
        assert verdict(comparison.compare, expected, wrong, tolerance) == "failed"


def test_padding_is_no_detection():
    expected = {
        k: v if k == COUNT else edited(v, np.s_[0, 5:], 0) for k, v in detections(5).items()
    }
    assert (
        verdict(comparison.compare, expected, expected | {COUNT: np.array([30.0])}, 0.02)
        == "failed"
    )


@pytest.mark.parametrize("entry", registry.TASKS, ids=lambda entry: entry.name)
@pytest.mark.parametrize("spoil", [np.zeros_like, lambda values: values * np.nan, np.negative])
def test_no_tasks_comparison_passes_nonsense(entry, spoil):
    for expected in (detections(), {"y": boxes_in_pixels()}):
        wrong = {name: spoil(value) for name, value in expected.items()}
        assert verdict(entry.load().compare, expected, wrong, 0.02) == "failed"
