"""The `target.*` keys that both OpenVINO targets read. They concern detectors."""

from dataclasses import dataclass, field, replace
from typing import Literal

from tfzoo.config.schema import Config
from tfzoo.config.target import TargetConfig
from tfzoo.targets.base import ERROR_ELSEWHERE

_MO_ELSEWHERE = (
    "target.engine=mo is for a detector family with target=ir or target=ir_myriad. "
    "tfzoo's own engine, the default, needs no such thing."
)


@dataclass
class ImageConfig:
    """`target.image` says how a detector's blob takes its image. `tfzoo.load` adapts to it."""

    dtype: Literal["uint8", "float16"] = "uint8"
    channels: Literal["rgb", "bgr"] = "rgb"
    layout: Literal["planar", "interleaved"] = "planar"
    normalise: bool = True  # the model's mean and scale are inside the blob


@dataclass
class OpenVinoOptions(TargetConfig):
    # This key chooses the converter that makes the IR, not what runs the result.
    engine: Literal["tfzoo", "mo"] = field(
        default="tfzoo", metadata={ERROR_ELSEWHERE: _MO_ELSEWHERE}
    )
    image: ImageConfig = field(default_factory=ImageConfig)

    @property
    def uses_model_optimizer(self) -> bool:
        return self.engine == "mo"


def as_plain_graph(config: Config) -> Config:
    """Returns the config without its treatment of detectors, which needs a whole one."""
    target = replace(OpenVinoOptions.of(config.target), engine="tfzoo", image=ImageConfig())
    return replace(config, model=replace(config.model, detector=None), target=target)
