"""What `index.json` holds: each job's state, its last good figures and its history."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from tfzoo.records.accuracy import Accuracy
from tfzoo.records.benchmark import Benchmark
from tfzoo.records.changes import Fingerprint
from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Fix
from tfzoo.records.manifest import FileRecord, Status, version_of
from tfzoo.records.source import SourceRecord
from tfzoo_runtime.device_time import DeviceTime
from tfzoo_runtime.ports import Port


class Flag(BaseModel):
    """One way in which a job changed since the previous rebuild, which needs a look."""

    kind: Literal[
        "new_failure", "drift", "source", "accuracy", "new_doubt", "growth", "slowdown", "restored"
    ]
    detail: str


class Timing(BaseModel, from_attributes=True):
    """One benchmark in a job's history."""

    measured: str
    median_ms: float
    p95_ms: float
    processor: str
    beside_other_jobs: bool
    host_ms: float | None = Field(default=None, exclude_if=lambda ms: ms is None)


class Scoring(BaseModel):
    """One measurement of accuracy in a job's history."""

    measured: str
    version: str
    metric: str
    labelled: bool
    samples: int
    result: float
    source: float | None


class FixCount(BaseModel, extra="allow"):
    """A fix of the manifest's, with the count of its nodes in place of their names."""

    name: str
    nodes: int
    changes_numbers: bool

    @classmethod
    def of(cls, fix: Fix) -> "FixCount":
        return cls.model_validate(asdict(fix) | {"nodes": len(fix.nodes)})


class VerificationFigures(BaseModel):
    """What the index keeps of a verification."""

    verdict: str | None = None
    summary: str | None = None
    error: float | None = None
    tolerance: float | None = None
    inputs: str | None = None
    constant: list[str] = []
    fingerprint: Fingerprint | None = None


class Card(BaseModel):
    """What someone needs to know in order to use a result."""

    description: str
    task: str | None
    inputs: list[Port]
    preparation: str | None
    outputs: list[Port]


class Figures(BaseModel, extra="allow"):
    """What the index keeps of a good result. Further keys hold the targets' own sections."""

    created: str
    sample: bool
    fixes: list[FixCount]
    notes: list[str]
    verify: VerificationFigures
    benchmark: Benchmark | None
    files: list[FileRecord]
    bytes: int
    doubts: list[Doubt] = []
    accuracy: Accuracy | None = None
    source: SourceRecord | None = None
    card: Card | None = None
    version: str = ""

    @property
    def device_time(self) -> DeviceTime | None:
        return DeviceTime.among(self.model_extra or {})

    @model_validator(mode="after")
    def _name_the_version(self) -> Self:
        self.version = version_of(self.files)
        return self


class EarlierVersion(BaseModel):
    """A good result that a later one replaced."""

    folder: str  # relative to the index
    figures: Figures


class JobRecord(BaseModel):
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
    accuracy_history: list[Scoring] = []
    earlier: list[EarlierVersion] = []  # the one that was replaced last comes first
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
    cells: list[JobRecord]
    unselected: list[JobRecord]  # earlier jobs that this rebuild did not cover
    keep: int = 3  # earlier versions of each result
    url: str | None = None  # at which the zoo is served

    @property
    def known(self) -> list[JobRecord]:
        """Every job of the zoo."""
        return self.cells + self.unselected
