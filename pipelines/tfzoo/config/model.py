"""The `model` group, which holds all that restore, fix and freeze read."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tfzoo.config.data import DataConfig, ImageConfig
from tfzoo.config.detector import DetectorConfig
from tfzoo.config.source import SourceConfig


@dataclass
class ScopeRule:
    """A rule maps a variable's name in the graph to its name in the checkpoint, by `re.sub`."""

    graph: str
    checkpoint: str
    optional: bool = False  # applies only where the checkpoint has the name that it makes


@dataclass
class InputConfig:
    """An input is a tensor that the caller feeds; `range` and `fill` shape made-up values."""

    tensor: str  # here and below, "a|b" is the first of these that the graph has
    shape: list[int] | None = None
    device_shape: list[int] | None = None
    range: list[float] | None = None
    fill: Any = None
    optional: bool = False


@dataclass
class ConstantConfig:
    """A constant pins a tensor to one value."""

    tensor: str
    value: Any
    optional: bool = False


@dataclass
class ModelConfig:
    family: str | None = None
    description: str = ""
    sample: str | None = None  # a folder under zoo/, converted when no source is given
    # Patterns that each match a node or variable of this family, for `inspect` to suggest it.
    signs: list[str] = field(default_factory=list)
    source: SourceConfig = field(default_factory=SourceConfig)
    graph: str | None = None
    scope_map: list[ScopeRule] = field(default_factory=list)
    inputs: list[InputConfig] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    network: str | None = None  # picks one of several models in a graph, as `inspect` names them
    constants: list[ConstantConfig] = field(default_factory=list)
    batch_norm: Literal["auto", "moving", "batch"] = "auto"
    weights: Literal["auto", "raw", "ema", "master"] = "auto"
    # A task stands for `compare`, `processing` and its own section, unless those are given too.
    task: str | None = None
    compare: str = "elements"  # names the comparison of a task
    processing: str | None = None  # the task that makes up inputs and predicts
    processing_options: dict[str, Any] = field(default_factory=dict)
    detector: DetectorConfig | None = None
    data: DataConfig | str | None = None
    image: ImageConfig | None = None
    # Read only through a family file's interpolations.
    direction: str | None = None
    directions: dict[str, Any] = field(default_factory=dict)
    window: int | None = None
