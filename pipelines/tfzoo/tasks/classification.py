"""The task of a model that gives a picture one class."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tfzoo.tasks.base import Arrays, Prediction, Rendering
from tfzoo.tasks.pictures.task import Picture, PictureTask
from tfzoo_runtime.pictures.classes import Classes, classes_in, is_one_row

if TYPE_CHECKING:
    from tfzoo_runtime import Model


class ClassificationTask(PictureTask[Classes]):
    saves_unasked = False
    options = (*PictureTask.options, "classes", "label_offset", "min_score", "output")

    def suits(self, model: "Model") -> bool:
        return any(port.shape is None or is_one_row(port.shape) for port in model.outputs)

    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Classes:
        return classes_in(model, outputs)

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
