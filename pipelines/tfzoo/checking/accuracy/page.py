"""Shows the samples that differ most, in one HTML page with no script and nothing to fetch."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from tfzoo.display.templates import environment_for
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.labels import ClassLabel, KittiObjects, Labels, Objects, Transcript
from tfzoo.storage.files import write_text
from tfzoo.tasks.base import Rendering, Task

_LARGEST_SIDE = 480
_LONGEST_TEXT = 600


class Outcome(NamedTuple):
    """What the result and the source made of one sample."""

    name: str
    difference: float
    labels: Labels | None
    item: Any
    value: Any
    source_value: Any  # None where the source was not run


class _Panel(NamedTuple):
    title: str
    pictures: list[str]  # as data URLs
    texts: list[str]


def write(file: Path, accuracy: Accuracy, worst: Sequence[Outcome], task: Task[Any, Any]) -> None:
    environment = environment_for(Path(__file__).parent, html=True)
    page = environment.get_template("page.html.jinja").render(
        accuracy=accuracy,
        has_source=worst[0].source_value is not None,
        samples=[(outcome, _panels(outcome, task)) for outcome in worst],
    )
    write_text(file, page)


def _panels(outcome: Outcome, task: Task[Any, Any]) -> list[_Panel]:
    shown: dict[str, list[Rendering | None]] = {
        "Sample": [task.picture_of(outcome.item), _in_words(outcome.labels)]
    }
    for title, value in (("Source", outcome.source_value), ("Result", outcome.value)):
        if value is not None:
            shown[title] = list(task.render(outcome.item, value).values())
    return [_panel(title, parts, task) for title, parts in shown.items() if any(parts)]


def _panel(title: str, parts: list[Rendering | None], task: Task[Any, Any]) -> _Panel:
    for arrays in [part for part in parts if isinstance(part, dict)]:
        parts = [*parts, task.picture_of(arrays)]
        with np.printoptions(precision=4, threshold=20):
            parts += [f"{name} {values.ravel()}" for name, values in arrays.items()]
    return _Panel(
        title,
        [_data_url(part) for part in parts if isinstance(part, Image.Image)],
        [part[:_LONGEST_TEXT] for part in parts if isinstance(part, str)],
    )


def _in_words(labels: Labels | None) -> str | None:
    match labels:
        case ClassLabel(value) | Transcript(value):
            return f"Label: {value}"
        case Objects() | KittiObjects():
            counts = Counter(each.name or "unnamed" for each in labels.items)
            return "Labels: " + (", ".join(f"{n} {name}" for name, n in counts.items()) or "none")
    return None


def _data_url(picture: Image.Image) -> str:
    small, content = picture.convert("RGB"), io.BytesIO()
    small.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    small.save(content, "JPEG", quality=90, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
