"""The record of how a result agrees with its source."""

from dataclasses import dataclass
from typing import Literal

from tfzoo_runtime.comparison.check import OutputCheck, Verdict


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
class CheckedInput:
    """One input, over all synthetic probes that were compared."""

    tensor: str
    shapes: list[list[int]]  # every input's list has the same length, and they go together
    range: list[float] | None  # the lowest and the highest value; None for text


@dataclass(frozen=True)
class Coverage:
    """What a result was checked on."""

    values: Literal["any", "realistic"]  # that it claims to take, within any configured range
    probes: int  # that were compared
    dropped: int  # on which the source failed, gave NaN or never ended
    ill_conditioned: int  # on which the source's own rounding decides, so they prove nothing
    inputs: list[CheckedInput]
    branches: int  # the sides of each Select and conditional that lies in no other and in no loop
    branches_taken: int


@dataclass(frozen=True)
class Verification:
    """The manifest's `verify`, where verification ran."""

    verdict: Verdict
    summary: str
    ran: str  # "blob" where compiled blobs were run, and otherwise the target's name
    error: float | None
    tolerance: float
    reference: str  # what computed the expected outputs
    inputs: str
    outputs: list[OutputCheck]
    unverified: list[str]
    fingerprint: dict[str, list[float]]
    coverage: Coverage
    constant: list[str]  # the outputs that were the same on every probe
    departure: Departure | None = None  # this and the following are set only after a failure
    search_ran_out: bool = False
    evidence: str | None = None  # a folder in the cache
