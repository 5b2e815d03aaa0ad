"""The whole configuration of one job."""

from dataclasses import dataclass, field

from tfzoo.config.fields import at_least
from tfzoo.config.model import ModelConfig
from tfzoo.config.source import DownloadConfig
from tfzoo.config.target import TargetConfig


@dataclass
class VerifyConfig:
    """The `verify` group says how a result is compared with its source."""

    enabled: bool = True
    inputs: str | None = None  # an .npz keyed by tensor name
    seed: int = at_least(0, default=0)
    tolerance: float | None = at_least(0, default=None)
    search_seconds: float = at_least(0, default=300.0)  # for the tensor at which a result departs


@dataclass
class BenchmarkConfig:
    """The `benchmark` group says for how long a result is timed, and what accuracy it may lose."""

    enabled: bool = True
    runs: int = at_least(1, default=20)
    seconds: float = at_least(0, default=3.0)
    max_drop: float | None = at_least(0, default=None)
    emulated_seconds: float = at_least(0, default=120.0)  # for scoring blobs on real samples


@dataclass
class Config:
    """The root of a job's config. docs/config.md describes each key."""

    model: ModelConfig = field(default_factory=ModelConfig)
    target: TargetConfig = field(default_factory=TargetConfig)
    verify: VerifyConfig = field(default_factory=VerifyConfig)
    benchmark: BenchmarkConfig = field(default_factory=BenchmarkConfig)
    download: DownloadConfig = field(default_factory=DownloadConfig)
    checkpoint: str | None = None
    out: str | None = None
    cache: str | None = None
    strict: bool = False  # a doubt fails the job
    offline: bool = False
    timeout: float | None = at_least(0, default=None)  # seconds for one job
