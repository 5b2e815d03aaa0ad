"""The intersection over union of turned 3D boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfzoo.tasks.kitti.boxes import corners


def overlaps(first: Sequence[Any], second: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Returns that of each pair of boxes, in space and as seen from above."""
    a, b = (np.array(boxes, float).reshape(-1, 7) for boxes in (first, second))
    floors_a, floors_b = (corners(boxes)[:, :4, ::2] for boxes in (a, b))
    reach_a, reach_b = (np.hypot(boxes[:, 3], boxes[:, 4]) / 2 for boxes in (a, b))
    apart = np.linalg.norm(a[:, None, [0, 2]] - b[:, [0, 2]], axis=2)
    areas = np.zeros(apart.shape)
    for i, j in np.argwhere(apart < reach_a[:, None] + reach_b):
        areas[i, j] = _shared_area(floors_a[i], floors_b[j])
    # y points down, and is that of the bottom.
    bottoms = np.minimum(a[:, None, 1], b[:, 1])
    tops = np.maximum((a[:, 1] - a[:, 5])[:, None], b[:, 1] - b[:, 5])
    volumes = areas * np.maximum(bottoms - tops, 0)
    return (
        _over_union(volumes, a[:, 3:6].prod(axis=1), b[:, 3:6].prod(axis=1)),
        _over_union(areas, a[:, 3:5].prod(axis=1), b[:, 3:5].prod(axis=1)),
    )


def _over_union(shared: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return shared / np.maximum(first[:, None] + second - shared, 1e-9)


def _shared_area(polygon: np.ndarray, window: np.ndarray) -> float:
    """Returns the area that is left of a polygon once each edge of the window has cut it."""
    for start, end in zip(window, np.roll(window, -1, axis=0), strict=True):
        inwards = np.array([end[1] - start[1], start[0] - end[0]])  # the corners go clockwise
        depths = (polygon - start) @ inwards
        kept = []
        for index in range(len(polygon)):
            if depths[index - 1] * depths[index] < 0:
                share = depths[index - 1] / (depths[index - 1] - depths[index])
                kept.append(polygon[index - 1] + share * (polygon[index] - polygon[index - 1]))
            if depths[index] >= 0:
                kept.append(polygon[index])
        polygon = np.reshape(kept, (-1, 2))
    x, z = polygon.T
    return float(abs(x @ np.roll(z, 1) - z @ np.roll(x, 1)) / 2)
