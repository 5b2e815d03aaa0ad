"""Non-maximum suppression."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.interpreter import equals
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule
from tfzoo_runtime.errors import TfzooError

_DROPPED = float(np.finfo(np.float32).min)  # the score of a box that is not kept


def _with_defaults(node: Node, operands: tuple[Term, ...]) -> list[Term | float]:
    """Returns the last version's operands after the boxes. Those that are added drop nothing."""
    return [*operands, *[node.attr("iou_threshold", 0.5), -np.inf, 0.0][len(operands) - 2 :]]


@rule(
    "NonMaxSuppression",
    "NonMaxSuppressionV2",
    on=("openvino",),
    fix="openvino_nms",
    detail="Written with a score threshold of -inf, or OpenVINO drops negative scores.",
)
def _keep_negative_scores(node: Node, boxes: Term, *operands: Term) -> list[Term]:
    return [boxes.op("NonMaxSuppressionV3", *_with_defaults(node, operands)[:-1])]


@rule(
    *op_kinds.SUPPRESSIONS - {op_kinds.COMBINED_SUPPRESSION},
    on=("tflite",),
    fix="tflite_nms",
    detail="Cut to the boxes that it keeps, as TFLite pads them.",
)
def _cut_padding_off(node: Node, boxes: Term, *operands: Term) -> list[Term] | None:
    if node.attr("pad_to_max_output_size"):
        return None
    arguments = _with_defaults(node, operands)
    padded = boxes.op("NonMaxSuppressionV5", *arguments, pad_to_max_output_size=True)
    count = padded.port(2)
    places, scores = (padded.port(port).window([0], [count]) for port in (0, 1))
    return [places, scores, count] if node.op.endswith("V5") else [places, count]


@rule("NonMaxSuppressionV5", on=("onnx",))
def _refuse_soft_suppression(node: Node, *operands: Term) -> None:
    """tf2onnx would write a hard suppression in its place."""
    if not equals(operands[-1].tensor, 0):
        raise TfzooError(
            f"ONNX cannot express the soft suppression of {node.name}. End before it through "
            "model.outputs, or use target=ir or target=tflite."
        )


def _best(scores: Term, count: Term) -> tuple[Term, Term]:
    """Returns so many of each row's scores, filled up if need be, and their flat places."""
    rows, length = scores.sizes(2)
    best = scores.padded((0, 0), (0, count), fill=_DROPPED).op("TopKV2", count)
    return best, best.port(1).pair("Minimum", length - 1) + (rows.arange() * length).expand(1)


@rule(op_kinds.COMBINED_SUPPRESSION, on=("openvino", "tflite"))
def _class_by_class(node: Node, boxes: Term, scores: Term, *limits: Term) -> list[Term] | None:
    """One suppression a class serves the whole batch, whose images are moved apart for it."""
    per_class, total, overlap, threshold = limits
    box_sets, classes = ((each.static_shape or [-1] * 3)[2] for each in (boxes, scores))
    if -1 in (box_sets, classes):
        return None
    batch, number = scores.sizes(2)
    width = boxes.op("Abs").op("Max", [0, 1, 2, 3]) * 2 + 1
    apart = boxes + (batch.arange().cast(np.float32) * width).reshape(-1, 1, 1, 1)
    own_boxes = apart.reshape(-1, box_sets * 4).split(box_sets, axis=1)
    most = batch.pair("Equal", 1).choose(per_class, batch * number)
    by_class, places = scores.transpose(2, 0, 1).reshape(classes, -1), []
    for label in range(classes):
        arguments = by_class[label], most, overlap, threshold
        kept = own_boxes[label % box_sets].op("NonMaxSuppressionV3", *arguments)
        places.append(kept + batch * number * label)
    # A spare place keeps the list from being empty.
    size = batch * number * classes
    kept = size.reshape(1).joined(*places)
    ones = kept.op("ZerosLike").cast(np.float32) + 1
    marks = ones.op("UnsortedSegmentSum", kept, size + 1).window([0], [size])
    survivors = marks.pair("Greater", 0).choose(by_class.reshape(-1), _DROPPED)

    def by_image(x: Term) -> Term:
        return x.reshape(classes, batch, -1).transpose(1, 0, 2).reshape(batch, -1)

    candidates, origins = map(by_image, _best(survivors.reshape(-1, number), per_class))
    if node.attr("pad_per_class"):
        total = total.pair("Minimum", per_class * classes)
    best, chosen = _best(candidates, total)
    origin, is_real = origins.reshape(-1).take(chosen), best.pair("Greater", _DROPPED)
    labels = origin // (batch * number)
    box_numbers = (origin - labels * (batch * number)) * box_sets + labels * (box_sets > 1)
    corners = boxes.reshape(-1, 4).take(box_numbers)
    corners = corners.clip(0, 1) if node.attr("clip_boxes", True) else corners
    return [
        is_real.expand(2).choose(corners, 0),
        is_real.choose(best, 0),
        is_real.choose(labels.cast(np.float32), 0),
        is_real.cast(np.int32).op("Sum", 1),
    ]


@rule(op_kinds.COMBINED_SUPPRESSION, on=("onnx",))
def _with_boxes_by_class(node: Node, boxes: Term, *operands: Term) -> Sequence[Term] | None:
    """tf2onnx takes only boxes that the classes share."""
    is_shared = (boxes.static_shape or [1] * 3)[2] == 1
    return None if is_shared else _class_by_class(node, boxes, *operands)
