"""The outputs of a trainable detector's `training` signature."""

import numpy as np

from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.stages import DetectorStage, Stages, logits_of
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.lowering.recurrence.body import copy_node
from tfzoo_runtime.detection_outputs import output_roles


def raw_heads(graph: Graph, detector: Stages, outputs: list[str]) -> dict[str, Tensor]:
    """Returns each stage's heads, and the mask head with the detections that it was run on."""
    add = Builder(graph, "heads")
    *earlier, last = detector.stages
    found = _of_stage(add, last, detector.preprocessed)
    for stage in earlier:
        own = _of_stage(add, stage, detector.preprocessed)
        found |= {f"proposal_{key}": tensor for key, tensor in own.items()}
    roles = output_roles(outputs)
    if roles and roles.masks and (logits := logits_of(masks := graph.tensor(roles.masks))):
        found["mask_logits"] = add("Reshape", logits, add("Shape", masks))
        found["mask_boxes"] = add("StopGradient", graph.tensor(roles.boxes))
        found["mask_classes"] = graph.tensor(roles.classes)
    return found


def _of_stage(add: Builder, stage: DetectorStage, image: Tensor) -> dict[str, Tensor]:
    rows = add.gather(add("Shape", stage.scores), [0, 1])
    box_axes = [4] if stage.box_sets == 1 else [stage.box_sets, 4]

    def by_candidate(tensor: Tensor, axes: list[int]) -> Tensor:
        return add("Reshape", tensor, add.concat([rows, add.tensor(axes)], 0))

    def as_fractions(boxes: Tensor) -> Tensor:
        if stage.settings.window in (None, (1, 1)):
            return boxes
        return add(
            "RealDiv", boxes, add.cast(add.gather(add("Shape", image), [1, 2] * 2), np.float32)
        )

    anchors = add("Slice", _anchors(add, stage), [0] * 4, [-1, -1, 1, 4])
    return {
        "class_logits": by_candidate(stage.logits, [-1]),
        "box_encodings": by_candidate(stage.encodings, box_axes),
        "boxes": by_candidate(as_fractions(stage.boxes), box_axes),
        "anchors": by_candidate(as_fractions(anchors), [4]),
    }


def _anchors(add: Builder, stage: DetectorStage) -> Tensor:
    """Returns the boxes that a copy of the decoding makes of encodings that are all zero."""
    graph = add.graph
    later = graph.descendants(graph.consumers(stage.encodings))
    twins = {stage.encodings: add("ZerosLike", stage.encodings)}
    copies: dict[Node, Node] = {}

    def twin(tensor: Tensor) -> Tensor:
        copied = copies.get(tensor.node)
        return copied.out(tensor.port) if copied else twins.get(tensor, tensor)

    for node in graph.ancestors([stage.boxes], controls=False, stop=lambda node: node not in later):
        if node in later:
            if node.op in op_kinds.CONTROL_FLOW:
                raise NotUnderstood(f"its boxes are decoded in the loop or branch at {node.name}")
            operands = [twin(tensor) for tensor in node.inputs]
            copies[node] = copy_node(graph, node, operands, f"anchors/{node.name}").node
    return twin(stage.boxes)
