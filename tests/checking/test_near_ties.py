"""One sample's chain of swapped boxes is set aside, and a fault that comes again is not."""

from dataclasses import replace

import pytest

import tfzoo
from tests.detector.test_comparison import BOXES, CLASSES, detections
from tfzoo.checking import check, evidence, near_ties
from tfzoo_runtime.comparison.detections import compare
from tfzoo_runtime.errors import VerificationError


def with_swaps(found, rows=slice(4, 12)):
    boxes = found[BOXES].copy()
    boxes[0, rows] += 0.02
    return found | {BOXES: boxes}


def with_other_classes(found):
    return with_swaps(found) | {CLASSES: found[CLASSES] + 1}


@pytest.mark.parametrize(
    ("damage", "swapped"),
    [(with_swaps, True), (lambda x: with_swaps(x, slice(30)), False), (with_other_classes, False)],
)
def test_only_a_share_of_boxes_with_close_rivals_counts_as_swapped(damage, swapped):
    (verdict,) = compare(detections(), damage(detections()), 0.002)
    assert (verdict.verdict, verdict.swapped) == ("failed", swapped)


@pytest.fixture
def convert_with(monkeypatch, tmp_path):
    """Converts the bundled SSD, as if its result had these damages on the samples in turn."""

    def run(*damages):
        remaining, run_both = iter(damages), check.run_both

        def damaged(*arguments, **keywords):
            runs = run_both(*arguments, **keywords)
            expected = [detections() for _ in runs.samples]
            actual = [(next(remaining, None) or dict)(each) for each in expected]
            return replace(runs, expected=expected, actual={None: actual})

        for module in (check, near_ties):
            monkeypatch.setattr(module, "run_both", damaged)
        monkeypatch.setattr(evidence, "investigate", lambda report, *_: report)
        places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
        return tfzoo.convert("benchmark.enabled=false", model="ssd", target="frozen_pb", **places)

    return run


def test_one_swapped_sample_is_set_aside_aloud(convert_with):
    section = convert_with(with_swaps).manifest["verify"]
    assert (section["verdict"], section["unverified"]) == ("passed", [near_ties.SET_ASIDE])


@pytest.mark.parametrize(
    "damages",
    [(with_swaps, with_swaps), (with_swaps, None, None, with_swaps), (with_other_classes,)],
    ids=["both samples", "a further sample", "another fault"],
)
def test_anything_more_fails(convert_with, damages):
    with pytest.raises(VerificationError, match="the list of detections"):
        convert_with(*damages)
