"""The task of an Object Detection API model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tfzoo.ports import Input
from tfzoo.tasks.base import Arrays, Options, Prediction, Rendering, Task
from tfzoo.tasks.compare import OutputCheck, Outputs
from tfzoo.tasks.detection import comparison
from tfzoo.tasks.detection.objects import Detection, detect, draw
from tfzoo.tasks.detection.scenes import make_pictures
from tfzoo.tasks.files import read_image

if TYPE_CHECKING:
    from tfzoo.passes.base import Pass
    from tfzoo.runtime import Model

_MIN_SCORE = 0.3


@dataclass(frozen=True)
class Detections:
    """One picture's detections, best first, and the score that makes one worth showing."""

    all: list[Detection]
    min_score: float

    @property
    def confident(self) -> list[Detection]:
        return [detection for detection in self.all if detection.score >= self.min_score]


class DetectionTask(Task[Image.Image, Detections]):
    suffixes = (".png",)

    def passes(self) -> Sequence["Pass"]:
        from tfzoo.tasks.detection.preparation import prepare  # predicting needs no graph tools

        return [prepare]

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        return make_pictures(inputs, rng)

    def compare(self, expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
        return comparison.compare(expected, actual, tolerance)

    def read(self, model: "Model", files: Sequence[Path]) -> Image.Image:
        return read_image(files[0])

    def run(self, model: "Model", item: Image.Image) -> Detections:
        min_score = model.processing_options.get("min_score", _MIN_SCORE)
        return Detections(detect(model, item), min_score)

    def render(self, item: Image.Image, value: Detections) -> Mapping[str, Rendering]:
        return {".png": draw(item, value.confident)}

    def describe(
        self, prediction: Prediction[Detections], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        found = prediction.value
        lines = [
            f"{prediction.files[0]}: {len(found.confident)} with a score of {found.min_score:g} "
            f"or more, drawn in {saved['.png']}"
        ]
        for each in found.confident:
            left, top, right, bottom = each.box
            lines.append(f"  {each.score:.3f}  {each.label}  x {left}-{right}  y {top}-{bottom}")
        if found.all and not found.confident:
            lines.append(f"  The best is {found.all[0].label}, at {found.all[0].score:.3f}.")
        return lines


TASK = DetectionTask()
