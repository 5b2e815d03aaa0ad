"""Non-maximum suppression of one class."""

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.terms import Term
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
