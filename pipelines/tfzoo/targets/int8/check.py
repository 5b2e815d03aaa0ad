"""One figure of the INT8 result beside the float32 one, and whether its loss is acceptable."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from tfzoo.tasks.base import Score
from tfzoo.tasks.scoring.significance import CONFIDENCE, bounds_of_mean

_RUINOUS_LOSS = 0.25


class Limit(NamedTuple):
    loss: float
    allows_for_chance: bool  # a limit that the user sets does not


@dataclass(frozen=True)
class Check:
    """An entry of the manifest's `quantisation.checks`."""

    metric: str
    labelled: bool  # if not, the float32 result's own answers are the labels
    held_out: bool  # if not, the samples are those that calibrated
    samples: int
    float32: float
    int8: float
    loss: float
    least_loss: float  # this and the next bound the loss on all data of the samples' kind
    most_loss: float
    confidence: float  # of each bound
    limit: float
    passed: bool

    def __str__(self) -> str:
        samples = f"{self.samples} sample{'s' * (self.samples > 1)}"
        where = f"on {samples} that {'did not calibrate' if self.held_out else 'calibrated'}"
        if self.labelled:
            return f"{self.metric} {self.int8:.4g} (float32 {self.float32:.4g}) {where}"
        return f"{self.metric} {self.int8:.4g} against float32 {where}"

    @property
    def certainty(self) -> str:
        """Says how much the samples prove."""
        bound = f"the loss is under {self.most_loss:.2g} with {self.confidence:.0%} confidence"
        if self.least_loss <= self.limit < self.most_loss:
            return f"{bound}, so these samples do not prove the limit of {self.limit:g}"
        return f"{bound}, and the limit is {self.limit:g}"


class Comparison:
    """Scores both results a sample at a time, and makes a `Check` of that."""

    def __init__(
        self, new_score: Callable[[], Score[Any, Any]], labelled: bool, limit: Limit
    ) -> None:
        self._new_score, self.labelled, self._limit = new_score, labelled, limit
        self._totals = _Scores(new_score(), new_score())
        self._samples = 0
        self._losses: list[float] = []  # of each sample that holds something to score

    def add(self, float32: Any, int8: Any, labels: Any) -> None:
        truth = self._totals.float32.truth_in(labels, float32) if self.labelled else None
        alone = _Scores(self._new_score(), self._new_score())
        for scores in (self._totals, alone):
            for score, value in zip(scores, (float32, int8), strict=True):
                score.add(value, truth if self.labelled else score.as_truth(float32))
        self._samples += 1
        if figures := alone.main_figures():
            self._losses.append(figures.loss)

    def check(self, held_out: bool) -> Check | None:
        """Returns None where the samples hold nothing to score.

        A loss over the limit passes only if chance may explain it, and the samples rule out ruin.
        """
        figures = self._totals.main_figures()
        if figures is None:
            return None
        least, most = self._bounds(figures.loss)
        limit, allows_for_chance = self._limit
        may_be_chance = allows_for_chance and least <= limit and most <= _RUINOUS_LOSS
        return Check(
            **figures._asdict(),
            labelled=self.labelled,
            held_out=held_out,
            samples=self._samples,
            least_loss=least,
            most_loss=most,
            confidence=CONFIDENCE,
            limit=limit,
            passed=round(figures.loss - limit, 9) <= 0 or may_be_chance,
        )

    def _bounds(self, loss: float) -> tuple[float, float]:
        """A figure such as mAP is no mean over samples, so they give only the margins round it."""
        best = -1 if self.labelled else 0  # only against labels can INT8 do better
        losses = np.clip(self._losses or [loss], best, 1)
        least, most = bounds_of_mean(losses, best, 1)
        shift = loss - fmean(losses)
        return max(least + shift, best), most + shift


class _Figures(NamedTuple):
    metric: str
    float32: float
    int8: float
    loss: float


class _Scores(NamedTuple):
    float32: Score[Any, Any]
    int8: Score[Any, Any]

    def main_figures(self) -> _Figures | None:
        if not (figures := self.int8.figures()):
            return None
        metric, after = next(iter(figures.items()))
        is_error_rate = self.int8.lower_is_better
        before = self.float32.figures().get(metric, 0 if is_error_rate else 1)
        loss = after - before if is_error_rate else before - after
        return _Figures(metric, float(before), float(after), float(loss))
