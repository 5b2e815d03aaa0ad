"""What the pipeline and `tfzoo predict` ask of a task. A task prints and writes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from tfzoo.records.doubt import Doubt
from tfzoo.records.proof import Findings
from tfzoo_runtime.comparison.values import OutputCheck, Outputs, elements
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input

if TYPE_CHECKING:
    from tfzoo.passes.base import Pass
    from tfzoo_runtime import Model

Item = TypeVar("Item")  # what the user's files hold, such as a picture
Value = TypeVar("Value")  # what the model makes of it, such as a list of boxes
Truth = TypeVar("Truth")  # what a value should be, in the form that a metric needs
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
    source_takes_any_size: bool = True  # so it is not held to a size that a result has fixed
    options: tuple[str, ...] | None = None  # the processing options that it reads; None for any

    def passes(self) -> Sequence["Pass"]:
        """Returns the passes that prepare a checkpoint's graph before its outputs are chosen."""
        return ()

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        """Returns meaningful synthetic values for some of the inputs, or for all or none."""
        return {}

    def compare(self, expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
        """Returns verdicts on how a result's outputs agree with the source's."""
        return elements(expected, actual, tolerance)

    def suits(self, model: "Model") -> bool:
        """Tells whether labels of this task's kind may choose it, for a model that names none."""
        return True

    def group(self, files: Sequence[Path]) -> list[list[Path]]:
        """Returns the files of each item that the user has named."""
        return [[file] for file in files]

    @abstractmethod
    def read(self, model: "Model", files: Sequence[Path]) -> Item:
        """Returns the item that one group of files holds."""

    def adopt(self, model: "Model", content: Image.Image | Arrays) -> Item:
        """Returns the item in a sample that has no file of its own."""
        raise TfzooError("This model's task reads only files. Give data of its own kind.")

    @abstractmethod
    def run(self, model: "Model", item: Item) -> Value:
        """Feeds the item to the model, and returns the decoded outputs."""

    def doubts(self, model: "Model", item: Item) -> list[Doubt]:
        """Returns the guesses that `run` makes in preparing this item."""
        return []

    def presumptions(self, model: "Model", item: Item) -> list[Doubt]:
        """Returns the questions whose first answer stands, unless labelled data refutes it."""
        return []

    def preparation(self, model: "Model") -> str | None:
        """Returns a sentence on how a file becomes the model's inputs, for a model's card."""
        return None

    def picture_of(self, item: Item) -> Image.Image | None:
        """Returns the item as a picture, if it can be shown as one."""
        return None

    def to_json(self, value: Value) -> object:
        """Returns the value as `tfzoo predict --json` prints it. Arrays become lists later."""
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value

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


class Score(ABC, Generic[Value, Truth]):
    """One model's accuracy, gathered a sample at a time, in memory that does not grow."""

    lower_is_better = False

    def __init__(self, model: "Model") -> None:
        self.model = model
        self.notes: list[str] = []
        self.doubts: list[Doubt] = []

    def findings(self) -> Findings:
        """Returns what the samples so far prove of how to read their labels, and what is open."""
        return Findings([], self.doubts)

    def truth_in(self, labels: Any, value: Value) -> Truth:
        """Returns what a sample's labels ask of its value. An unknown class is an error."""
        raise TfzooError("This model's task is scored only against its source.")

    @abstractmethod
    def as_truth(self, value: Value) -> Truth:
        """Returns the source's value as the yardstick, for data without labels."""

    @abstractmethod
    def add(self, value: Value, truth: Truth) -> float:
        """Counts one sample, and returns how far it is off; 0 is right."""

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """Returns the metrics by name, the main one first; none if there was nothing to score."""

    def difference(self, value: Value, source: Value) -> float:
        """Returns how far a value is from the source's, without counting it."""
        return type(self)(self.model).add(value, self.as_truth(source))
