"""Makes a detector of `export_tflite_ssd_graph.py`'s graph, whose last op only TFLite runs."""

import numpy as np

from tfzoo.detector.boxes import from_centres
from tfzoo.detector.reading.suppression import Settings
from tfzoo.detector.tensorflow.selection import ImageCandidates, as_exported, decoded
from tfzoo.detector.training import processing
from tfzoo.graph import Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo_runtime.errors import TfzooError

POSTPROCESS = "TFLite_Detection_PostProcess"


def replace_postprocess(add: Builder, node: Node) -> None:
    encodings, scores, centred = node.inputs
    anchors, classes = evaluate(centred), node.attr("num_classes")
    if anchors is None:
        raise TfzooError(f"The anchors of {node.name} are not constant. Export the model again.")
    corners = add.tensor(from_centres(anchors[:, :2], anchors[:, 2:]))
    scales = np.array([node.attr(f"{name}_scale") for name in "yxhw"])
    boxes = add.reshape(decoded(add, encodings, corners, scales), 1, -1, 1, 4)
    scores = add("Slice", scores, [0, 0, 1], [-1, -1, classes])
    settings = Settings(
        iou=node.attr("nms_iou_threshold"),
        score_threshold=node.attr("nms_score_threshold"),
        per_class=node.attr("detections_per_class", 100),
        total=node.attr("max_detections"),
        window=(1, 1),
    )
    candidates = ImageCandidates(boxes, scores, len(anchors), classes, share_boxes=True)
    processing.name_outputs(add, as_exported(add, candidates, settings))
