"""Whether a detector finds the same confident boxes as another version of it."""

from typing import TYPE_CHECKING

import numpy as np

from tfzoo.tasks.base import Score
from tfzoo_runtime.overlap import iou
from tfzoo_runtime.pictures.objects import Detection, Detections

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_SAME_BOX = 0.75  # the overlap from which two boxes count as one
_SAME_SCORE = 0.1
_SAME_MASK = 0.1  # as the mean difference of its values
_WATCHED = 10  # so many of the best boxes show how far a picture's detections have moved


class SameConfidentBoxes(Score[Detections, Detections]):
    """The share of either side's confident boxes that the other side has too.

    Unlike mAP, it passes over a picture's faint boxes, which the least rounding reshuffles.
    """

    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._boxes = self._found = 0

    def as_truth(self, value: Detections) -> Detections:
        return value

    def add(self, value: Detections, truth: Detections) -> float:
        found = [
            any(_is_same(box, other) for other in theirs.all)
            for ours, theirs in ((truth, value), (value, truth))
            for box in ours.confident
        ]
        self._boxes += len(found)
        self._found += sum(found)
        return found.count(False) / max(len(found), 1)

    def difference(self, value: Detections, source: Detections) -> float:
        """Returns how far the best boxes have moved, in score and in place."""
        gaps = [
            min((_gap(box, other) for other in value.all), default=box.score)
            for box in source.all[:_WATCHED]
        ]
        return float(np.linalg.norm(gaps))

    def figures(self) -> dict[str, float]:
        return {"same confident boxes": self._found / self._boxes} if self._boxes else {}


SCORE = SameConfidentBoxes


def _overlap(box: Detection, other: Detection) -> float:
    if box.number != other.number:
        return 0.0
    if np.allclose(box.corners, other.corners, atol=1):  # an empty box overlaps nothing
        return 1.0
    return float(iou(np.array(box.corners), np.array(other.corners)))


def _is_same(box: Detection, other: Detection) -> bool:
    if abs(box.score - other.score) > _SAME_SCORE or _overlap(box, other) < _SAME_BOX:
        return False
    if box.mask is None or other.mask is None:
        return True
    return bool(np.abs(box.mask - other.mask).mean() <= _SAME_MASK)


def _gap(box: Detection, other: Detection) -> float:
    return abs(box.score - other.score) + box.score * (1 - _overlap(box, other))
