"""Measures what an INT8 result loses against the float32 one, on real samples."""

import copy
import heapq
import pickle
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tfzoo.data.collection import Collection
from tfzoo.data.dataset import Sample
from tfzoo.data.formats.base import Example
from tfzoo.data.reader import Reader, naming
from tfzoo.data.real import RealSamples
from tfzoo.display import console
from tfzoo.records.labels import ClassLabel
from tfzoo.targets.int8.check import Check, Comparison, Limit
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model
from tfzoo_runtime.pictures.class_names import class_names

LABELLED_LIMIT = 0.01
AGREEMENT_LIMIT = 0.03
# Labels show no loss where the float32 result gets them wrong too, so agreement still has a floor.
AGREEMENT_ALLOWANCE = 0.1
# Such a model turns the least change into whole steps, so no two versions of it agree as closely.
QUANTISATION_AWARE_AGREEMENT_LIMIT = 0.06
_PROBES = 6
_ENOUGH_HELD_OUT = 100  # the calibration samples would add little to so many
_REMEMBERED_BYTES = 2**28  # of the float32 result's values


class Evaluator:
    """Compares each INT8 result with `original`."""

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
        self._calibrating, self._held_out = calibrating, held_out
        self._agreement_limit = (
            QUANTISATION_AWARE_AGREEMENT_LIMIT if is_quantisation_aware else AGREEMENT_LIMIT
        )
        self._set_limit(max_drop)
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
        checks = self._checked(result, self._held_out, held_out=True)
        if len(self._held_out) < _ENOUGH_HELD_OUT:
            checks += self._checked(result, self._calibrating, held_out=False)
        return checks

    def least_max_drop(self, result: Model) -> float:
        """Returns the `benchmark.max_drop` with which this result would pass.

        Its checks do not tell, since that setting may change the metric as well as the limit.
        """
        strictest = copy.copy(self)
        strictest._set_limit(0)
        return max((check.loss - check.limit for check in strictest.checks(result)), default=0)

    def focus_on_worst(self, result: Model) -> None:
        """Narrows `distance` to the calibration samples on which this result is furthest off."""
        self._probes = heapq.nlargest(
            _PROBES, self._calibrating, lambda number: self._distance_on(result, number)
        )

    def distance(self, result: Model) -> float:
        """Returns a squared error that, unlike accuracy, shows the least change."""
        return sum(self._distance_on(result, number) for number in self._probes)

    def _set_limit(self, max_drop: float | None) -> None:
        """A model that names its classes is a classifier, unless the user limits another metric."""
        self._max_drop = max_drop
        is_classifier = max_drop is None and len(class_names(self._original)) > 1
        presumed = ClassLabel(0) if is_classifier and len(self._original.outputs) == 1 else None
        self._reader = Reader(self._collection, self._original, presumed)
        self._entry = self._reader.entry
        self._has_labels = self._entry.labels is type(self._collection[0].labels)
        self._remembered: dict[int, bytes] = {}

    def _distance_on(self, result: Model, number: int) -> float:
        if self._entry.agreement:
            _, expected, value = self._values(result, number)
            return self._entry.new_agreement(result).difference(value, expected) ** 2
        sample = self._feeds.sample(number, result.inputs)
        wanted, got = (_fresh_call(model, sample) for model in (self._original, result))
        return sum(_squared_error(got[name], wanted[name]) for name in wanted)

    def _checked(self, result: Model, numbers: Sequence[int], held_out: bool) -> list[Check]:
        comparisons = self._comparisons(held_out)
        for number in console.progress(numbers, "evaluating INT8"):
            example, expected, value = self._values(result, number)
            with naming(example):
                for each in comparisons:
                    if each.labelled and type(example.labels) is not self._entry.labels:
                        raise TfzooError(
                            "It lacks the kind of labels that the first sample has. Add them."
                        )
                    each.add(expected, value, example.labels)
        return [check for each in comparisons if (check := each.check(held_out))]

    def _comparisons(self, held_out: bool) -> list[Comparison]:
        entry, given = self._entry, self._max_drop

        def comparison(new_score: Any, labelled: bool, limit: float) -> Comparison:
            allowed = Limit(limit, allows_for_chance=given is None)
            return Comparison(partial(new_score, self._original), labelled, allowed)

        if not self._has_labels and given is None:
            return [comparison(entry.new_agreement, False, self._agreement_limit)]
        limit = LABELLED_LIMIT if given is None else given
        floor = comparison(entry.new_agreement, False, limit + AGREEMENT_ALLOWANCE)
        if not held_out:
            return [floor]
        main = comparison(entry.new_score, self._has_labels, limit)
        return [main, floor] if self._has_labels or entry.agreement else [main]

    def _values(self, result: Model, number: int) -> tuple[Example, Any, Any]:
        """Returns a sample, and what the float32 result and this one make of it."""
        example = self._collection[number]
        with naming(example):
            item = self._reader.item(example, result)
            return example, self._expected(number, item), self._value(result, item)

    def _expected(self, number: int, item: Any) -> Any:
        """Returns the float32 result's value, which would take most of each trial's time."""
        if number in self._remembered:
            return pickle.loads(self._remembered[number])
        value = self._value(self._original, item)
        if sum(map(len, self._remembered.values())) < _REMEMBERED_BYTES:
            self._remembered[number] = pickle.dumps(value)
        return value

    def _value(self, model: Model, item: Any) -> Any:
        model.reset()  # the samples do not follow on from each other
        return self._reader.task.run(model, item)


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
