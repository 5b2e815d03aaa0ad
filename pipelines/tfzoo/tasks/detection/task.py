"""The task of an Object Detection API model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tfzoo.tasks.base import Arrays, Options, Prediction, Rendering
from tfzoo.tasks.detection.scenes import make_pictures
from tfzoo.tasks.pictures.task import Picture, PictureTask
from tfzoo_runtime.comparison import detections as comparison
from tfzoo_runtime.comparison.values import OutputCheck, Outputs
from tfzoo_runtime.detection_outputs import missing_roles
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.pictures.class_names import class_names
from tfzoo_runtime.pictures.objects import MIN_SCORE, Detections, detections_in, draw
from tfzoo_runtime.ports import Input

if TYPE_CHECKING:
    from tfzoo.passes.base import Pass
    from tfzoo_runtime import Model


class DetectionTask(PictureTask[Detections]):
    suffixes = (".png",)
    options = ("classes", "min_score", "mean", "scale", "range", "channels")
    source_takes_any_size = True
    usual_range = (0, 255)

    def passes(self) -> Sequence["Pass"]:
        from tfzoo.detector.preparation import prepare  # predicting needs no graph tools

        return [prepare]

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        return make_pictures(inputs, rng)

    def compare(self, expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
        return comparison.compare(expected, actual, tolerance)

    def suits(self, model: "Model") -> bool:
        return not missing_roles(port.tensor for port in model.outputs)

    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Detections:
        size = self._shown(item).size
        found = detections_in(outputs, size, class_names(model, first=1))
        return Detections(found, model.processing_options.get("min_score", MIN_SCORE), size)

    def render(self, item: Picture, value: Detections) -> Mapping[str, Rendering]:
        return {".png": draw(self._shown(item), value.confident)}

    def to_json(self, value: Detections) -> object:
        return [
            {"class": each.number, "label": each.label, "score": each.score, "box": each.box}
            for each in value.confident
        ]

    def describe(
        self, prediction: Prediction[Detections], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        found = prediction.value
        lines = [
            f"{prediction.files[0]}: {len(found.confident)} with a score of {found.min_score:g} "
            f"or more, drawn in {saved['.png']}"
        ]
        lines += [f"  {each}" for each in found.confident]
        if found.all and not found.confident:
            lines.append(f"  The best is {found.all[0].label}, at {found.all[0].score:.3f}.")
        return lines

    def _shown(self, item: Picture) -> Image.Image:
        if (picture := self.picture_of(item)) is None:
            raise TfzooError("A detector's input must be a picture. Give images.")
        return picture


TASK = DetectionTask()
