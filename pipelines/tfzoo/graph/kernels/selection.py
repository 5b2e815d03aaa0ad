"""NumPy versions of the ops that select, sort and pad.

They show what a traced graph does, but may break ties or round otherwise than TensorFlow.
"""

from typing import Any

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.kernels.arithmetic import Function
from tfzoo.graph.node import Node
from tfzoo_runtime.overlap import suppress


def _suppression(node: Node, boxes: np.ndarray, scores: np.ndarray, *limits: Any) -> list[Any]:
    most, *rest = (limit.item() for limit in limits)
    overlap = rest[0] if rest else node.attr("iou_threshold", 0.5)
    kept = suppress(boxes, scores, most, overlap, rest[1] if len(rest) > 1 else -np.inf)
    padding = (0, most - len(kept) if node.attr("pad_to_max_output_size") else 0)
    kept_scores = [np.pad(scores[kept], padding)] if node.op == "NonMaxSuppressionV5" else []
    return [np.pad(kept, padding), *kept_scores, np.int32(len(kept))]


def _combined(node: Node, boxes: np.ndarray, scores: np.ndarray, *limits: Any) -> list[Any]:
    per_class, total, overlap, threshold = (limit.item() for limit in limits)
    classes = scores.shape[2]
    boxes = np.broadcast_to(boxes[0], (*scores.shape[1:], 4))
    found = [
        [*boxes[index, label], scores[0, index, label], label]
        for label in range(classes)
        for index in suppress(boxes[:, label], scores[0, :, label], per_class, overlap, threshold)
    ]
    if node.attr("pad_per_class"):
        total = min(total, per_class * classes)
    found = sorted(found, key=lambda row: -row[4])[:total]
    rows = np.zeros((1, total, 6), np.float32)
    rows[0, : len(found)] = np.reshape(found, (-1, 6))
    corners = rows[..., :4].clip(0, 1) if node.attr("clip_boxes", True) else rows[..., :4]
    return [corners, rows[..., 4], rows[..., 5], np.array([len(found)], np.int32)]


def _top_k(node: Node, x: np.ndarray, k: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(-x, axis=-1, kind="stable")[..., : k.item()]
    return [np.take_along_axis(x, order, -1), order.astype(np.int32)]


def _pad(node: Node, x: np.ndarray, widths: np.ndarray, value: Any = 0) -> np.ndarray:
    return np.pad(x, widths, constant_values=value)


SELECTION: dict[str, Function] = {
    **dict.fromkeys(op_kinds.SUPPRESSIONS, _suppression),
    op_kinds.COMBINED_SUPPRESSION: _combined,
    "TopKV2": _top_k,
    "Where": lambda node, x: np.argwhere(x),
    "Pad": _pad,
    "PadV2": _pad,
    "AddN": lambda node, *parts: sum(parts),
    "LinSpace": lambda node, first, last, count: np.linspace(first, last, count, dtype=first.dtype),
    "BroadcastArgs": lambda node, a, b: np.array(np.broadcast_shapes((*a,), (*b,)), a.dtype),
    "BroadcastTo": lambda node, x, shape: np.broadcast_to(x, shape),
    "ShapeN": lambda node, *parts: [np.array(part.shape, np.int32) for part in parts],
}
