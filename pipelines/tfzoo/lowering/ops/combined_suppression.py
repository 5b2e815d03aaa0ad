"""CombinedNonMaxSuppression as one suppression for each image and class."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.scan import scan
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DROPPED = float(np.finfo(np.float32).min)  # the score by which the filler ranks
_COLUMNS = 7  # of the rows that `_best_of_image` gives


def _best_of_image(
    boxes: Term, scores: Term, limits: Sequence[Term], sets: int, classes: int
) -> Term:
    """Returns a row for each result: the box, score and class, and 1. The filler is zeros."""
    per_class, total, overlap, threshold = limits
    own_boxes, by_class = boxes.reshape(-1, sets * 4).split(sets, axis=1), scores.transpose(1, 0)
    found = []
    for label in range(classes):
        corners, own = own_boxes[label % sets], by_class[label]
        kept = corners.op("NonMaxSuppressionV3", own, per_class, overlap, threshold)
        rest = own.take(kept).expand(1).padded((0, 0), (0, 2)) + np.array([0, label, 1])
        found.append(corners.take(kept).joined(rest, axis=1))
    rows = Term.joined(*found)
    ranking = rows.transpose(1, 0)[4].padded((0, total), fill=_DROPPED)
    return rows.padded((0, total), (0, 0)).take(ranking.op("TopKV2", total).port(1))


@rule(op_kinds.COMBINED_SUPPRESSION, on=("openvino", "tflite"))
def class_by_class(node: Node, boxes: Term, scores: Term, *limits: Term) -> list[Term] | None:
    batch, _, sets, _ = boxes.static_shape or [-1] * 4
    classes = (scores.static_shape or [-1])[-1]
    numbers = [value for each in limits if (value := each.value) is not None]
    if -1 in (sets, classes) or len(numbers) < len(limits):
        return None
    if node.attr("pad_per_class"):
        numbers[1] = np.minimum(numbers[1], numbers[0] * classes)

    total = int(numbers[1])

    def of_image(boxes: Term, scores: Term) -> Term:
        pairs = zip(numbers, limits, strict=True)
        own_limits = [boxes.constant(number, limit.dtype) for number, limit in pairs]
        return _best_of_image(boxes, scores, own_limits, sets, classes).reshape(total, _COLUMNS)

    def step(image: list[Term], *_: list[Term]) -> tuple[list[Term], list[Term]]:
        return [of_image(*image)], []

    if batch == 1:
        rows = of_image(boxes[0], scores[0]).expand(0)
    else:
        (rows,), _ = scan(step, [boxes, scores], [], [], [total, _COLUMNS])
    corners = rows.window([0, 0, 0], [-1, -1, 4])
    return [
        corners.clip(0, 1) if node.attr("clip_boxes", True) else corners,
        *(rows.take(rows.constant(column, np.int32), axis=2) for column in (4, 5)),
        rows.take(rows.constant(6, np.int32), axis=2).op("Sum", 1).cast(np.int32),
    ]


@rule(op_kinds.COMBINED_SUPPRESSION, on=("onnx",))
def _with_boxes_by_class(node: Node, boxes: Term, *operands: Term) -> Sequence[Term] | None:
    """tf2onnx takes only boxes that the classes share."""
    is_shared = (boxes.static_shape or [1] * 3)[2] == 1
    return None if is_shared else class_by_class(node, boxes, *operands)
