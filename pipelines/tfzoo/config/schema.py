"""The whole configuration of one job."""

from dataclasses import dataclass, field

from tfzoo.config.fields import at_least
from tfzoo.config.model import ModelConfig
from tfzoo.config.source import DownloadConfig
from tfzoo.config.target import TargetConfig
from tfzoo.config.zoo import GateConfig, ZooConfig


@dataclass
class VerifyConfig:
    """The `verify` group says how a result is compared with its source."""

    enabled: bool = True
    """Compare the result with its source; see [verification](checking.md#verification)."""
    inputs: str | None = None
    """An `.npz` file of inputs, keyed by tensor name, to verify with in place of `model.data`.
    Synthetic inputs are tried as well."""
    seed: int = at_least(0, default=0)
    """The seed of the synthetic inputs."""
    tolerance: float | None = at_least(0, default=None)
    """The largest error that passes. By default it follows the result's precision."""
    search_seconds: float = at_least(0, default=300.0)
    """How long a failed verification looks for the layer at fault."""


@dataclass
class BenchmarkConfig:
    """The `benchmark` group says for how long a result is timed, and what accuracy it may lose."""

    enabled: bool = True
    """Measure the result's speed on the CPU and, where there is data, its accuracy."""
    runs: int = at_least(1, default=20)
    """The most calls to time."""
    seconds: float = at_least(0, default=3.0)
    """Stop timing after this long, once three calls are done. Steady calls end it sooner."""
    max_drop: float | None = at_least(0, default=None)
    """The most [accuracy](data.md) that a result may lose against its source. By default it is
    0.02, or one sample's share if that is more; [INT8](targets.md#int8) has its own."""
    emulated_seconds: float = at_least(0, default=120.0)
    """The time for scoring compiled blobs in the emulator, which may then get fewer samples."""


@dataclass
class Config:
    """The root of a job's config. docs/config.md is made from the text under each key."""

    model: ModelConfig = field(default_factory=ModelConfig)
    target: TargetConfig = field(default_factory=TargetConfig)
    verify: VerifyConfig = field(default_factory=VerifyConfig)
    benchmark: BenchmarkConfig = field(default_factory=BenchmarkConfig)
    download: DownloadConfig = field(default_factory=DownloadConfig)
    gate: GateConfig = field(default_factory=GateConfig)
    zoo: ZooConfig = field(default_factory=ZooConfig)
    checkpoint: str | None = None
    """A checkpoint's prefix, or a file, folder, archive or URL. It wins over `model.source`, which
    wins over `model.sample`."""
    out: str | None = None
    """The result's folder, by default `outputs/<model>/<target>`. For a sweep or a rebuild, it is
    the root of such folders."""
    cache: str | None = None
    """The folder for downloads and finished stages, by default the user's cache folder. Toolchains
    always stay in the user's."""
    strict: bool = True
    """Stop at a [doubt](checking.md#doubts), and fail a verification that compares nothing. `false`
    takes the likeliest answer, and records the doubt."""
    offline: bool = False
    """Download no checkpoint, and use only those in the cache."""
    timeout: float | None = at_least(0, default=None)
    """The seconds after which a job is stopped."""
