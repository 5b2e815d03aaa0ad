"""Where a model's checkpoint comes from."""

from dataclasses import dataclass, field


@dataclass
class SourceConfig:
    url: str | None = None
    mirrors: list[str] = field(default_factory=list)
    checksum: str | None = None
    member: str | None = None  # the checkpoint's path inside the archive, where it holds several
    licence: str | None = None
