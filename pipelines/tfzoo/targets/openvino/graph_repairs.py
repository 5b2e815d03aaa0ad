"""Respells TensorFlow ops that OpenVINO's frontend misreads, in ways that mean the same."""

import numpy as np

from tfzoo.graph import DType, Graph
from tfzoo.targets.openvino.repair import Repair, repair


def apply(graph: Graph) -> list[Repair]:
    return [_keep_negative_scores(graph)]


def _keep_negative_scores(graph: Graph) -> Repair:
    """The frontend gives the versions without a score threshold a threshold of zero."""
    nodes = graph.of_op(("NonMaxSuppression", "NonMaxSuppressionV2"))
    for node in nodes:
        boxes, scores, most, *overlap = node.inputs
        overlap = overlap or [
            graph.constant(f"{node.name}/iou", node.attr("iou_threshold", 0.5), np.float32)
        ]
        lowest = graph.constant(f"{node.name}/score_threshold", -np.inf, np.float32)
        inputs = [boxes, scores, most, *overlap, lowest]
        graph.become(node, "NonMaxSuppressionV3", inputs, T=DType("float32"))
    detail = "Written with a score threshold of -inf, or OpenVINO drops negative scores."
    return repair("openvino_nms", [node.name for node in nodes], detail)
