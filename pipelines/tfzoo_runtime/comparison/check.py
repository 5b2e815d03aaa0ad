"""The verdict on an output."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["passed", "failed", "inconclusive"]
WORST_FIRST: tuple[Verdict, ...] = ("failed", "passed", "inconclusive")


@dataclass(frozen=True)
class OutputCheck:
    """The verdict on one output, or on several that are compared together."""

    tensor: str
    verdict: Verdict
    error: float | None  # as a share of the reference's largest absolute value
    detail: str = ""
    tensors: list[str] = field(default_factory=list)  # those that `tensor` stands for, if several

    @property
    def outputs(self) -> list[str]:
        return self.tensors or [self.tensor]


def overall(checks: list[OutputCheck]) -> Verdict:
    """One failed output fails the result, and one that passes outweighs the inconclusive."""
    verdicts = {check.verdict for check in checks}
    return next((verdict for verdict in WORST_FIRST if verdict in verdicts), "inconclusive")
