"""A result that is about to ship, and what its outputs mean."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.data.dataset import Sample
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.detection_outputs import output_roles
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Description, Model
from tfzoo_runtime.pictures.chosen_output import chosen_output
from tfzoo_runtime.pictures.class_names import class_names, name_of
from tfzoo_runtime.pictures.classes import classes_in, is_one_row
from tfzoo_runtime.pictures.feeding import picture_port, takes_a_picture
from tfzoo_runtime.pictures.layout import Layout

Kind = Literal["classes", "mask", "objects"]
KINDS: dict[str | None, Kind] = {
    "classification": "classes",
    "segmentation": "mask",
    "detection": "objects",
}


@dataclass(frozen=True)
class Head:
    """What a picture model predicts."""

    kind: Kind
    outputs: list[str]  # the scores; or the boxes, classes, scores and count
    labels: list[str]  # by the number that the file gives
    first_class: int = 0  # the source's number for the file's class 0
    are_logits: bool = False
    class_axis: int = -1


@dataclass(frozen=True)
class Result:
    """The files, opened and run on one sample."""

    frozen: FrozenModel
    model: Description
    inputs: Sample
    outputs: Sample

    @classmethod
    def open(cls, frozen: FrozenModel, config: Config, folder: Path) -> Result:
        model = Description(folder)
        inputs = open_dataset(frozen, config).sample(0, model.inputs)
        return cls(frozen, model, inputs, Model(folder)(inputs))

    @property
    def file(self) -> Path:
        return self.model.folder / str(self.model.runtime["file"])

    def head(self) -> Head | None:
        """Without a task, a picture's only row of scores counts as a classifier's."""
        model = self.model
        kind = KINDS.get(model.processing) if takes_a_picture(model) else None
        if kind == "objects":
            return self._objects()
        is_row = [_is_row(each) and each.size > 1 for each in self.outputs.values()] == [True]
        if kind is None and not (is_row and not model.processing and takes_a_picture(model)):
            return None
        if kind == "classes":
            classes_in(model, self.outputs)  # refuses a list of names of another length
        with suppress(TfzooError):  # the model gives only the best class's number
            return self._mask() if kind == "mask" else self._classes()
        return None

    def _objects(self) -> Head | None:
        if (roles := output_roles(self.outputs)) is None:
            return None
        op, names = self.model.runtime.get("detection_op"), class_names(self.model, first=1)
        first = int(op["first_class"]) if op else 0
        labels = [name_of(number, names) for number in range(first, max(names, default=-1) + 1)]
        outputs = [roles.boxes, roles.classes, roles.scores, roles.count]
        return Head("objects", outputs, labels, first)

    def _classes(self) -> Head:
        scores, are_logits = chosen_output(self.model, self.outputs, _is_row, "scores")
        count, offset = scores[0].size, self.model.processing_options.get("label_offset", 0)
        labels = ["background"] * offset + self._labels(count - offset)
        return Head("classes", [self._name_of(scores)], labels, are_logits=are_logits)

    def _mask(self) -> Head:
        scores, are_logits = chosen_output(self.model, self.outputs, _is_map, "scores")
        layout = Layout.of(picture_port(self.model).shape)
        axis = 1 if layout and layout.channels_first else -1
        labels = self._labels(scores.shape[axis])
        return Head("mask", [self._name_of(scores)], labels, 0, are_logits, axis)

    def _labels(self, count: int) -> list[str]:
        """A lone score is that of class 1, against class 0."""
        names = class_names(self.model)
        return [name_of(number, names) for number in (range(count) if count > 1 else [1])]

    def _name_of(self, output: np.ndarray) -> str:
        return next(name for name, value in self.outputs.items() if value is output)


def _is_row(output: np.ndarray) -> bool:
    return output.dtype.kind == "f" and output.ndim > 1 and is_one_row(output.shape)


def _is_map(output: np.ndarray) -> bool:
    return output.dtype.kind == "f" and output.ndim == 4
