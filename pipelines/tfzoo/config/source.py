"""Where a model's checkpoint comes from."""

from dataclasses import dataclass, field


@dataclass
class SourceConfig:
    url: str | None = None
    mirrors: list[str] = field(default_factory=list)
    checksum: str | None = None
    member: str | None = None  # the checkpoint's path inside the archive, where it holds several
    licence: str | None = None


@dataclass
class DownloadConfig:
    retries: int = 4  # for each address; an attempt that made progress is not counted
    backoff: float = 1.0  # seconds before the first retry, doubled for each further one
    timeout: float = 30.0  # seconds of silence from the server
    max_gb: float = 64.0  # of a download, and of an archive once unpacked
