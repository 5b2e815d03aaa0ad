"""The whole configuration of one job."""

from dataclasses import dataclass, field

from tfzoo.config.model import ModelConfig
from tfzoo.config.source import DownloadConfig
from tfzoo.config.target import TargetConfig


@dataclass
class VerifyConfig:
    enabled: bool = True
    inputs: str | None = None  # an .npz keyed by tensor name
    seed: int = 0
    tolerance: float | None = None


@dataclass
class BenchmarkConfig:
    enabled: bool = True
    runs: int = 20
    seconds: float = 3.0


@dataclass
class Config:
    model: ModelConfig = field(default_factory=ModelConfig)
    target: TargetConfig = field(default_factory=TargetConfig)
    verify: VerifyConfig = field(default_factory=VerifyConfig)
    benchmark: BenchmarkConfig = field(default_factory=BenchmarkConfig)
    download: DownloadConfig = field(default_factory=DownloadConfig)
    checkpoint: str | None = None
    out: str | None = None
    cache: str | None = None
    offline: bool = False
    timeout: float | None = None  # seconds for one job
