"""Compares detections by matching their boxes, since near-ties swap places or drop off the end."""

from dataclasses import dataclass

import numpy as np

from tfzoo.overlap import iou
from tfzoo.tasks.compare import OutputCheck, Outputs, Verdict, elements
from tfzoo.tasks.detection.outputs import output_roles

_BEST = 20  # this many of each side's best boxes are looked for on the other
_SHARE = 0.85  # of those must be found
_SAME_BOX = 0.9  # the overlap from which two boxes count as one
_RIVAL_BOX = 0.3  # overlap enough for suppression to have chosen between the two
_MASK_FACTOR = 5  # a mask may be off by this many times the tolerance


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
        if expected[name].shape != actual[name].shape:
            return elements({name: expected[name]}, actual, tolerance)
        if np.isfinite(expected[name]).all() and not np.isfinite(actual[name]).all():
            return [OutputCheck(name, "failed", None, "holds NaN or infinity")]
    for image in range(len(expected[names[0]])):
        wanted, got = (_found(side, names, image) for side in (expected, actual))
        checks.append(OutputCheck(title, *_judge(wanted, got, tolerance)))
    return checks


def _found(outputs: Outputs, names: list[str], image: int) -> _Found:
    boxes, scores, classes, count, *extras = (outputs[name][image] for name in names)
    rows = int(count)
    flat = [extra.reshape(len(scores), -1) for extra in (np.zeros(len(scores)), *extras)]
    return _Found(boxes[:rows], scores[:rows], classes[:rows], np.hstack(flat)[:rows])


def _judge(wanted: _Found, got: _Found, tolerance: float) -> tuple[Verdict, float | None, str]:
    """Returns the verdict on one image, the largest gap in score, and the reason in words."""
    if not len(wanted.scores) and not len(got.scores):
        return "inconclusive", None, "is empty in the source too"
    if not len(wanted.scores) or not len(got.scores):
        return "failed", None, f"has {len(got.scores)} boxes, and the source {len(wanted.scores)}"
    error = abs(float(wanted.scores[0] - got.scores[0]))
    if not error <= tolerance:
        scores = f"{got.scores[0]:.4f}, and the source's {wanted.scores[0]:.4f}"
        return "failed", error, f"has the best score {scores}"

    # A box whose score is near the last one's may be on either side of the cut.
    cut = wanted.scores[-1] + tolerance
    decisive = wanted.scores[0] > cut
    # A quantised model's scores tie exactly, and rounding then decides between many neighbours.
    tied = 2 * len(np.unique(wanted.scores)) <= len(wanted.scores)
    agreements = []
    for ours, theirs, whose in ((wanted, got, "the source's"), (got, wanted, "its own")):
        count = min(_BEST, int((ours.scores > cut).sum()) if decisive else len(ours.scores))
        gaps, swaps = _matches(ours, theirs, count, tolerance)
        agreements.append(f"{len(gaps)} of {whose} {count} best boxes")
        error = max([error, *gaps])
        excused = swaps if tied else min(swaps, count > 1)
        if len(gaps) + excused < _SHARE * count:
            if decisive:
                return "failed", error, f"agrees on only {agreements[-1]}"
            return "inconclusive", None, "has scores too close together to tell its boxes apart"
    return "passed", error, f"agrees on {' and '.join(agreements)}"


def _matches(ours: _Found, theirs: _Found, count: int, tolerance: float) -> tuple[list[float], int]:
    """Returns the score gap of each of our best boxes that they have too, and how many others lost
    a near-tie to a neighbour."""
    gaps, swaps = [], 0
    free = np.ones(len(theirs.scores), bool)
    for row in range(count):
        gap = np.abs(theirs.scores - ours.scores[row])
        alike = free & (theirs.classes == ours.classes[row]) & (gap <= tolerance)
        overlap = np.where(alike, iou(theirs.boxes, ours.boxes[row]), -1)
        overlap[alike & (np.abs(theirs.boxes - ours.boxes[row]).max(axis=1) < 1e-3)] = 1
        best = int(overlap.argmax())
        if overlap[best] < _SAME_BOX:
            swaps += bool(overlap[best] >= _RIVAL_BOX)
        elif np.abs(theirs.extras[best] - ours.extras[row]).max() <= _MASK_FACTOR * tolerance:
            free[best] = False
            gaps.append(float(gap[best]))
    return gaps, swaps
