"""Compares detections by matching their boxes, since near-ties swap places or drop off the end."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tfzoo_runtime.comparison.values import (
    FLOAT32_TOLERANCE,
    OutputCheck,
    Outputs,
    Verdict,
    elements,
)
from tfzoo_runtime.detection_outputs import output_roles
from tfzoo_runtime.overlap import iou

_BEST = 20  # this many of each side's best boxes are looked for on the other
_SHARE = 0.85  # of those must be found
_SAME_BOX = 0.9  # the overlap from which two boxes count as one
_RIVAL_BOX = 0.3  # overlap enough for suppression to have chosen between the two
_MASK_FACTOR = 5  # a mask may be off by this many times the tolerance
_FAINT = FLOAT32_TOLERANCE  # a detector whose best score is below this has found nothing
_NOISE = 1e-4  # and below this, FP16 no longer holds a score's digits
_SCORE_SHARE = 0.25  # of the best score; low scores are held to this, if it is the tighter limit
_LEADERS = 3  # of this many best boxes, only one may be gone
_CLEAR_GAP = 0.25  # as a share of the best score; the boxes above such a gap are confident
_ROUGHLY = 0.1  # how far the scores and masks of two boxes of one object may lie apart


@dataclass(frozen=True)
class _Found:
    """One image's detections, best first."""

    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    extras: np.ndarray  # masks and the like, flattened


