"""Where a model's checkpoint comes from."""

from dataclasses import dataclass, field

from tfzoo.config.fields import at_least


@dataclass
class SourceConfig:
    """The `model.source` group names a published checkpoint."""

    url: str | None = None
    mirrors: list[str] = field(default_factory=list)
    checksum: str | None = None
    member: str | None = None  # the checkpoint's path inside the archive, where it holds several
    licence: str | None = None


@dataclass
class DownloadConfig:
    """The `download` group limits how patient and how large a download may be."""

    retries: int = at_least(0, default=4)  # of one address, without progress
    backoff: float = at_least(0, default=1.0)  # seconds, doubled for each retry
    timeout: float = at_least(0.001, default=30.0)  # seconds of silence from the server
    max_gb: float = at_least(0, default=64.0)  # of a download, and of an archive once unpacked
