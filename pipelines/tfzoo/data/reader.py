"""Reads real samples as a model's task takes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfzoo.data.collection import Collection
from tfzoo.data.formats.base import Example
from tfzoo.records.labels import Labels
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model


class Reader:
    """It settles the task by the first sample, where the model names none."""

    def __init__(
        self, collection: Collection, model: Model, presumed: Labels | None = None
    ) -> None:
        """`presumed` stands in for the labels of data that has none."""
        first = collection[0]
        self.entry = tasks.for_labels(first.labels or presumed, model)
        if isinstance(first.content, dict) and self.entry.reads != tasks.PICTURE_SUFFIXES:
            self.entry = tasks.PLAIN  # only a task of pictures decodes a call with bare arrays
        self.task = self.entry.load()

    def item(self, example: Example, model: Model) -> Any:
        content = example.content
        if isinstance(content, Path):
            return self.task.read(model, self.task.group([content])[0])
        return self.task.adopt(model, content)


@contextmanager
def naming(example: Example) -> Iterator[None]:
    """Puts the sample's name before any error."""
    try:
        yield
    except TfzooError as error:
        content = example.content
        name = content.absolute() if isinstance(content, Path) else example.name
        raise TfzooError(f"In the data, {name}: {error}") from error
