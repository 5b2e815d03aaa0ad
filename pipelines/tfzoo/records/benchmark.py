"""The record of how large and how fast a result is."""

from dataclasses import dataclass
from math import prod
from typing import Annotated

from pydantic import Field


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
    # The median in the host parts. It is stored only where a device runs the others.
    host_ms: Annotated[float | None, Field(exclude_if=lambda ms: ms is None)] = None

    @property
    def brief(self) -> str:
        """The latency for a table's cell, marked if it was measured beside other jobs."""
        return self.marked(self.median_ms)

    def marked(self, ms: float) -> str:
        return f"{ms:.2f} ms{'*' if self.beside_other_jobs else ''}"

    @property
    def host_clause(self) -> str:
        """What follows the estimate for the device parts."""
        return f"; the host parts took {self.host_ms:,.2f} ms here" if self.host_ms else ""

    @property
    def timed_shape(self) -> str:
        """The shape of the largest input that was timed, and how many others there were."""
        shapes = sorted(self.input_shapes.values(), key=prod, reverse=True)
        largest = "x".join(map(str, shapes[0])) or "a scalar" if shapes else "no input"
        return largest + (f" and {len(shapes) - 1} more" if len(shapes) > 1 else "")
