"""Non-maximum suppression of one class."""

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.interpreter import equals
from tfzoo.graph.terms import Term
from tfzoo.lowering.refusal import Refusal
from tfzoo.lowering.rules import rule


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
    detail="Ranked as in TensorFlow, and cut to the boxes that it keeps, as TFLite pads them.",
)
def _cut_padding_off(node: Node, boxes: Term, *operands: Term) -> list[Term] | None:
    if node.attr("pad_to_max_output_size"):
        return None
    scores, most, overlap, threshold, softness = _with_defaults(node, operands)
    is_soft = isinstance(softness, Term) and not equals(softness.tensor, 0)
    order = None
    if not is_soft:
        # TFLite breaks a tie of scores otherwise than TensorFlow, so it gets ranks in their place.
        passing = operands[0].flag("Greater", threshold, np.int32).op("Sum", 0)
        count = passing.pair("Maximum", 1).pair("Minimum", operands[0].shape[0])
        order = operands[0].op("TopKV2", count).port(1)
        boxes, scores, threshold = (
            boxes.take(order),
            (passing - count.arange()).cast(np.float32),
            0.5,
        )
    arguments = scores, most, overlap, threshold, softness
    padded = boxes.op("NonMaxSuppressionV5", *arguments, pad_to_max_output_size=True)
    count = padded.port(2)
    places, kept_scores = (padded.port(port).window([0], [count]) for port in (0, 1))
    if order is not None:
        places = order.take(places)
        kept_scores = operands[0].take(places)
    return [places, kept_scores, count] if node.op.endswith("V5") else [places, count]


@rule("NonMaxSuppressionV5", on=("onnx",))
def _refuse_soft_suppression(node: Node, *operands: Term) -> None:
    """tf2onnx would write a hard suppression in its place."""
    if not equals(operands[-1].tensor, 0):
        raise Refusal("ONNX cannot express the soft suppression of", [node.name])
