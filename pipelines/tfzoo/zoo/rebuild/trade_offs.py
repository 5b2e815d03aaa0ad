"""Lays out the bars with which a report compares each model's results."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tfzoo.zoo import measures
from tfzoo.zoo.measures import Measure
from tfzoo.zoo.rebuild.records import Figures, JobRecord


class Bar(NamedTuple):
    """One figure, drawn against the largest that it can be compared with."""

    percent: float
    text: str


def bars_by_model(jobs: Sequence[JobRecord]) -> dict[str, dict[str, Sequence[Bar | None]]]:
    """Returns the size, latency and accuracy of each target, for models that have several."""
    results: dict[str, dict[str, Figures]] = defaultdict(dict)
    for job in jobs:
        if job.ok and job.last_good:
            results[job.model][job.target] = job.last_good
    return {model: _rows(each) for model, each in results.items() if len(each) > 1}


def _rows(results: dict[str, Figures]) -> dict[str, Sequence[Bar | None]]:
    rows = {
        target: [
            measures.size(figures.bytes),
            measures.latency(figures.benchmark, figures.model_extra or {}),
            measures.quality(figures.accuracy, figures.verify.error),
        ]
        for target, figures in results.items()
    }
    largest: dict[str, float] = defaultdict(float)
    for measure in (each for row in rows.values() for each in row if each):
        largest[measure.scale] = max(largest[measure.scale], measure.value)

    def bar(measure: Measure) -> Bar:
        return Bar(round(100 * measure.value / (largest[measure.scale] or 1), 1), measure.text)

    return {target: [each and bar(each) for each in row] for target, row in rows.items()}
