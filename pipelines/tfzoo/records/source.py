"""The record of where a model's checkpoint came from."""

from dataclasses import asdict, dataclass, field, replace

from tfzoo.records.plain import Json, from_json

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

    def to_json(self) -> Json:
        unknown = [key for key in _ONLY_WHERE_KNOWN if getattr(self, key) is None]
        return {key: value for key, value in asdict(self).items() if key not in unknown}

    @classmethod
    def from_json(cls, data: Json) -> "SourceRecord":
        files = [from_json(SourceFile, file) for file in data["files"]]
        return replace(from_json(cls, data), files=files)
