"""The three figures by which people choose among a model's results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tfzoo.display import console
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.benchmark import Benchmark
from tfzoo_runtime.device_time import DeviceTime


class Measure(NamedTuple):
    """One figure of one result."""

    value: float
    text: str
    scale: str  # figures that share it can be drawn against each other


def size(file_bytes: int) -> Measure:
    return Measure(file_bytes, console.size(file_bytes), "bytes")


def latency(benchmark: Benchmark | None, sections: Mapping[str, Any]) -> Measure | None:
    """Returns the estimate for the result's device if it has one, and else the CPU's time."""
    if device := DeviceTime.among(sections):
        host_ms = benchmark and benchmark.host_ms
        host = f" + {benchmark.marked(host_ms)} on the host" if benchmark and host_ms else ""
        shape = f" at {benchmark.timed_shape}" if benchmark else ""
        return Measure(device.estimated_ms + (host_ms or 0), device.brief + host + shape, "ms")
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
