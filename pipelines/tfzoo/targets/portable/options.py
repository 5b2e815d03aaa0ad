"""The `target.*` keys that several targets share."""

from dataclasses import dataclass

from tfzoo.config.target import TargetConfig


@dataclass
class ShapeOptions(TargetConfig):
    static_shapes: bool = False
    """[Fix every size](portable.md), and take a detector's loops out."""
