"""The three figures by which people choose among a model's results."""

from typing import NamedTuple

from tfzoo.display import console
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.benchmark import Benchmark


class Measure(NamedTuple):
    """One figure of one result."""

    value: float
    text: str
    scale: str  # figures that share it can be drawn against each other


def size(file_bytes: int) -> Measure:
    return Measure(file_bytes, console.size(file_bytes), "bytes")


def latency(benchmark: Benchmark | None) -> Measure | None:
    if benchmark is None:
        return None
    return Measure(benchmark.median_ms, f"{benchmark.brief} at {benchmark.timed_shape}", "ms")


def quality(accuracy: Accuracy | None, error: float | None) -> Measure | None:
    """Returns the score on real samples, or without any the error that verification found."""
    if accuracy:
        return Measure(accuracy.result, accuracy.brief, f"{accuracy.metric} {accuracy.labelled}")
    if error is None:
        return None
    return Measure(error, f"within {error:.1e} of the source", "error")
