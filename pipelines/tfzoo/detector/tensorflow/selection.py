"""Builds a round of suppression from TensorFlow's ops, with no loop and results of a fixed size."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfzoo.detector.reading.suppression import ABSENT, Settings
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.builder import Builder

_MOST_SPREAD_SCORES = 2**24  # with more, `_with_shared_boxes` would take too much memory
_MANY_CLASSES = 20


class ImageCandidates(NamedTuple):
    """One image's decoded boxes and their scores."""

    boxes: Tensor  # [1, number, 1 or classes, 4]
    scores: Tensor  # [1, number, classes]
    number: int
    classes: int
    share_boxes: bool


class Rows(NamedTuple):
    """The boxes that each class kept, in any order. Filler has the score ABSENT."""

    boxes: Tensor
    scores: Tensor
    classes: Tensor


Selector = Callable[[Builder, ImageCandidates, Settings], Rows]


def suppressed(
    add: Builder,
    given: ImageCandidates,
    valid: Tensor | None,
    settings: Settings,
    select: Selector,
) -> dict[str, Tensor]:
    """Returns the results by role, as the source gives them: best first, and padded with zeros.

    `valid` says how many candidates are real.
    """
    given = _eligible(add, given, valid, settings)
    rows = (class_by_class if settings.soft_sigma else select)(add, given, settings)
    return _ranked(add, rows, settings)


def combined(add: Builder, given: ImageCandidates, settings: Settings) -> Rows:
    """Suppresses with one op for all classes, unless that would take too much memory."""
    if not given.share_boxes:
        if given.number * given.classes**2 > _MOST_SPREAD_SCORES:
            return class_by_class(add, given, settings)
        given = _with_shared_boxes(add, given)
    elif given.classes >= _MANY_CLASSES:
        given = _without_hopeless(add, given, settings)
    return _all_classes_at_once(add, given, settings)


def as_exported(
    add: Builder, given: ImageCandidates, settings: Settings, valid: Tensor | None = None
) -> dict[str, Tensor]:
    """Returns the same results in a form that can be read as an export's.

    It sits between an Unpack and a Pack, as the body of the exporter's loop over the batch does.
    """

    def one_image(batch: Tensor) -> Tensor:
        return add("ExpandDims", add("Unpack", batch, num=1, axis=0), 0)

    given = given._replace(boxes=one_image(given.boxes), scores=one_image(given.scores))
    given = _eligible(add, given, valid and one_image(valid), settings)
    return _ranked(add, _all_classes_at_once(add, given, settings), settings)


def decoded(add: Builder, encodings: Tensor, anchors: Tensor, scales: np.ndarray) -> Tensor:
    """Returns the boxes. Encodings and anchors broadcast, and end in an axis of four."""
    shift, growth = add.halves(add("RealDiv", encodings, scales), -1)
    low, high = add.halves(anchors, -1)
    sizes = add("Sub", high, low)
    centres = add("Add", low, add("Mul", add("Add", shift, 0.5), sizes))
    half = add("Mul", add("Mul", add("Exp", growth), sizes), 0.5)
    return add.concat([add("Sub", centres, half), add("Add", centres, half)], -1)


def _eligible(
    add: Builder, given: ImageCandidates, valid: Tensor | None, settings: Settings
) -> ImageCandidates:
    """Returns the candidates as suppression is to see them."""
    boxes, scores = given.boxes, given.scores
    if valid is not None:
        real = add("Less", np.arange(given.number).reshape(1, -1, 1), valid)
        scores = add.where(real, scores, ABSENT)
    if settings.clip_first:
        boxes = _clipped(add, boxes, settings)
        scores = _scores_of_kept(add, boxes, scores, settings)
    return given._replace(boxes=boxes, scores=scores)


