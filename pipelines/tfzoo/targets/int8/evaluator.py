"""Measures what an INT8 result loses against the float32 one, on real samples."""

import copy
import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfzoo.data.collection import Collection
from tfzoo.data.dataset import Sample
from tfzoo.data.formats.base import Example
from tfzoo.data.reader import Reader, naming
from tfzoo.data.real import RealSamples
from tfzoo.display import console
from tfzoo.tasks.base import Score
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model

LABELLED_LIMIT = 0.01
AGREEMENT_LIMIT = 0.03
# Labels show no loss where the float32 result gets them wrong too, so agreement still has a floor.
AGREEMENT_ALLOWANCE = 0.1
# Such a model turns the least change into whole steps, so no two versions of it agree as closely.
QUANTISATION_AWARE_AGREEMENT_LIMIT = 0.06
_PROBES = 6


@dataclass(frozen=True)
class Check:
    """One figure of both results, and how far apart they may be."""

    metric: str
    labelled: bool  # if not, the float32 result's own answers are the labels
    held_out: bool  # if not, the samples are those that calibrated
    samples: int
    float32: float
    int8: float
    loss: float
    limit: float

    @property
    def passed(self) -> bool:
        return round(self.loss - self.limit, 9) <= 0

    def __str__(self) -> str:
        samples = f"{self.samples} sample{'s' * (self.samples > 1)}"
        where = f"on {samples} that {'did not calibrate' if self.held_out else 'calibrated'}"
        if self.labelled:
            return f"{self.metric} {self.int8:.4g} (float32 {self.float32:.4g}) {where}"
        return f"{self.metric} {self.int8:.4g} against float32 {where}"


class _Criterion(NamedTuple):
    """The two scores and the limit from which a `Check` is made."""

    float32: Score[Any, Any]
    int8: Score[Any, Any]
    labelled: bool
    limit: float


class Evaluator:
    """Compares each INT8 result with `original`. It holds one sample at a time."""

    def __init__(
        self,
        original: Model,
        collection: Collection,
        feeds: RealSamples,
        calibrating: Sequence[int],
        held_out: Sequence[int],
        max_drop: float | None,
        is_quantisation_aware: bool,
    ) -> None:
        self._original, self._collection, self._feeds = original, collection, feeds
        self._calibrating, self._held_out, self._max_drop = calibrating, held_out, max_drop
        self._agreement_limit = (
            QUANTISATION_AWARE_AGREEMENT_LIMIT if is_quantisation_aware else AGREEMENT_LIMIT
        )
        self._reader = Reader(collection, original)
        self._entry = self._reader.entry
        self._has_labels = self._entry.labels is type(collection[0].labels)
        self._probes: Sequence[int] = calibrating
        if not self._entry.scoring:
            raise TfzooError(
                f"The task {self._entry.name} has no metric by which to evaluate INT8. "
                "Leave model.task out, and give the samples as an .npz file."
            )

    def checks(self, result: Model) -> list[Check]:
        """Returns the checks that the samples allow, the main one first.

        Passing on the calibration samples proves little, but failing on them is a failure.
        """
        return [
            *self._checked(result, self._held_out, held_out=True),
            *self._checked(result, self._calibrating, held_out=False),
        ]

    def least_max_drop(self, result: Model) -> float:
        """Returns the `benchmark.max_drop` with which this result would pass.

        Its checks do not tell, since that setting may change the metric as well as the limit.
        """
        strictest = copy.copy(self)
        strictest._max_drop = 0
        return max((check.loss - check.limit for check in strictest.checks(result)), default=0)

    def focus_on_worst(self, result: Model) -> None:
        """Narrows `distance` to the calibration samples on which this result is furthest off."""
        self._probes = heapq.nlargest(
            _PROBES, self._calibrating, lambda number: self._distance_on(result, number)
        )

    def distance(self, result: Model) -> float:
        """Returns a squared error that, unlike accuracy, shows the least change."""
        return sum(self._distance_on(result, number) for number in self._probes)

    def _distance_on(self, result: Model, number: int) -> float:
        if self._entry.agreement:
            expected, value = self._values(result, self._collection[number])
            return self._entry.new_agreement(result).difference(value, expected) ** 2
        sample = self._feeds.sample(number, result.inputs)
        wanted, got = (_fresh_call(model, sample) for model in (self._original, result))
        return sum(_squared_error(got[name], wanted[name]) for name in wanted)

    def _checked(self, result: Model, numbers: Sequence[int], held_out: bool) -> list[Check]:
        criteria = self._criteria(held_out)
        for number in console.progress(numbers, "evaluating INT8"):
            example = self._collection[number]
            expected, value = self._values(result, example)
            with naming(example):
                for each in criteria:
                    truth = self._truth(each, example, expected)
                    each.float32.add(expected, truth)
                    each.int8.add(value, truth)
        checks = (_check_of(each, len(numbers), held_out) for each in criteria)
        return [check for check in checks if check]

    def _criteria(self, held_out: bool) -> list[_Criterion]:
        def criterion(new_score: Any, labelled: bool, limit: float) -> _Criterion:
            return _Criterion(new_score(self._original), new_score(self._original), labelled, limit)

        entry, given = self._entry, self._max_drop
        if not self._has_labels and given is None:
            return [criterion(entry.new_agreement, False, self._agreement_limit)]
        limit = LABELLED_LIMIT if given is None else given
        floor = criterion(entry.new_agreement, False, limit + AGREEMENT_ALLOWANCE)
        if not held_out:
            return [floor]
        main = criterion(entry.new_score, self._has_labels, limit)
        return [main, floor] if self._has_labels or entry.agreement else [main]

    def _truth(self, criterion: _Criterion, example: Example, expected: Any) -> Any:
        if not criterion.labelled:
            criterion.int8.as_truth(expected)  # a score may note that it has no labels
            return criterion.float32.as_truth(expected)
        if type(example.labels) is not self._entry.labels:
            raise TfzooError("It lacks the kind of labels that the first sample has. Add them.")
        return criterion.float32.truth_in(example.labels, expected)

    def _values(self, result: Model, example: Example) -> tuple[Any, Any]:
        """Returns what the float32 result and this one make of a sample."""
        with naming(example):
            item = self._reader.item(example, result)
            self._original.reset()  # the samples do not follow on from each other
            result.reset()
            return self._reader.task.run(self._original, item), self._reader.task.run(result, item)


def _check_of(criterion: _Criterion, samples: int, held_out: bool) -> Check | None:
    """Returns None where the samples hold nothing to score."""
    float32, int8 = criterion.float32.figures(), criterion.int8.figures()
    if not int8:
        return None
    metric, figure = next(iter(int8.items()))
    is_error_rate = criterion.int8.lower_is_better
    before = float(float32.get(metric, 0 if is_error_rate else 1))
    loss = float(figure - before if is_error_rate else before - figure)
    return Check(
        metric, criterion.labelled, held_out, samples, before, float(figure), loss, criterion.limit
    )


def _fresh_call(model: Model, sample: Sample) -> Sample:
    model.reset()
    return model(sample)


def _squared_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Returns it as a share of the expected values' squares, and at most 1."""
    if actual.shape != expected.shape:
        return 1.0
    if expected.dtype.kind != "f":
        return float(np.mean(actual != expected)) if expected.size else 0.0
    finite = np.isfinite(expected)
    error = np.square(actual[finite] - expected[finite], dtype=float).sum()
    size = np.square(expected[finite], dtype=float).sum()
    return float(np.fmin(error / size, 1)) if size else float(error != 0)
