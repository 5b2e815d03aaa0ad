"""The `target.*` keys of `tflite`."""

from dataclasses import dataclass

from tfzoo.targets.portable.options import ShapeOptions


@dataclass
class TfliteOptions(ShapeOptions):
    detection_op: bool = True
    """End an SSD in TFLite's own detection op."""
