"""The verdict on an output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["passed", "failed", "inconclusive"]


@dataclass(frozen=True)
class OutputCheck:
    """The verdict on one output, or on several that are compared together."""

    tensor: str
    verdict: Verdict
    error: float | None  # as a share of the reference's largest absolute value
    detail: str = ""
