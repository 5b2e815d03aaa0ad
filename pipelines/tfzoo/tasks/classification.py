"""The task of a model that gives a picture one class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.tasks.base import Arrays, Prediction, Rendering
from tfzoo.tasks.chosen_output import are_logits, chosen_output
from tfzoo.tasks.class_names import class_names, name_of
from tfzoo.tasks.pictures.task import Picture, PictureTask

if TYPE_CHECKING:
    from tfzoo_runtime import Model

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


class ClassificationTask(PictureTask[Classes]):
    saves_unasked = False
    options = (*PictureTask.options, "classes", "label_offset", "min_score", "output")

    def suits(self, model: "Model") -> bool:
        return any(port.shape is None or _is_one_row(port.shape) for port in model.outputs)

    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Classes:
        options, names = model.processing_options, class_names(model)
        offset, min_score = options.get("label_offset", 0), options.get("min_score", 0)
        output = chosen_output(model, outputs, _holds_classes, "scores of classes")
        if output.dtype.kind != "f":
            number = int(output.flat[0]) - offset
            return Classes([RankedClass(number, name_of(number, names), 1.0)], None, min_score)
        scores = _probabilities((output[0] if output.ndim > 1 else output).ravel())[offset:]
        if options.get("classes") and len(names) != len(scores):
            raise TfzooError(
                f"The model has {len(scores)} classes, but `classes` names {len(names)}. Name each "
                "in training order, or pass over a background class with the option label_offset=1."
            )
        ranked = np.argsort(-scores, kind="stable")[:TOP].tolist()
        best = [RankedClass(each, name_of(each, names), float(scores[each])) for each in ranked]
        return Classes(best, len(scores), min_score)

    def render(self, item: Picture, value: Classes) -> Mapping[str, Rendering]:
        return {".txt": "".join(f"{each.score:.3f}  {each.label}\n" for each in value.confident)}

    def describe(
        self, prediction: Prediction[Classes], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        found = prediction.value
        shown = found.confident[:1] if one_of_many else found.confident
        text = ", ".join(f"{each.label} {each.score:.3f}" for each in shown)
        return [f"{prediction.files[0]}: {text or f'no score reaches {found.min_score:g}'}"]

    def to_json(self, value: Classes) -> object:
        return [{"class": c.number, "label": c.label, "score": c.score} for c in value.confident]


TASK = ClassificationTask()


def _is_one_row(shape: Sequence[int]) -> bool:
    """Tells whether each sample of the batch has one row of values."""
    return sum(size != 1 for size in shape[1:]) <= 1


def _holds_classes(output: np.ndarray) -> bool:
    if output.dtype.kind == "f":
        return output.ndim > 0 and output.size > 0 and _is_one_row(output.shape)
    return output.size > 0 and all(size == 1 for size in output.shape[1:])


def _probabilities(scores: np.ndarray) -> np.ndarray:
    """Returns one for each class. A lone score is that of class 1, against class 0."""
    if len(scores) == 1:
        scores = np.append(0, scores) if are_logits(scores) else np.append(1 - scores, scores)
    if not are_logits(scores):
        return scores
    powers = np.exp(scores.astype(float) - scores.max())
    return powers / powers.sum()
