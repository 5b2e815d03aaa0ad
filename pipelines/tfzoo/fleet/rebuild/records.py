"""What `index.json` holds: each cell's state, its last good figures and its history."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from tfzoo.records.accuracy import Accuracy
from tfzoo.records.benchmark import Benchmark
from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Fix
from tfzoo.records.manifest import FileRecord, Status

Fingerprint = dict[str, list[Any]]  # a few values of each output: numbers, text or null


class Flag(BaseModel):
    """One way in which a cell got worse since the previous rebuild."""

    kind: Literal["new_failure", "drift", "growth", "slowdown"]
    detail: str


class Timing(BaseModel, from_attributes=True):
    """One benchmark in a cell's history."""

    measured: str
    median_ms: float
    p95_ms: float
    processor: str
    beside_other_jobs: bool


class FixCount(BaseModel, extra="allow"):
    """A fix of the manifest's, with the count of its nodes in place of their names."""

    name: str
    nodes: int
    changes_numbers: bool

    @classmethod
    def of(cls, fix: Fix) -> "FixCount":
        return cls.model_validate(asdict(fix) | {"nodes": len(fix.nodes)})


class Parity(BaseModel):
    """What the index keeps of a verification."""

    verdict: str | None = None
    summary: str | None = None
    error: float | None = None
    tolerance: float | None = None
    fingerprint: Fingerprint | None = None


class Figures(BaseModel, extra="allow"):
    """What the index keeps of a good result. Further keys hold the targets' own sections."""

    created: str
    sample: bool
    fixes: list[FixCount]
    notes: list[str]
    verify: Parity
    benchmark: Benchmark | None
    files: list[FileRecord]
    bytes: int
    doubts: list[Doubt] = []
    accuracy: Accuracy | None = None


class CellRecord(BaseModel):
    """The state of one model on one target."""

    model: str
    target: str
    status: Status
    error: str | None
    failed_stage: str | None
    folder: str | None  # relative to the index
    cached: bool
    seconds: float
    last_good: Figures | None
    history: list[Timing]
    flags: list[Flag] = []

    @property
    def ok(self) -> bool:
        return self.status == "ok"


class Index(BaseModel, serialize_by_alias=True):
    """One rebuild, with all that the next one compares itself with."""

    version: Literal[1] = Field(default=1, alias="schema")
    tools: dict[str, str | None]
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    previous: str | None  # when the rebuild before it was made
    cells: list[CellRecord]
    unselected: list[CellRecord]  # earlier cells that this rebuild did not cover
