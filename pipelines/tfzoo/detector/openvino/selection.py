"""Builds a round of suppression from a few OpenVINO ops, with results of a fixed size."""

from typing import NamedTuple

import numpy as np

from tfzoo.detector.reading.heads import Heads
from tfzoo.detector.reading.suppression import ABSENT, Settings
from tfzoo.graph.openvino import Node, Value, create, floats, integers, reshaped, shape
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ov import ops, ov

STATIC_CANDIDATES = 20  # of a class's best boxes, so many are looked at for each that it may keep
_SPARE_ROWS = 4  # a table has this many for each result, where some of its boxes may be dropped


class Rows(NamedTuple):
    """These are the boxes that a round kept, in any order. `real` tells them from filler."""

    boxes: Node
    scores: Node
    classes: Node
    real: Node
    masks: Value | None = None  # [candidates, height, width]


def _by_class(
    boxes: Value, scores: Value, valid: Value | None, settings: Settings
) -> tuple[Value, Node]:
    """Returns boxes [1 or classes, n, 4] and scores [classes, n], as suppression is to see them."""
    _, count, classes = shape(scores)
    boxes = ops.transpose(reshaped(boxes, shape(boxes)[1:]), integers([1, 0, 2])).output(0)
    scores = ops.transpose(reshaped(scores, [count, classes]), integers([1, 0]))
    if valid is not None:
        real = ops.less(ops.constant(np.arange(count, dtype=np.int32)), valid)
        scores = ops.select(real, scores, floats(ABSENT))
    if settings.clip_first:
        boxes = _clipped(boxes, settings).output(0)
        if settings.drop_empty:
            scores = ops.select(_has_area(boxes, 2), scores, floats(ABSENT))
    return boxes, scores


def exact(boxes: Value, scores: Value, valid: Value | None, settings: Settings) -> Rows:
    """Returns what the source would keep, by way of NonMaxSuppression, which a CPU runs."""
    _, count, classes = shape(scores)
    boxes, scores = _by_class(boxes, scores, valid, settings)
    # Classes with boxes of their own go in as images of one class each.
    shared = shape(boxes)[0] == 1
    scores = reshaped(scores, [1, classes, count] if shared else [classes, 1, count])
    limits = (settings.iou, settings.score_threshold, settings.soft_sigma)
    selection = create(
        "NonMaxSuppression",
        [boxes, scores, integers([settings.per_class]), *(floats([limit]) for limit in limits)],
        {"box_encoding": "corner", "sort_result_descending": False, "output_type": "i32"},
        opset=5,
    )
    most = max(classes * min(settings.per_class, count), settings.total)
    indices = _filled(selection.output(0), most, np.int32)
    real = ops.greater_equal(_column(indices, 2), ops.constant(np.int32(0)))
    indices = ops.maximum(indices, ops.constant(np.int32(0)))
    labels = ops.convert(_column(indices, int(shared)), ov.Type.f32)
    chosen = create("GatherND", [boxes, _column(indices, [0, 2])], {"batch_dims": 0}, opset=5)
    return Rows(chosen, _column(_filled(selection.output(1), most, np.float32), 2), labels, real)


def static(boxes: Value, scores: Value, valid: Value | None, settings: Settings) -> Rows:
    """Returns the rows by way of DetectionOutput, since NonMaxSuppression has no fixed size.

    The layer adds offsets to its anchors' corners, so for anchors of zeros it takes plain boxes.
    """
    if settings.soft_sigma:
        raise TfzooError("Soft suppression has no static form. Leave target.static_shapes out.")
    _, count, classes = shape(scores)
    boxes, scores = _by_class(boxes, scores, valid, settings)
    shared = shape(boxes)[0] == 1
    x_first = _column(ops.multiply(boxes, floats(1 / settings.limits)), [1, 0, 3, 2], 2)
    if not shared:
        x_first = ops.concat([floats(np.zeros((1, count, 4))), x_first], 0)
    with_background = ops.concat([floats(np.zeros((1, count))), scores], 0)
    attributes = _layer_attributes(classes + 1, settings) | {
        "top_k": min(count, STATIC_CANDIDATES * settings.per_class),
        "keep_top_k": [_SPARE_ROWS * settings.total],
        "code_type": "caffe.PriorBoxParameter.CORNER",
        "share_location": shared,
        "variance_encoded_in_target": True,
        "confidence_threshold": settings.score_threshold,
        "clip_before_nms": False,
        "clip_after_nms": False,
    }
    inputs = [
        reshaped(ops.transpose(x_first, integers([1, 0, 2])), [1, -1]),
        reshaped(ops.transpose(with_background, integers([1, 0])), [1, -1]),
        floats(np.zeros((1, 1, count * 4))),
    ]
    return parsed(create("DetectionOutput", inputs, attributes, opset=1), settings)


def _layer_attributes(labels: int, settings: Settings) -> dict[str, object]:
    """Returns those of DetectionOutput's attributes that do not depend on the form of the boxes."""
    return {
        "num_classes": labels,
        "background_label_id": 0,
        "nms_threshold": settings.iou,
        "decrease_label_id": False,
        "normalized": True,
        "input_height": 1,
        "input_width": 1,
        "objectness_score": 0.0,
    }