def _without_hopeless(add: Builder, given: ImageCandidates, settings: Settings) -> ImageCandidates:
    """Drops the candidates that score too little to reach the final list, which stays the same.

    Suppression is slow where each of many classes keeps many boxes. A first, quick one keeps only
    each class's best few. Those survive in any case, so the list ends no lower than among them.
    """
    few = 2 * -(-settings.total // given.classes)
    if few >= settings.per_class:
        return given
    sure = _all_classes_at_once(add, given, replace(settings, per_class=few))
    scores = _scores_of_kept(add, _clipped(add, sure.boxes, settings), sure.scores, settings)
    floor = add("Min", add("TopKV2", scores, settings.total, sorted=True), [0])
    has_hope = add("GreaterEqual", given.scores, floor)
    return given._replace(scores=add.where(has_hope, given.scores, ABSENT))


def _scores_of_kept(add: Builder, boxes: Tensor, scores: Tensor, settings: Settings) -> Tensor:
    return add.where(_has_area(add, boxes), scores, ABSENT) if settings.drop_empty else scores


def _clipped(add: Builder, boxes: Tensor, settings: Settings) -> Tensor:
    if settings.window is None:
        return boxes
    return add("Maximum", add("Minimum", boxes, settings.limits), 0.0)


def _has_area(add: Builder, boxes: Tensor) -> Tensor:
    low, high = add.halves(boxes, -1)
    return add("Greater", add("Min", add("Sub", high, low), -1), 0.0)


def _all_classes_at_once(add: Builder, given: ImageCandidates, settings: Settings) -> Rows:
    per_class = min(settings.per_class, given.number)
    rows = max(given.classes * per_class, settings.total)
    limits = (per_class, rows, settings.iou, settings.score_threshold)
    found = add(
        op_kinds.COMBINED_SUPPRESSION,
        given.boxes,
        given.scores,
        *limits,
        clip_boxes=False,
        pad_per_class=False,
    ).node
    real = add("Less", np.arange(rows), found.out(3))
    return Rows(
        add.reshape(found.out(0), rows, 4),
        add.where(real, add.reshape(found.out(1), rows), ABSENT),
        add.reshape(found.out(2), rows),
    )


def _with_shared_boxes(add: Builder, given: ImageCandidates) -> ImageCandidates:
    """Returns one list of boxes, as tf2onnx needs it. A class's own box scores for it alone."""
    number, classes = given.number, given.classes
    own_class = add.tensor(np.eye(classes, dtype=bool))
    scores = add.where(own_class, add.reshape(given.scores, number, classes, 1), ABSENT)
    boxes, scores = add.reshape(given.boxes, 1, -1, 1, 4), add.reshape(scores, 1, -1, classes)
    return given._replace(boxes=boxes, scores=scores)


def class_by_class(add: Builder, given: ImageCandidates, settings: Settings) -> Rows:
    """Suppresses with one op for each class."""
    number, classes = given.number, given.classes
    box_sets = 1 if given.share_boxes else classes
    # There are never fewer rows than the results have.
    rows = max(min(settings.per_class, number), -(-settings.total // classes))
    boxes = add("Transpose", add.reshape(given.boxes, number, box_sets, 4), [1, 0, 2])
    scores = add("Transpose", add.reshape(given.scores, number, classes), [1, 0])
    own_boxes = add("Unpack", boxes, num=box_sets, axis=0).node
    own_scores = add("Unpack", scores, num=classes, axis=0).node
    numbers = (rows, settings.iou, settings.score_threshold, float(settings.soft_sigma))
    limits = [add.tensor(each) for each in numbers]
    selections = [
        add(
            "NonMaxSuppressionV5",
            own_boxes.out(label % box_sets),
            own_scores.out(label),
            *limits,
            pad_to_max_output_size=True,
        ).node
        for label in range(classes)
    ]
    places, kept_scores, counts = (
        add("Pack", *(each.out(port) for each in selections), axis=0) for port in range(3)
    )
    counts = add("Minimum", add.reshape(counts, classes, 1), settings.per_class)
    real = add("Less", np.arange(rows).reshape(1, rows), counts)
    first_box = np.arange(classes).reshape(classes, 1) % box_sets * number
    places = add.reshape(add("AddV2", places, first_box), classes * rows)
    return Rows(
        add.gather(add.reshape(boxes, box_sets * number, 4), places),
        add.reshape(add.where(real, kept_scores, ABSENT), classes * rows),
        add.tensor(np.repeat(np.arange(classes, dtype=float), rows)),
    )


def _ranked(add: Builder, rows: Rows, settings: Settings) -> dict[str, Tensor]:
    total = settings.total
    boxes = _clipped(add, rows.boxes, settings)
    scores = _scores_of_kept(add, boxes, rows.scores, settings)
    if settings.relative:
        boxes = add("RealDiv", boxes, settings.limits)
    best = add("TopKV2", scores, total, sorted=True).node
    kept = add("Greater", best.out(0), ABSENT)
    boxes = add.where(add.reshape(kept, total, 1), add.gather(boxes, best.out(1)), 0.0)
    classes = add.where(kept, add.gather(rows.classes, best.out(1)), 0.0)
    results = {
        "boxes": boxes,
        "scores": add.where(kept, best.out(0), 0.0),
        "classes": classes,
        "count": add("Sum", add.cast(kept, np.int32), 0),
    }
    return {role: add("Pack", result, axis=0) for role, result in results.items()}
