"""The mean overlap of classes in masks."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from tfzoo.records.labels import PixelLabels
from tfzoo.tasks.base import Score
from tfzoo.tasks.segmentation import Mask
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_UNLABELLED = 255  # as in Pascal VOC and Cityscapes


class MeanOverlap(Score[Mask, np.ndarray]):
    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._right: Counter[int] = Counter()  # pixels, by class
        self._true: Counter[int] = Counter()
        self._given: Counter[int] = Counter()

    def truth_in(self, labels: PixelLabels, value: Mask) -> np.ndarray:
        """Returns the numbers, with -1 for a pixel that has no label."""
        numbers = labels.numbers
        if value.count == 2 and _UNLABELLED in numbers and 1 not in numbers:
            raise TfzooError("Its mask is 255 in places, and nowhere 1. Write class 1 as 1.")
        if (value.count or 0) <= _UNLABELLED:
            numbers = np.where(numbers == _UNLABELLED, -1, numbers)
        if value.count and numbers.max() >= value.count:
            raise TfzooError(
                f"Its class {numbers.max()} is unknown, as the model's go from 0 to "
                f"{value.count - 1}. Correct the label."
            )
        return numbers

    def as_truth(self, value: Mask) -> np.ndarray:
        return value.numbers

    def add(self, value: Mask, truth: np.ndarray) -> float:
        height, width = truth.shape
        given, true = value.resized((width, height))[truth >= 0], truth[truth >= 0]
        right = true[given == true]
        for counter, pixels in ((self._right, right), (self._true, true), (self._given, given)):
            numbers, counts = np.unique(pixels, return_counts=True)
            counter.update(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))
        return 1 - len(right) / len(true) if len(true) else 0.0

    def figures(self) -> dict[str, float]:
        if not self._true:
            return {}
        unions = self._true + self._given - self._right
        overlaps = [self._right[number] / union for number, union in unions.items()]
        right = self._right.total() / self._true.total()
        return {"mIoU": float(np.mean(overlaps)), "pixel accuracy": right}


SCORE = MeanOverlap