def compare(expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
    """Returns a verdict on each image's list of detections, and on each other output."""
    if (roles := output_roles(expected)) is None:
        return elements(expected, actual, tolerance)
    names = [roles.boxes, roles.scores, roles.classes, roles.count, *roles.extras]
    others = {name: value for name, value in expected.items() if name not in names}
    checks = elements(others, actual, tolerance)

    title = "the list of detections"
    for name in names:
        if (expected[name].shape, expected[name].dtype) != (actual[name].shape, actual[name].dtype):
            return elements({name: expected[name]}, actual, tolerance)
        if np.isfinite(expected[name]).all() and not np.isfinite(actual[name]).all():
            return [OutputCheck(name, "failed", None, "holds NaN or infinity")]
    if not np.isfinite(expected[roles.count]).all():
        return [*checks, OutputCheck(title, "inconclusive", None, "is NaN in the source", names)]
    for image in range(len(expected[names[0]])):
        wanted, got = (_found(side, names, image) for side in (expected, actual))
        checks.append(OutputCheck(title, *_verdict(wanted, got, tolerance), names))
    return checks


def _found(outputs: Outputs, names: list[str], image: int) -> _Found:
    boxes, scores, classes, count, *extras = (outputs[name][image] for name in names)
    rows = int(count)
    flat = [extra.reshape(len(scores), -1) for extra in (np.zeros(len(scores)), *extras)]
    return _Found(boxes[:rows], scores[:rows], classes[:rows], np.hstack(flat)[:rows])


def _verdict(wanted: _Found, got: _Found, tolerance: float) -> tuple[Verdict, float | None, str]:
    """Returns the verdict on one image, the largest gap in score, and the reason in words."""
    if not len(wanted.scores) and not len(got.scores):
        return "inconclusive", None, "is empty in the source too"
    if not len(wanted.scores) or not len(got.scores):
        return "failed", None, f"has {len(got.scores)} boxes, and the source {len(wanted.scores)}"
    if _blank_rows(got) > _blank_rows(wanted) + 1:
        return "failed", None, "counts its padding as boxes"
    best = float(np.abs(wanted.scores).max())
    error = abs(float(wanted.scores[0] - got.scores[0]))
    tolerance_of_masks = _MASK_FACTOR * tolerance
    tolerance = min(tolerance, max(_NOISE, best * max(_SCORE_SHARE, 5 * tolerance)))
    if not error <= tolerance:
        scores = f"{got.scores[0]:.4f}, and the source's {wanted.scores[0]:.4f}"
        return "failed", error, f"has the best score {scores}"
    if best < _FAINT:
        return "inconclusive", None, f"has no score above {best:.1g} in the source too"

    # A box whose score is near the last one's may be on either side of the cut.
    cut = wanted.scores[-1] + tolerance
    decisive = wanted.scores[0] > cut
    # A quantised model's scores tie exactly, and rounding then decides between many neighbours.
    tied = 2 * len(np.unique(wanted.scores)) <= len(wanted.scores)
    agreements = []
    for ours, theirs, whose in ((wanted, got, "the source's"), (got, wanted, "its own")):
        count = min(_BEST, int((ours.scores > cut).sum()) if decisive else len(ours.scores))
        gaps, swaps = _matches(ours, theirs, count, tolerance, tolerance_of_masks)
        agreements.append(f"{len(gaps)} of {whose} {count} best boxes")
        error = max([error, *gaps.values()])
        excused = swaps if tied else min(swaps, count > 1)
        if len(gaps) + excused < _SHARE * count:
            if decisive:
                return "failed", error, f"agrees on only {agreements[-1]}"
            return "inconclusive", None, "has scores too close together to tell its boxes apart"
        if decisive and (fault := _fault_at_the_top(ours, theirs, count, set(gaps), tied)):
            return "failed", error, f"{fault} of {whose} most confident boxes"
    return "passed", error, f"agrees on {' and '.join(agreements)}"


def _blank_rows(found: _Found) -> int:
    return int(np.sum(~found.boxes.any(axis=1) & (found.scores == 0)))


def _fault_at_the_top(
    ours: _Found, theirs: _Found, count: int, matched: set[int], tied: bool
) -> str | None:
    """Returns what is wrong with the few best boxes, which the many weak ones would outvote."""
    drops = -np.diff(ours.scores[: count + 1], append=ours.scores[-1])
    clear = np.flatnonzero(drops >= max(_CLEAR_GAP * abs(ours.scores[0]), _ROUGHLY))
    confident = int(clear[-1]) + 1 if clear.size else 0
    top = range(max(confident, min(_LEADERS, count)))
    unmatched = [row for row in top if row not in matched]
    gone = [row for row in unmatched if not _roughly_there(ours, theirs, row)]
    if len(gone) > 1 or any(row < confident or _relabelled(ours, theirs, row) for row in gone):
        return f"has lost, or changed the class or mask of, {len(gone)}"
    moved = sum(row < confident for row in unmatched)
    if not tied and moved > max(1, (1 - _SHARE) * confident):
        return f"has moved {moved}"
    return None


def _roughly_there(ours: _Found, theirs: _Found, row: int) -> bool:
    overlap = iou(theirs.boxes, ours.boxes[row])
    alike = (theirs.classes == ours.classes[row]) & (overlap >= _RIVAL_BOX)
    alike &= theirs.scores >= ours.scores[row] - _ROUGHLY
    other_mask = np.abs(theirs.extras - ours.extras[row]).mean(axis=1) > _ROUGHLY
    return bool(np.any(alike & ~(other_mask & (overlap >= _SAME_BOX))))


def _relabelled(ours: _Found, theirs: _Found, row: int) -> bool:
    """Returns whether they have the box with a class that we do not give it."""

    def classes_there(found: _Found) -> set[float]:
        return set(found.classes[iou(found.boxes, ours.boxes[row]) >= _SAME_BOX])

    return bool(classes_there(theirs) - classes_there(ours))


def _matches(
    ours: _Found, theirs: _Found, count: int, tolerance: float, tolerance_of_masks: float
) -> tuple[dict[int, float], int]:
    """Returns the score gap of each of our best boxes that they have too, by its row, and how many
    others lost a near-tie to a neighbour."""
    gaps, swaps = {}, 0
    free = np.ones(len(theirs.scores), bool)
    for row in range(count):
        gap = np.abs(theirs.scores - ours.scores[row])
        alike = free & (theirs.classes == ours.classes[row]) & (gap <= tolerance)
        overlap = np.where(alike, iou(theirs.boxes, ours.boxes[row]), -1)
        overlap[alike & (np.abs(theirs.boxes - ours.boxes[row]).max(axis=1) < 1e-3)] = 1
        best = int(overlap.argmax())
        if overlap[best] < _SAME_BOX:
            swaps += bool(overlap[best] >= _RIVAL_BOX)
        elif np.abs(theirs.extras[best] - ours.extras[row]).max() <= tolerance_of_masks:
            free[best] = False
            gaps[row] = float(gap[best])
    return gaps, swaps
