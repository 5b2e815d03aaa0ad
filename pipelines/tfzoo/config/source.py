"""Where a model's checkpoint comes from."""

from dataclasses import dataclass, field

from tfzoo.config.fields import at_least


@dataclass
class SourceConfig:
    """The `model.source` group names a published checkpoint."""

    url: str | None = None
    """The checkpoint's URL or path; see [downloads](convert.md#downloads-and-archives)."""
    mirrors: list[str] = field(default_factory=list)
    """Further addresses of the same file, which are tried in order."""
    checksum: str | None = None
    """`sha1:`, `sha256:` or `sha384:`, followed by the hex digits."""
    member: str | None = None
    """The checkpoint's path inside an archive that holds several."""
    licence: str | None = None
    """The weights' licence, which the manifest and a rebuild's report repeat."""


@dataclass
class DownloadConfig:
    """The `download` group limits how patient and how large a download may be."""

    retries: int = at_least(0, default=4)
    """How often one address is tried again. An attempt that got further is not counted."""
    backoff: float = at_least(0, default=1.0)
    """The seconds before the first retry, doubled for each further one."""
    timeout: float = at_least(0.001, default=30.0)
    """The seconds for which an HTTP server may stay silent."""
    max_gb: float = at_least(0, default=64.0)
    """The largest download, and the largest archive once unpacked."""
