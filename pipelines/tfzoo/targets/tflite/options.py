"""The `target.*` keys of `tflite`."""

from dataclasses import dataclass

from tfzoo.targets.int8.options import PrecisionOptions
from tfzoo.targets.portable.options import ShapeOptions


@dataclass
class TfliteOptions(ShapeOptions, PrecisionOptions):
    detection_op: bool = True
    """End an SSD in TFLite's own detection op."""
