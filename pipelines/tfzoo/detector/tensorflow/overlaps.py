"""Suppression from plain ops of fixed sizes, for a runtime without a usable suppression op.

It ranks the best candidates of all classes, and works out at once which would suppress which.
A box survives unless a survivor suppresses it, and iterating that rule converges on the greedy
result. After an odd number of iterations, whatever is kept is also kept by the source.
"""

import numpy as np

from tfzoo.detector.reading.suppression import ABSENT, Settings
from tfzoo.detector.tensorflow.selection import ImageCandidates, Rows
from tfzoo.graph.builder import Builder
from tfzoo.graph.terms import Term

_FEWEST, _FOR_EACH_ROW = 2000, 20
_MOST = 3839  # TensorRT's TopK stays below 3840
_ITERATIONS = 31  # each settles one more link of a chain of boxes that overlap


def most_candidates(settings: Settings) -> int:
    """Returns how many pairs of a box and a class are looked at."""
    return min(max(_FEWEST, _FOR_EACH_ROW * settings.total), _MOST)


def by_overlaps(add: Builder, given: ImageCandidates, settings: Settings) -> Rows:
    count = min(given.number * given.classes, most_candidates(settings))
    scores = Term(add, given.scores).reshape(1, -1).op("TopKV2", count, sorted=True)
    places = scores.port(1).reshape(count)
    owners = places.pair("TruncateDiv", given.classes)
    classes = (places - owners * given.classes).cast(np.float32)
    boxes = Term(add, given.boxes).reshape(-1, 4).take(owners if given.share_boxes else places)

    ranks = classes + np.arange(count)  # of a constant, a converter would store the whole matrix
    rivals = ranks.reshape(count, 1).flag("Less", ranks.reshape(1, count))
    if given.classes > 1:
        rivals = rivals * classes.reshape(count, 1).flag("Equal", classes.reshape(1, count))
    # In fractions of the image, areas also fit in float16.
    suppresses = rivals * _overlap(boxes / settings.limits, count, settings.iou)
    kept = eligible = scores.flag("Greater", max(settings.score_threshold, ABSENT))
    for _ in range(_ITERATIONS):
        kept = (eligible - kept @ suppresses).op("Relu")
    if settings.per_class < min(count, given.number):
        kept = kept * (kept @ rivals).flag("Less", settings.per_class)

    scores = kept.pair("Greater", 0).choose(scores, ABSENT).reshape(count)
    if (missing := settings.total - count) > 0:
        boxes, classes = boxes.padded((0, missing), (0, 0)), classes.padded((0, missing))
        scores = scores.padded((0, missing), fill=ABSENT)
    return Rows(boxes.tensor, scores.tensor, classes.tensor)


def _overlap(boxes: Term, count: int, iou: float) -> Term:
    """Returns 1 for each pair of boxes whose IoU is above the limit, and 0 for the others."""
    top, left, bottom, right = boxes.split(4, axis=1)

    def shared(low: Term, high: Term) -> Term:
        start = low.pair("Maximum", low.reshape(1, count))
        return (high.pair("Minimum", high.reshape(1, count)) - start).op("Relu")

    # With the areas a and b, and the intersection i, this is i / (a + b - i) > iou.
    limits = (bottom - top).op("Relu") * (right - left).op("Relu") * (iou / (1 + iou))
    intersections = shared(top, bottom) * shared(left, right)
    return intersections.flag("Greater", limits + limits.reshape(1, count))
