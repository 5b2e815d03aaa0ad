"""The record of how well a result does on real samples."""

from dataclasses import asdict, dataclass, field

from tfzoo.records.doubt import Doubt
from tfzoo.records.plain import Json

PAGE = "differences.html"
_USUAL_MAX_DROP = 0.02


def usual_max_drop(samples: int) -> float:
    """Returns the loss that is allowed unless the user says otherwise: at least one sample's."""
    return max(_USUAL_MAX_DROP, 1 / samples)


@dataclass(frozen=True)
class Figure:
    """One metric, of the result and of the source."""

    metric: str
    result: float
    source: float | None = None  # None where the source was not run, or is the yardstick

    def __str__(self) -> str:
        beside = "" if self.source is None else f" (source {self.source:.4g})"
        return f"{self.metric} {self.result:.4g}{beside}"


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """The manifest's `accuracy`. Its own metric is the first of `figures`, held to 0 to 1."""

    summary: str
    metric: str
    samples: int
    result: float
    source: float | None = None
    labelled: bool  # if not, the figures are the result's agreement with the source
    lower_is_better: bool
    emulated: bool  # the result's compiled blobs were run
    figures: list[Figure]
    differ_most: list[str] = field(default_factory=list)  # samples' names, the worst first
    page: str | None = None  # shows them. Neither is stored in a result, as both are private.
    best: float | None = None  # an earlier version's better figure, which the gate measures from
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def brief(self) -> str:
        """The main figure, for a table's cell."""
        return f"{self.figures[0]}{'' if self.labelled else ' against the source'}"

    @property
    def drop(self) -> float:
        """By how much the result is worse than the source; 0 where the source was not run."""
        source = self.source
        if not self.labelled:
            source = 0.0 if self.lower_is_better else 1.0  # it agrees with itself
        if source is None:
            return 0.0
        return self.loss_from(source)

    def loss_from(self, figure: float) -> float:
        """Returns by how much the result is worse than that figure."""
        return self.result - figure if self.lower_is_better else figure - self.result

    def is_comparable_with(self, other: "Accuracy | None") -> bool:
        return other is not None and (self.metric, self.labelled) == (other.metric, other.labelled)

    def excess(self, max_drop: float | None, accepted: float = 0) -> str | None:
        """Describes a drop past the limit. The usual limit yields to a drop already accepted."""
        if max_drop is None:
            if not self.labelled:
                return None
            max_drop = max(usual_max_drop(self.samples), accepted)
        if round(self.drop - max_drop, 9) <= 0:
            return None
        return (
            f"Accuracy dropped by {self.drop:.4g}, and the limit is {max_drop:.4g}: {self.summary}."
        )

    def to_json(self) -> Json:
        return {key: value for key, value in asdict(self).items() if value is not None}