def candidates_per_class(heads: Heads, classes: int, settings: Settings) -> int:
    """Returns how many boxes of each class DetectionOutput is to look at.

    DetectionOutput looks at a class's best boxes only, and its time grows with their square.
    """
    return min(len(heads.anchors), max(4 * settings.per_class, 1000 // classes))


def table_rows(settings: Settings) -> int:
    """Returns the rows of DetectionOutput's table. Boxes in an image's padding take up some."""
    return settings.total * (_SPARE_ROWS if settings.limits.min() < 1 else 1)


def detection_output(encodings: Value, scores: Value, heads: Heads, settings: Settings) -> Node:
    """Returns the device's layer. A row is image, label from 1, score, xmin, ymin, xmax, ymax."""
    count = len(heads.anchors)
    pairs = ops.split(reshaped(encodings, [1, count * 2, 2]), integers(2), 2)
    x_first = reshaped(ops.concat(pairs.outputs()[::-1], 2), [1, count * 4])
    if not heads.has_background:
        scores = ops.concat([floats(np.zeros((1, count, 1))), scores], 2).output(0)
    labels = shape(scores)[-1]
    variances = np.broadcast_to(1 / heads.scales, (count, 4))
    priors = np.stack([heads.anchors / settings.limits, variances])[..., [1, 0, 3, 2]]
    clips = settings.window is not None
    attributes = _layer_attributes(labels, settings) | {
        "top_k": candidates_per_class(heads, labels - 1, settings),
        "keep_top_k": [table_rows(settings)],
        "code_type": "caffe.PriorBoxParameter.CENTER_SIZE",
        "share_location": True,
        "variance_encoded_in_target": False,
        "confidence_threshold": max(settings.score_threshold, 0.0),
        "clip_before_nms": clips and settings.clip_first,
        "clip_after_nms": clips and not settings.clip_first,
    }
    inputs = [x_first, reshaped(scores, [1, count * labels]), floats(priors.reshape(1, 2, -1))]
    layer = create("DetectionOutput", inputs, attributes, opset=1)
    layer.set_friendly_name("DetectionOutput")
    return layer


def parsed(layer: Node, settings: Settings) -> Rows:
    """Returns DetectionOutput's rows. From the first with a negative image on, all is garbage."""
    count = shape(layer.output(0))[2]
    table = reshaped(layer, [count, 7])
    place = floats(np.arange(count))
    ends = ops.select(ops.less(_column(table, 0), floats(0)), place, floats(count))
    real = ops.less(place, ops.reduce_min(ends, integers([0]), True))
    boxes = ops.multiply(_column(table, [4, 3, 6, 5]), floats(settings.limits))
    classes = ops.subtract(_column(table, 1), floats(1))
    if settings.per_class < settings.total:
        # The layer has no limit for one class. It lists each class's boxes best first.
        same = ops.equal(reshaped(classes, [count, 1]), classes)
        earlier = ops.select(same, floats(np.tri(count, k=-1)), floats(0))
        rank = ops.reduce_sum(earlier, integers([1]), False)
        real = ops.logical_and(real, ops.less(rank, floats(settings.per_class)))
    return Rows(boxes, _column(table, 2), classes, real)


def results(rows: Rows, settings: Settings) -> dict[str, Value]:
    """Returns the results by role, as the source gives them: best first, and padded with zeros."""
    total = settings.total
    boxes, real = _clipped(rows.boxes, settings), rows.real
    if settings.drop_empty:
        real = ops.logical_and(real, _has_area(boxes, 1))
    if settings.relative:
        boxes = ops.multiply(boxes, floats(1 / settings.limits))
    best = ops.topk(ops.select(real, rows.scores, floats(ABSENT)), total, 0, "max", "value")
    kept = ops.greater(best.output(0), floats(ABSENT))

    def ranked(values: Node | Value, *width: int) -> Value:
        mask = reshaped(kept, [total, *[1] * len(width)])
        taken = ops.select(mask, ops.gather(values, best.output(1), integers(0)), floats(0))
        return reshaped(taken, [1, total, *width])

    masks = {} if rows.masks is None else {"masks": ranked(rows.masks, *shape(rows.masks)[1:])}
    return masks | {
        "boxes": ranked(boxes, 4),
        "scores": ranked(rows.scores),
        "classes": ranked(rows.classes),
        "count": ops.reduce_sum(ops.convert(kept, ov.Type.i32), integers([0]), True).output(0),
    }


def _column(table: Node | Value, index: int | list[int], axis: int = 1) -> Node:
    return ops.gather(table, integers(index), integers(axis))


def _clipped(boxes: Node | Value, settings: Settings) -> Node:
    if settings.window is None:
        return boxes
    return ops.maximum(ops.minimum(boxes, floats(settings.limits)), floats(0))


def _has_area(boxes: Node | Value, axis: int) -> Node:
    sizes = ops.subtract(_column(boxes, [2, 3], axis), _column(boxes, [0, 1], axis))
    return ops.greater(ops.reduce_min(sizes, integers([axis]), False), floats(0))


def _filled(rows: Value, count: int, dtype: type) -> Node:
    """Returns `count` rows, of which those that the suppression did not give are -1."""
    longer = ops.concat([rows, ops.constant(np.full((count, 3), -1, dtype))], 0)
    return ops.reshape(_column(longer, list(range(count)), 0), integers([count, 3]), False)
