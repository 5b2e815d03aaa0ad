"""Runs a result and its source over real samples, and scores both."""

import heapq
import time
from pathlib import Path
from typing import Any

from tfzoo.checking.accuracy import page
from tfzoo.checking.accuracy.page import Outcome
from tfzoo.data.collection import Collection
from tfzoo.data.formats.base import Example
from tfzoo.data.reader import Reader, naming
from tfzoo.data.spread import spread
from tfzoo.data.stored_result import StoredResult
from tfzoo.display import console
from tfzoo.records.accuracy import Accuracy, Figure
from tfzoo.records.doubt import Doubt
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model

_SHOWN = 8  # samples on the page
_FEWEST_EMULATED = 2


class NothingToScore(TfzooError):
    """The data is sound, but no figure comes of it."""


def measure(
    collection: Collection,
    result: StoredResult,
    source: Model | None,
    emulated_seconds: float | None,
    page_file: Path | None,
) -> Accuracy:
    """Returns the figures, and writes the page of the samples that differ most.

    An emulated result gets as many samples as should fit into `emulated_seconds`.
    """
    trial = _Trial(collection, result, source)
    started = time.perf_counter()
    trial.add(collection[0])
    most = None
    if result.is_emulated and emulated_seconds is not None:
        most = max(_FEWEST_EMULATED, int(emulated_seconds / (time.perf_counter() - started)))
    for number in console.progress(spread(range(len(collection)), most)[1:], "accuracy"):
        trial.add(collection[number])
    accuracy = trial.accuracy()
    if page_file:
        page.write(page_file, accuracy, trial.worst, trial.reader.task)
    return accuracy


class _Trial:
    """The scores so far, and the few samples that differ most."""

    def __init__(self, collection: Collection, result: StoredResult, source: Model | None) -> None:
        self._collection, self._result, self._source = collection, result, source
        self.reader = Reader(collection, result)
        entry, labels = self.reader.entry, collection[0].labels
        self._labelled = entry.labels is type(labels)
        self._notes = list(collection.notes)
        if labels and not self._labelled:
            self._notes.append("The data's labels are not used, as they are not for this model.")
        if not entry.scoring:
            raise NothingToScore(f"The task {entry.name} has no metric of accuracy.")
        if not (self._labelled or source):
            raise TfzooError(
                "The data has no labels for this model, and the source is not at hand to compare "
                "with. Give labelled data, or convert again, which puts the source in the cache."
            )
        self._score, self._source_score = entry.new_score(result), entry.new_score(result)
        self._samples = 0
        self._doubts: list[Doubt] = []
        self.worst: list[Outcome] = []

    def add(self, example: Example) -> None:
        with naming(example):
            item, value = self._predict(self._result, example)
            expected = self._predict(self._source, example)[1] if self._source else None
            if not self._labelled:
                difference = self._score.add(value, self._score.as_truth(expected))
            elif type(example.labels) is not self.reader.entry.labels:
                raise TfzooError("It lacks the kind of labels that the first sample has. Add them.")
            else:
                truth = self._score.truth_in(example.labels, value)
                difference = self._score.add(value, truth)
                if self._source:
                    self._source_score.add(expected, truth)
                    difference = self._score.difference(value, expected)
            self._doubts = self._doubts or self.reader.task.doubts(self._result, item)
        self._samples += 1
        labels = example.labels if self._labelled else None
        outcome = Outcome(example.name, float(difference), labels, item, value, expected)
        self.worst = heapq.nlargest(_SHOWN, [*self.worst, outcome], lambda each: each.difference)

    def _predict(self, model: Model, example: Example) -> tuple[Any, Any]:
        model.reset()  # the samples do not follow on from each other
        item = self.reader.item(example, model)
        return item, self.reader.task.run(model, item)

    def accuracy(self) -> Accuracy:
        of_source = self._source_score.figures() if self._labelled and self._source else {}
        figures = [
            Figure(name, float(value), float(of_source[name]) if name in of_source else None)
            for name, value in self._score.figures().items()
        ]
        if not figures:
            holder = "The labels hold" if self._labelled else "The source finds"
            raise NothingToScore(f"{holder} nothing to score in these samples. Give others.")
        main = figures[0]
        return Accuracy(
            summary=self._summary(figures),
            metric=main.metric,
            samples=self._samples,
            result=_held(main.result),
            source=None if main.source is None else _held(main.source),
            labelled=self._labelled,
            lower_is_better=self._score.lower_is_better,
            emulated=self._result.is_emulated,
            figures=figures,
            differ_most=[each.name for each in self.worst if each.difference > 0],
            notes=[*self._notes, *self._score.notes, *self._result.watch.warnings()],
            doubts=[*self._doubts, *self._score.findings().doubts],
        )

    def _summary(self, figures: list[Figure]) -> str:
        total, text = len(self._collection), ", ".join(map(str, figures))
        count = str(total) if self._samples == total else f"{self._samples} of {total}"
        text += f" on {count} sample{'s' * (total > 1)} in {self._collection.title}"
        if self._result.is_emulated:
            text += ", with the blobs emulated"
        return text if self._labelled else f"agreement with the source: {text}"


def _held(figure: float) -> float:
    """Returns it within 0 to 1. Inserted words can take an error rate past that."""
    return min(max(figure, 0.0), 1.0)
