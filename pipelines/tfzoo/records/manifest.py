"""The record of a run, and its form in `manifest.json`, which docs/manifest.md describes."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

from tfzoo.records import privacy
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.benchmark import Benchmark
from tfzoo.records.converted import Converted
from tfzoo.records.doubt import Doubt
from tfzoo.records.plain import Json, from_json
from tfzoo.records.proof import Proof
from tfzoo.records.source import SourceRecord
from tfzoo.storage.files import as_json, read_json, write_json
from tfzoo_runtime.companions import is_companion

SCHEMA = 1
MANIFEST = "manifest.json"
FAILED = "failed.json"
VERSION_DIGITS = 8

Status = Literal["ok", "failed"]


@dataclass
class StageRecord:
    """How long one stage took, or that the cache had its result."""

    name: str
    seconds: float = 0.0
    cached: bool = False


@dataclass(frozen=True)
class FileRecord:
    """One file of a result."""

    path: str  # relative to the result's folder
    sha256: str
    bytes: int


def version_of(files: Iterable[FileRecord]) -> str:
    """Returns the name of a result's version, which is a short hash of the model's files."""
    content = sorted(f"{file.sha256} {file.path}" for file in files if not is_companion(file.path))
    return hashlib.sha256("\n".join(content).encode()).hexdigest()[:VERSION_DIGITS]


@dataclass(frozen=True)
class Failure:
    """Why a run failed."""

    message: str  # names the cause and the cure
    traceback: str | None = None  # only after a crash, or a fault of tfzoo's


@dataclass
class Manifest:
    """The record of one run. It counts as failed until the last stage has ended."""

    model: str
    target: str
    created: str = ""
    tools: dict[str, str | None] = field(default_factory=dict)
    config: Json = field(default_factory=dict)
    status: Status = "failed"
    failure: Failure | None = None
    failed_stage: str | None = None  # while the run lasts, the stage that is at work
    source: SourceRecord | None = None
    converted: Converted = field(default_factory=Converted)
    benchmark: Benchmark | None = None
    accuracy: Accuracy | None = None
    proofs: list[Proof] = field(default_factory=list)
    frozen_key: str | None = None  # by which `evaluate` finds the source in the cache
    stages: list[StageRecord] = field(default_factory=list)
    files: list[FileRecord] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def error(self) -> str | None:
        return self.failure.message if self.failure else None

    @property
    def sample(self) -> bool:
        return self.source is not None and self.source.sample

    @property
    def notes(self) -> list[str]:
        return self.converted.notes

    @property
    def doubts(self) -> list[Doubt]:
        return self.converted.doubts

    @property
    def seconds(self) -> float:
        return round(sum(stage.seconds for stage in self.stages), 3)

    @property
    def size(self) -> int:
        """The bytes of the model itself, without its pages, examples, reference and archive."""
        return sum(file.bytes for file in self.files if not is_companion(file.path))

    @property
    def version(self) -> str:
        return version_of(self.files)

    @property
    def all_cached(self) -> bool:
        """Whether nothing was redone. The first stage finds a local source anew in every run."""
        return self.ok and all(stage.cached for stage in self.stages[1:])

    def add(self, converted: Converted) -> None:
        """Takes in the convert stage's record, whose notes and doubts follow the earlier ones."""
        self.converted = replace(converted, notes=self.notes + converted.notes, doubts=self.doubts)
        self.add_doubts(converted.doubts)

    def add_doubts(self, doubts: list[Doubt]) -> None:
        """Records the questions that are new. The first wording of each cure stays."""
        for doubt in doubts:
            if not any((doubt.kind, doubt.text) == (each.kind, each.text) for each in self.doubts):
                self.doubts.append(replace(doubt, alternatives=()))

    def fail(self, failure: Failure) -> None:
        self.status, self.failure, self.files = "failed", failure, []

    def shareable(self) -> "Manifest":
        """Returns a copy that holds nothing private, as a result or a zoo stores it."""
        return self.from_json(privacy.shareable(self.to_json()))

    def to_json(self) -> Json:
        """Returns the stored form, in which the keys of `failure` and `converted` are its own."""
        data = {"schema": SCHEMA, "status": self.status, "error": self.error, **asdict(self)}
        del data["failure"], data["converted"]
        if self.failure and self.failure.traceback is not None:
            data["traceback"] = self.failure.traceback
        if self.benchmark and self.benchmark.host_ms is None:
            del data["benchmark"]["host_ms"]
        data["sample"] = self.sample
        data["source"] = self.source and self.source.to_json()
        data["accuracy"] = self.accuracy and self.accuracy.to_json()
        return as_json(data | self.converted.to_json())

    @classmethod
    def from_json(cls, data: Json) -> "Manifest":
        own_keys = {"schema", "error", "traceback", "sample", *(each.name for each in fields(cls))}
        rest = {key: value for key, value in data.items() if key not in own_keys}
        failure = data["error"] and {"message": data["error"], "traceback": data.get("traceback")}
        parts = {"failure": failure or None, "converted": Converted.from_json(rest)}
        return from_json(cls, data | parts)

    @classmethod
    def read(cls, file: Path) -> "Manifest | None":
        """Returns None where the file is missing, damaged or another program's."""
        try:
            manifest = cls.from_json(read_json(file))
            return manifest if "tfzoo" in manifest.tools else None
        except (KeyError, ValueError):
            return None

    def write(self, file: Path) -> None:
        write_json(file, self.to_json())
