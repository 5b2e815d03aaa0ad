"""The record of how a result agrees with its source."""

from dataclasses import dataclass

from tfzoo_runtime.comparison.check import OutputCheck, Verdict

__all__ = ["Departure", "OutputCheck", "Verdict", "Verification"]


@dataclass(frozen=True)
class Departure:
    """The tensor of the source at which a result goes wrong. An error is None where the shapes
    differ, or where only the result holds NaN or infinity."""

    tensor: str
    op: str
    error: float | None
    before: str | None  # the worst of the tensors that it is made from; None at the inputs
    error_before: float | None
    is_first: bool  # false where the search ran out of time


@dataclass(frozen=True)
class Verification:
    """The manifest's `verify`, where verification ran."""

    verdict: Verdict
    summary: str
    ran: str  # "blob" where compiled blobs were run, and otherwise the target's name
    error: float | None
    tolerance: float
    inputs: str
    outputs: list[OutputCheck]
    unverified: list[str]
    fingerprint: dict[str, list[float]]
    departure: Departure | None = None  # this and the next are set only after a failure
    evidence: str | None = None  # a folder in the cache
