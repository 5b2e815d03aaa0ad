"""The list of tasks. The rest of tfzoo knows a task only through it.

A task's module needs NumPy and Pillow, so it loads only when the task has work to do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from tfzoo.records import labels
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    import numpy as np

    from tfzoo.config.model import ModelConfig
    from tfzoo.passes.base import Pass
    from tfzoo.tasks.base import Arrays, Options, Score, Task
    from tfzoo_runtime import Model
    from tfzoo_runtime.comparison.values import OutputCheck, Outputs
    from tfzoo_runtime.ports import Input

BY_ELEMENT = "elements"  # the comparison of each value with the one in its place
PICTURE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".jpe",
    ".avif",
    ".bmp",
    ".webp",
    ".tif",
    ".tiff",
    ".gif",
    ".ppm",
    ".pgm",
    ".pbm",
    ".pnm",
)
RECORDING_SUFFIXES = (".wav", ".flac")


class Entry(NamedTuple):
    """What is known of a task without loading it."""

    name: str
    module: str  # under tfzoo.tasks; its `TASK` is the task
    takes: str  # this and the next are for `tfzoo predict --help`
    gives: str
    comparison: str = BY_ELEMENT  # the value of `model.compare` that asks for its comparison
    section: str | None = None  # the key under `model` whose presence asks for its preparation
    reads: tuple[str, ...] = PICTURE_SUFFIXES  # the files that it takes from a folder
    scoring: str | None = None  # under tfzoo.tasks.scoring; its `SCORE` measures accuracy
    labels: type | None = None  # the kind of labels that this is measured against
    agreement: str | None = None  # as `scoring`, where that is too sensitive to rounding

    @property
    def reads_pictures(self) -> bool:
        return self.reads == PICTURE_SUFFIXES

    def load(self) -> Task[Any, Any]:
        return import_module(f"tfzoo.tasks.{self.module}").TASK

    def new_score(self, model: Model) -> Score[Any, Any]:
        return import_module(f"tfzoo.tasks.scoring.{self.scoring}").SCORE(model)

    def new_agreement(self, model: Model) -> Score[Any, Any]:
        """Returns the score of how far a quantised result agrees with the float one."""
        return import_module(f"tfzoo.tasks.scoring.{self.agreement or self.scoring}").SCORE(model)


TASKS = (
    Entry(
        "arrays",
        "arrays",
        "an .npz file of any model's inputs, or an image",
        "an .npz file of its outputs",
        scoring="closeness",
    ),
    Entry(
        "classification",
        "classification",
        "an image",
        "the likeliest classes, printed",
        scoring="classes",
        labels=labels.ClassLabel,
    ),
    Entry(
        "detection",
        "detection.task",
        "an image",
        "the boxes, printed and drawn",
        comparison="detections",
        section="detector",
        scoring="boxes",
        labels=labels.Objects,
        agreement="confident",
    ),
    Entry("image", "image", "an image", "the translated image", scoring="likeness"),
    Entry(
        "kitti",
        "kitti.task",
        "any file of a KITTI frame, or IMAGE CLOUD CALIBRATION PLANE",
        "KITTI labels, printed and drawn",
        comparison="rows",
        reads=(".bin",),
        scoring="kitti",
        labels=labels.KittiObjects,
    ),
    Entry(
        "segmentation",
        "segmentation",
        "an image",
        "a coloured mask",
        scoring="pixels",
        labels=labels.PixelLabels,
    ),
    Entry(
        "speech",
        "speech.task",
        "a .wav or .flac file",
        "its transcript, printed",
        reads=RECORDING_SUFFIXES,
        scoring="words",
        labels=labels.Transcript,
    ),
)
NAMES = tuple(entry.name for entry in TASKS)
COMPARISONS = tuple(dict.fromkeys(entry.comparison for entry in TASKS))
PLAIN = TASKS[0]  # the task of a model that names none


class ConversionSteps(NamedTuple):
    """What a conversion needs of a task. A model file may take each step from another task."""

    passes: Callable[[], Sequence[Pass]]
    make_inputs: Callable[[Sequence[Input], np.random.Generator, Options], Arrays]
    compare: Callable[[Outputs, Outputs, float], list[OutputCheck]]


def find(name: str | None) -> Task[Any, Any]:
    """Returns the task of this name. Without a name, it is the one that passes arrays through."""
    return entry_of(name).load()


def keys_implied_by(name: str) -> dict[str, object]:
    """Returns the keys under `model` for which `model.task` stands."""
    entry = entry_of(name)
    section: dict[str, object] = {entry.section: {}} if entry.section else {}
    return {"processing": entry.name, "compare": entry.comparison, **section}


def for_model(model: ModelConfig) -> ConversionSteps:
    """Returns the steps of the model's task, but for those that its other keys ask of another."""
    own = entry_of(model.task)
    asked_to_prepare = [entry for entry in TASKS if entry.section and getattr(model, entry.section)]
    preparing = next(iter(asked_to_prepare), PLAIN if own.section else own)
    comparing = next(entry for entry in (own, *TASKS) if entry.comparison == model.compare)
    return ConversionSteps(
        preparing.load().passes, find(model.processing).make_inputs, comparing.load().compare
    )


def for_labels(given: labels.Labels | None, model: Model) -> Entry:
    """Returns the model's own task; or if it names none, the one that these labels call for."""
    if model.processing:
        return entry_of(model.processing)
    fitting = (entry for entry in TASKS if entry.labels is type(given))
    return next((entry for entry in fitting if entry.load().suits(model)), PLAIN)


def entry_of(name: str | None) -> Entry:
    if name is None:
        return PLAIN
    if name not in NAMES:
        raise TfzooError(
            f"There is no processing named '{name}'. "
            f"Set model.processing to one of: {', '.join(NAMES)}."
        )
    return TASKS[NAMES.index(name)]
