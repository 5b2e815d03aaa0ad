"""The list of tasks. The rest of tfzoo knows a task only through it.

A task's module needs NumPy and Pillow, so it loads only when the task has work to do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from tfzoo.errors import TfzooError

if TYPE_CHECKING:
    import numpy as np

    from tfzoo.config.model import ModelConfig
    from tfzoo.passes.base import Pass
    from tfzoo.ports import Input
    from tfzoo.tasks.base import Arrays, Options, Task
    from tfzoo.tasks.compare import OutputCheck, Outputs

BY_ELEMENT = "elements"  # the comparison of each value with the one in its place


class Entry(NamedTuple):
    """What is known of a task without loading it."""

    name: str
    module: str  # under tfzoo.tasks; its `TASK` is the task
    takes: str  # this and the next are for `tfzoo predict --help`
    gives: str
    comparison: str = BY_ELEMENT  # the value of `model.compare` that asks for its comparison
    section: str | None = None  # the key under `model` whose presence asks for its preparation

    def load(self) -> Task[Any, Any]:
        return import_module(f"tfzoo.tasks.{self.module}").TASK


TASKS = (
    Entry("arrays", "arrays", "an .npz file of any model's inputs", "an .npz file of its outputs"),
    Entry(
        "detection",
        "detection.task",
        "an image",
        "the boxes, printed and drawn",
        comparison="detections",
        section="detector",
    ),
    Entry("image", "image", "an image", "the translated image"),
    Entry(
        "kitti",
        "kitti.task",
        "any file of a KITTI frame, or IMAGE CLOUD CALIBRATION PLANE",
        "KITTI labels, printed and drawn",
        comparison="rows",
    ),
    Entry("speech", "speech.task", "a .wav file", "its transcript, printed"),
)
NAMES = tuple(entry.name for entry in TASKS)
COMPARISONS = tuple(dict.fromkeys(entry.comparison for entry in TASKS))
_PLAIN = TASKS[0]  # the task of a model that names none


class ConversionSteps(NamedTuple):
    """What a conversion needs of a task. A model file may take each step from another task."""

    passes: Callable[[], Sequence[Pass]]
    make_inputs: Callable[[Sequence[Input], np.random.Generator, Options], Arrays]
    compare: Callable[[Outputs, Outputs, float], list[OutputCheck]]


def find(name: str | None) -> Task[Any, Any]:
    """Returns the task of this name. Without a name, it is the one that passes arrays through."""
    return _entry(name).load()


def keys_implied_by(name: str) -> dict[str, object]:
    """Returns the keys under `model` for which `model.task` stands."""
    entry = _entry(name)
    section: dict[str, object] = {entry.section: {}} if entry.section else {}
    return {"processing": entry.name, "compare": entry.comparison, **section}


def for_model(model: ModelConfig) -> ConversionSteps:
    """Returns the steps of the model's task, but for those that its other keys ask of another."""
    own = _entry(model.task)
    asked_to_prepare = [entry for entry in TASKS if entry.section and getattr(model, entry.section)]
    preparing = next(iter(asked_to_prepare), _PLAIN if own.section else own)
    comparing = next(entry for entry in (own, *TASKS) if entry.comparison == model.compare)
    return ConversionSteps(
        preparing.load().passes, find(model.processing).make_inputs, comparing.load().compare
    )


def _entry(name: str | None) -> Entry:
    if name is None:
        return _PLAIN
    if name not in NAMES:
        raise TfzooError(
            f"There is no processing named '{name}'. "
            f"Set model.processing to one of: {', '.join(NAMES)}."
        )
    return TASKS[NAMES.index(name)]
