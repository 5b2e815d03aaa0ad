"""The likeliest classes of a picture, out of a classifier's outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.pictures.chosen_output import chosen_output
from tfzoo_runtime.pictures.class_names import class_names, name_of

if TYPE_CHECKING:
    from tfzoo_runtime.model import Description

TOP = 5


class RankedClass(NamedTuple):
    number: int
    label: str
    score: float


@dataclass(frozen=True)
class Classes:
    """The likeliest classes of one picture, best first."""

    best: list[RankedClass]
    count: int | None  # of the model's classes; None where it gives only the best one's number
    min_score: float

    @property
    def confident(self) -> list[RankedClass]:
        return [each for each in self.best if each.score >= self.min_score]


def classes_in(model: Description, outputs: Arrays) -> Classes:
    """Returns those of the batch's first picture."""
    options, names = model.processing_options, class_names(model)
    offset, min_score = options.get("label_offset", 0), options.get("min_score", 0)
    output, are_logits = chosen_output(model, outputs, _holds_classes, "scores of classes")
    if output.dtype.kind != "f":
        number = int(output.flat[0]) - offset
        return Classes([RankedClass(number, name_of(number, names), 1.0)], None, min_score)
    scores = _probabilities((output[0] if output.ndim > 1 else output).ravel(), are_logits)[offset:]
    if options.get("classes") and len(names) != len(scores):
        raise TfzooError(
            f"The model has {len(scores)} classes, but `classes` names {len(names)}. Name each "
            "in training order, or pass over a background class with the option label_offset=1."
        )
    ranked = np.argsort(-scores, kind="stable")[:TOP].tolist()
    best = [RankedClass(each, name_of(each, names), float(scores[each])) for each in ranked]
    return Classes(best, len(scores), min_score)


def is_one_row(shape: Sequence[int]) -> bool:
    """Tells whether each sample of the batch has one row of values."""
    return sum(size != 1 for size in shape[1:]) <= 1


def _holds_classes(output: np.ndarray) -> bool:
    if output.dtype.kind == "f":
        return output.ndim > 0 and output.size > 0 and is_one_row(output.shape)
    return output.size > 0 and all(size == 1 for size in output.shape[1:])


def _probabilities(scores: np.ndarray, are_logits: bool) -> np.ndarray:
    """Returns one for each class. A lone score is that of class 1, against class 0."""
    if len(scores) == 1:
        scores = np.append(0, scores) if are_logits else np.append(1 - scores, scores)
    if not are_logits:
        return scores
    powers = np.exp(scores.astype(float) - scores.max())
    return powers / powers.sum()
