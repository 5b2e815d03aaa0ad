"""The record of where a model's checkpoint came from."""

import hashlib
from dataclasses import asdict, dataclass, field

from tfzoo.records.plain import Json

_ONLY_WHERE_KNOWN = ("url", "checksum", "bytes", "graph", "weights", "step")


@dataclass(frozen=True)
class SourceFile:
    name: str
    sha256: str


@dataclass(frozen=True)
class SourceRecord:
    """The manifest's `source`."""

    location: str  # as the user gave it, without passwords and tokens
    sample: bool
    licence: str | None
    url: str | None = None  # the address that served a download
    checksum: str | None = None  # of a download or an archive
    bytes: int | None = None  # of a download
    files: list[SourceFile] = field(default_factory=list)
    graph: str | None = None  # the name of the graph's file
    weights: str | None = None  # the name of the checkpoint that was taken
    step: int | None = None  # where that name gives it

    @property
    def digest(self) -> str:
        """A hash of the files' content, whatever their names and places."""
        content = " ".join(sorted(file.sha256 for file in self.files))
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def brief(self) -> str:
        """The checkpoint's name, with enough of its digest to tell it from another of that name."""
        return f"{self.weights or self.graph or self.location} ({self.digest[:8]})"

    def to_json(self) -> Json:
        unknown = [key for key in _ONLY_WHERE_KNOWN if getattr(self, key) is None]
        return {key: value for key, value in asdict(self).items() if key not in unknown}
