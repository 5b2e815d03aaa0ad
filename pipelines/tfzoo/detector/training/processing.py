"""The pre- and post-processing that the exporter would add, for one image at a time."""

from typing import NamedTuple

import numpy as np

from tfzoo.detector.reading.suppression import ABSENT, Settings
from tfzoo.detector.training.pipeline import Normalisation, Resizing, ScoreFunction
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.builder import Builder


class Detections(NamedTuple):
    boxes: Tensor
    scores: Tensor
    classes: Tensor
    number: Tensor


def preprocess(add: Builder, image: Tensor, resizing: Resizing, norm: Normalisation) -> Tensor:
    x = add(resizing.op, add.cast(image, np.float32), resizing.resized)
    if resizing.padded != resizing.resized:
        rows, columns = np.subtract(resizing.padded, resizing.resized)
        planes = add("Unpack", x, num=3, axis=3).node
        widths = [[0, 0], [0, rows], [0, columns]]
        padded = [add("PadV2", planes.out(i), widths, resizing.padding[i]) for i in range(3)]
        x = add("Pack", *padded, N=3, axis=3)
    return add("Sub", add("Mul", x, 1 / norm.scale), np.divide(norm.mean, norm.scale))


def decode(add: Builder, encodings: Tensor, anchors: Tensor, scales: np.ndarray) -> Tensor:
    """Returns the boxes. Encodings and anchors broadcast, and end in an axis of four."""
    shift, growth = add.halves(add("RealDiv", encodings, scales), -1)
    low, high = add.halves(anchors, -1)
    sizes = add("Sub", high, low)
    centres = add("Add", low, add("Mul", add("Add", shift, 0.5), sizes))
    half = add("Mul", add("Mul", add("Exp", growth), sizes), 0.5)
    return add.concat([add("Sub", centres, half), add("Add", centres, half)], -1)


def class_scores(add: Builder, logits: Tensor, function: ScoreFunction) -> Tensor:
    """Returns scores [1, n, classes] for logits [1, n, labels]."""
    if function.head_op != "Identity":
        logits = add(function.head_op, logits)
    scores = add(function.op, add("RealDiv", logits, function.logit_scale))
    first = int(function.has_background)
    return add("Slice", scores, [0, 0, first], [-1, -1, -1], Index=np.int32)


def suppress(
    add: Builder,
    boxes: Tensor,
    scores: Tensor,
    classes: int,
    settings: Settings,
    valid: tuple[Tensor, int] | None = None,
) -> Detections:
    """Takes boxes [1, n, 1 or classes, 4], scores [1, n, classes], and how many of n are real.

    It sits between an Unpack and a Pack, as the body of the exporter's loop over the batch does.
    """

    def one_image(batch: Tensor) -> Tensor:
        return add("ExpandDims", add("Unpack", batch, num=1, axis=0), 0)

    def clipped(boxes: Tensor) -> Tensor:
        return add("Maximum", add("Minimum", boxes, settings.limits), 0.0)

    def has_area(boxes: Tensor) -> Tensor:
        low, high = add.halves(boxes, -1)
        return add("Greater", add("Min", add("Sub", high, low), -1), 0.0)

    boxes, scores = one_image(boxes), one_image(scores)
    if valid is not None:
        real = add("Less", np.arange(valid[1]).reshape(1, -1, 1), one_image(valid[0]))
        scores = add.where(real, scores, ABSENT)
    if settings.clip_first:
        boxes = clipped(boxes)
        scores = add.where(has_area(boxes), scores, ABSENT)
    most = max(classes * settings.per_class, settings.total)
    limits = (settings.per_class, most, settings.iou, settings.score_threshold)
    found = add.untyped(
        op_kinds.COMBINED_SUPPRESSION, boxes, scores, *limits, clip_boxes=False
    ).node

    boxes = clipped(add.reshape(found.out(0), most, 4))
    # The op pads its results with empty boxes.
    scores = add.where(has_area(boxes), add.reshape(found.out(1), most), ABSENT)
    best = add("TopKV2", scores, settings.total).node
    kept = add("Greater", best.out(0), ABSENT)
    if settings.relative:
        boxes = add("RealDiv", boxes, settings.limits)
    mask = add("Reshape", kept, [-1, 1], T=np.bool_)
    results = (
        add.where(mask, add.gather(boxes, best.out(1)), 0.0),
        add.where(kept, best.out(0), 0.0),
        add.where(kept, add.gather(add.reshape(found.out(2), most), best.out(1)), 0.0),
        add("Sum", add.cast(kept, np.int32), 0),
    )
    return Detections(*(add("Pack", result, N=1, axis=0) for result in results))


def name_outputs(add: Builder, detections: Detections, masks: Tensor | None = None) -> None:
    outputs = {
        "detection_boxes": detections.boxes,
        "detection_scores": detections.scores,
        "detection_classes": add("Add", detections.classes, 1.0),
        "num_detections": add.cast(detections.number, np.float32),
        "detection_masks": masks,
    }
    for name, tensor in outputs.items():
        if tensor is not None:
            add.graph.add("Identity", name, [tensor], T=np.float32)
