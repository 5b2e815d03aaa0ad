"""Turns the outputs of TFLite's detection op into the source's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DetectionList:
    """The source's tensors for a list of detections, and what it does that the op does not."""

    boxes: str
    scores: str
    classes: str
    count: str
    first_class: float
    clip: bool
    drop_empty: bool
    most_threads: int = 1  # on more, the op may skip one of the model's classes

    def from_op(self, outputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        (boxes,), (classes,), (scores,), (count,) = outputs
        boxes = boxes.clip(0, 1) if self.clip else boxes
        kept = np.arange(len(scores)) < count
        if self.drop_empty:
            kept &= (boxes[:, 2:] > boxes[:, :2]).all(axis=1)

        def padded(rows: np.ndarray) -> np.ndarray:
            return np.concatenate([rows[kept], np.zeros_like(rows[~kept])])[None]

        return {
            self.boxes: padded(boxes),
            self.scores: padded(scores),
            self.classes: padded(classes) + self.first_class,
            self.count: np.array([kept.sum()]),
        }
