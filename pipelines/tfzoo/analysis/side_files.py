"""Takes what the files beside a checkpoint say of its pictures and its classes."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tfzoo.config import processing
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import preprocessor
from tfzoo.sources.checkpoint.locate import LABELS, MODEL_CONFIG, PREPROCESSOR, Source
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.pictures.layout import Layout

Content = TypeVar("Content")


def with_side_files(frozen: FrozenModel, source: Source) -> FrozenModel:
    """Returns the model with the class names and the preparation that fit it, and notes on both."""
    if frozen.detector:  # its graph prepares the picture, and a label map names its classes
        return frozen
    notes = list(frozen.notes)

    def read(name: str, reader: Callable[[Path], Content]) -> Content | None:
        file = next((each for each in source.side_files if each.name.lower() == name), None)
        try:
            return reader(file) if file else None
        except (ValueError, TfzooError) as error:
            notes.append(
                f"{name} is not used, as it cannot be read: {' '.join(str(error).split())}"
            )
            return None

    options = _fitting_options(frozen, read(PREPROCESSOR, _options) or {}, notes)
    names = {
        MODEL_CONFIG: read(MODEL_CONFIG, _id2label),
        LABELS: read(LABELS, processing.read_names),
    }
    metadata = replace(
        frozen.metadata,
        source_options=frozen.metadata.source_options | options,
        labels=frozen.metadata.labels or _fitting_labels(frozen, names, notes),
    )
    return replace(frozen, metadata=metadata, notes=notes)


def _options(file: Path) -> dict[str, Any]:
    return processing.settled(preprocessor.read_options(file))


def _id2label(file: Path) -> list[str] | None:
    """Returns the names, unless they are the placeholders of a model that was given none."""
    config = json.loads(file.read_bytes())
    given = config.get("id2label") if isinstance(config, dict) else None
    if not isinstance(given, dict):
        return None
    numbers = list(map(str, range(len(given))))
    if given.keys() != set(numbers):
        raise ValueError("its id2label does not count from 0.")
    names = [str(given[number]) for number in numbers]
    return None if names == [f"LABEL_{number}" for number in numbers] else names


def _fitting_options(
    frozen: FrozenModel, options: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    if not any(Layout.of(port.shape) for port in frozen.inputs):
        return {}
    unfit: list[str] = []
    if frozen.metadata.pixel_inputs:  # the graph has the scaling built in
        unfit += ["mean", "scale"]
    if any(len(port.shape or ()) == 4 for port in frozen.outputs):  # a mask covers all the picture
        unfit += ["crop", "fit"]
    if options := {name: value for name, value in options.items() if name not in unfit}:
        shown = ", ".join(f"{name} {value}" for name, value in options.items())
        notes.append(f"Read from {PREPROCESSOR}: {shown}.")
    return options


def _fitting_labels(
    frozen: FrozenModel, by_file: dict[str, list[str] | None], notes: list[str]
) -> dict[str, str]:
    fitting = {}
    for file, names in by_file.items():
        if names and any(_could_score(port.shape, len(names)) for port in frozen.outputs):
            fitting[file] = names
        elif names:
            notes.append(f"{file} is not used: it names {len(names)} classes, as no output has.")
    if not fitting:
        return {}
    names, *others = fitting.values()
    if any(other != names for other in others):
        notes.append(f"{listing(fitting)} name the classes differently, so neither is used.")
        return {}
    notes.append(f"Read the names of {len(names)} classes from {listing(fitting)}.")
    return {str(number): name for number, name in enumerate(names)}


def _could_score(shape: list[int] | None, classes: int) -> bool:
    """Returns whether an output has a score for each class. One score tells two classes apart."""
    if not shape:
        return False
    sizes = [shape[-1], shape[1]] if len(shape) == 4 else shape[-1:]
    return classes in sizes or (classes == 2 and set(shape[1:]) <= {1})
