"""What the pipeline and `tfzoo predict` ask of a task. A task prints and writes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from tfzoo.ports import Input
from tfzoo.tasks.compare import OutputCheck, Outputs, elements

if TYPE_CHECKING:
    from tfzoo.passes.base import Pass
    from tfzoo.runtime import Model

Item = TypeVar("Item")  # what the user's files hold, such as a picture
Value = TypeVar("Value")  # what the model makes of it, such as a list of boxes
Arrays: TypeAlias = dict[str, np.ndarray]
Options: TypeAlias = Mapping[str, Any]  # `model.processing_options`
Rendering: TypeAlias = Image.Image | str | Arrays  # the content of a picture, text or .npz file


@dataclass(frozen=True)
class Prediction(Generic[Value]):
    """What a model made of one item."""

    files: Sequence[Path]  # from which the item was read
    value: Value
    renderings: Mapping[str, Rendering]  # by the suffix of the file that would hold each


class Task(ABC, Generic[Item, Value]):
    """Everything about a model that depends on what it is for. Only `read` and `run` are needed."""

    suffixes: tuple[str, ...] = (".txt",)  # of the renderings; `--out` names the first
    saves_unasked: bool = True  # False where the renderings are saved only with `--out`

    def passes(self) -> Sequence["Pass"]:
        """Returns the passes that prepare a checkpoint's graph before its outputs are chosen."""
        return ()

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        """Returns meaningful made-up values for some of the inputs, or for all or none."""
        return {}

    def compare(self, expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
        """Returns verdicts on how a result's outputs agree with the source's."""
        return elements(expected, actual, tolerance)

    def group(self, files: Sequence[Path]) -> list[list[Path]]:
        """Returns the files of each item that the user has named."""
        return [[file] for file in files]

    @abstractmethod
    def read(self, model: "Model", files: Sequence[Path]) -> Item:
        """Returns the item that one group of files holds."""

    @abstractmethod
    def run(self, model: "Model", item: Item) -> Value:
        """Feeds the item to the model, and returns the decoded outputs."""

    def render(self, item: Item, value: Value) -> Mapping[str, Rendering]:
        """Returns the content of a file for each of `suffixes`."""
        return {".txt": f"{value}\n"}

    def describe(
        self, prediction: Prediction[Value], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        """Returns the lines that tell a person of a prediction, and where it was saved."""
        return [f"Wrote {path}" for path in saved.values()]

    def predict(self, model: "Model", files: Sequence[Path]) -> Prediction[Value]:
        """Returns the prediction for one group of files."""
        item = self.read(model, files)
        value = self.run(model, item)
        return Prediction(files, value, self.render(item, value))
