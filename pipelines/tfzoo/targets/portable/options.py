"""The `target.*` keys that several targets share."""

from dataclasses import dataclass, replace

from tfzoo.config.schema import Config
from tfzoo.config.target import TargetConfig


@dataclass
class ShapeOptions(TargetConfig):
    static_shapes: bool = False
    """[Fix every size](portable.md), and take a detector's loops out."""


def without_detector(config: Config) -> Config:
    """Returns the config for a cut of the model, which is no whole detector."""
    return replace(config, model=replace(config.model, detector=None))
