"""The record of how large and how fast a result is."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """The manifest's `benchmark`."""

    summary: str
    load_seconds: float
    median_ms: float
    p95_ms: float
    runs: int
    throughput_per_second: float
    input_shapes: dict[str, list[int]]
    file_bytes: int
    file_sizes: dict[str, int]  # by the path within the result's folder
    parameters: int
    macs: int | None  # the multiply-accumulates of one call
    processor: str
    precision: str  # in which the calls computed, whatever that of the weights
    measured: str  # when; a cached run repeats the earlier figures
    beside_other_jobs: bool
