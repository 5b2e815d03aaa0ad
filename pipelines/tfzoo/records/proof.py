"""The record of a doubt that labelled data has settled."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.setting import combined


@dataclass(frozen=True)
class Scored:
    """How the source does under one alternative, at best."""

    meaning: str
    metric: str
    figure: float
    samples: int  # one that is clearly worse drops out early

    def __str__(self) -> str:
        return f"{self.meaning}: {self.metric} {self.figure:.3g} on {self.samples} samples"


@dataclass(frozen=True)
class Proof:
    """The alternative that scores clearly best, with the figures of all. Its own come first."""

    kind: str
    answer: Alternative
    scores: list[Scored]
    overturns: bool = False  # a guess would have taken another answer

    def __str__(self) -> str:
        figures = (f"  {each}" for each in self.scores)
        return "\n".join([f"{self.kind}: {shlex.join(self.answer.settings)}", *figures])


@dataclass(frozen=True)
class Findings:
    """What came of the questions that were put to the data."""

    proofs: list[Proof]
    doubts: list[Doubt]  # those still open
    # The settings of the answers that score best, though not clearly, where a guess would differ.
    likeliest: dict[str, Any] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, Any]:
        """All the settings that the data calls for, by dotted key."""
        return combined([self.likeliest, *(each.answer.values for each in self.proofs)])
