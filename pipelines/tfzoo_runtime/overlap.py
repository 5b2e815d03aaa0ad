"""The overlap of boxes, each of which is ymin, xmin, ymax, xmax along the last axis."""

from __future__ import annotations

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, broadcast over the leading axes."""
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    common = area(np.concatenate(corners, axis=-1))
    return common / np.maximum(area(a) + area(b) - common, 1e-30)


def suppress(
    boxes: np.ndarray, scores: np.ndarray, most: int, overlap: float, threshold: float
) -> np.ndarray:
    """The indices that greedy non-maximum suppression keeps, best first."""
    waiting = np.flatnonzero(scores > threshold)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")]
    kept: list[int] = []
    while len(waiting) and len(kept) < most:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        if len(waiting):
            waiting = waiting[iou(boxes[waiting], boxes[best]) <= overlap]
    return np.array(kept, np.int32)
