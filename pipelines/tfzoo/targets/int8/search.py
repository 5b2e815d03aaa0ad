"""Finds the layers that have to stay in float32 for a result to keep its accuracy."""

import heapq
import itertools
import math
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tfzoo.display import console
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.targets.int8.check import Check
from tfzoo.targets.int8.evaluator import Evaluator
from tfzoo.targets.int8.quantiser import Quantiser
from tfzoo_runtime.errors import BackendError
from tfzoo_runtime.model import DESCRIPTION, Model

_FIRST_GROUPS = 8
_MOST_GROUP_TRIALS = 32
_MOST_REFINEMENTS = 3


@dataclass(frozen=True)
class Candidate:
    """An INT8 result, with the checks of the very files in its folder."""

    folder: Path
    checks: list[Check]
    in_float: Sequence[str]  # layers, the most sensitive first
    size_share: float  # of its weights, against float32
    full_integer: bool = False
    why_not_full_integer: str | None = None  # a sentence, where that was tried

    @property
    def passed(self) -> bool:
        return self.failed_check is None

    @property
    def failed_check(self) -> Check | None:
        return next((check for check in self.checks if not check.passed), None)


class Search:
    """It writes each result that it tries into a folder of its own, within `scratch`."""

    def __init__(
        self,
        quantiser: Quantiser,
        evaluator: Evaluator,
        options: PrecisionOptions,
        original: Path,
        scratch: Path,
    ) -> None:
        self._quantiser, self._evaluator, self.options = quantiser, evaluator, options
        self.allows_float_layers = quantiser.allows_float_layers
        self._description, self._scratch = original / DESCRIPTION, scratch
        self._layers = quantiser.network.layers
        self._started = time.monotonic()
        self.tried: list[Candidate] = []  # only those that are small enough keep their files

    def best(self) -> Candidate:
        """Returns the smallest result found that keeps the accuracy; failing that, the last."""
        if not self.allows_float_layers:
            return replace(self._tried(self._quantiser.write_full_integer, []), full_integer=True)
        if not self._quantiser.has_full_integer:
            return self._with_fewest_in_float()
        try:
            whole = self._tried(self._quantiser.write_full_integer, [])
        except BackendError as error:  # the layers alone may still do
            reason = str(error)
        else:
            if (check := whole.failed_check) is None:
                return replace(whole, full_integer=True)
            reason = f"It gives {check}, and the limit on the loss is {check.limit:g}."
        return replace(self._with_fewest_in_float(), why_not_full_integer=reason)

    def is_small(self, candidate: Candidate) -> bool:
        return candidate.size_share <= self.options.max_size_share

    def has_time(self, share: float = 1) -> bool:
        """Returns whether the search has used less than this share of its time."""
        return time.monotonic() - self._started < share * self.options.search_seconds

    def _with_fewest_in_float(self) -> Candidate:
        candidate = self._keeping([])
        self._started = time.monotonic()
        if candidate.passed or len(self._layers) == 1 or not self.has_time():
            return candidate
        console.say("INT8 loses too much. Looking for the layers that are most sensitive to it.")
        self._evaluator.focus_on_worst(Model(candidate.folder))
        ranked = by_sensitivity(self._layers, self._error_of, partial(self.has_time, 0.5))
        too_few, most = 0, len(ranked) - 1
        while not candidate.passed and len(candidate.in_float) < most and self.has_time():
            too_few = len(candidate.in_float)
            self._discard(candidate)
            candidate = self._keeping(ranked[: min(max(2 * too_few, 1), most)])
        return self._refined(candidate, too_few) if candidate.passed else candidate

    def _refined(self, enough: Candidate, too_few: int) -> Candidate:
        """Halves the gap between a number of layers in float that fails and one that passes."""
        for done in itertools.count():
            middle = (too_few + len(enough.in_float)) // 2
            is_settled = done >= _MOST_REFINEMENTS and self.is_small(enough)
            if middle == too_few or is_settled or not self.has_time():
                break
            if (candidate := self._keeping(enough.in_float[:middle])).passed:
                self._discard(enough)
                enough = candidate
            else:
                self._discard(candidate)
                too_few = middle
        return enough

    def _discard(self, candidate: Candidate) -> None:
        if not self.is_small(candidate):  # the others may yet be offered as trade-offs
            shutil.rmtree(candidate.folder)

    def _keeping(self, in_float: Sequence[str]) -> Candidate:
        layers = [name for name in self._layers if name not in in_float]
        return self._tried(partial(self._quantiser.write, layers), in_float)

    def _tried(self, write: Callable[[Path], None], in_float: Sequence[str]) -> Candidate:
        folder = self._written(write)
        share = self._quantiser.weight_share(folder)
        self.tried.append(Candidate(folder, self._evaluator.checks(Model(folder)), in_float, share))
        return self.tried[-1]

    def _error_of(self, layers: Sequence[str]) -> float:
        folder = self._written(partial(self._quantiser.write, layers))
        error = self._evaluator.distance(Model(folder))
        shutil.rmtree(folder)
        return error

    def _written(self, write: Callable[[Path], None]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        shutil.copy(self._description, folder)
        write(folder)
        return folder


def by_sensitivity(
    layers: Sequence[str],
    error_of: Callable[[Sequence[str]], float],
    has_time: Callable[[], bool] = lambda: True,
) -> list[str]:
    """Returns the layers, first those that do the most harm when they alone are in INT8.

    A deep network has too many to try singly. Errors roughly add up, so runs of layers are tried,
    and the worst run is halved again and again. The layers of a run share its error.
    """
    count = len(layers) if len(layers) <= _MOST_GROUP_TRIALS // 2 else _FIRST_GROUPS
    untried = _cut(layers, count)
    runs: list[tuple[float, Sequence[str]]] = []  # a heap, with the worst on top
    errors = dict.fromkeys(layers, math.inf)  # a layer that was never tried may be the worst
    for _ in console.progress(range(_MOST_GROUP_TRIALS), "ranking the layers"):
        if not has_time():
            break
        if not untried and runs:
            untried = _cut(heapq.heappop(runs)[1], 2)
        if untried:
            run = untried.pop()
            error = error_of(run)
            errors |= dict.fromkeys(run, error / len(run))
            if len(run) > 1:
                heapq.heappush(runs, (-error, run))
    return sorted(layers, key=lambda name: -errors[name])


def _cut(layers: Sequence[str], count: int) -> list[Sequence[str]]:
    size = len(layers)
    return [layers[part * size // count : (part + 1) * size // count] for part in range(count)]
