"""The `target.*` keys that the passes of several targets read."""

from dataclasses import dataclass, field
from typing import Literal

from tfzoo.config.fields import at_least
from tfzoo.config.target import TargetConfig

# In an option's metadata: the error that setting it on another target gives, in place of a note.
ERROR_ELSEWHERE = "error_elsewhere"
_INT8_ELSEWHERE = (
    "target.precision is for target=ir, target=onnx and target=tflite. "
    "Take one of those, or leave target.precision out."
)


@dataclass
class PrecisionOptions(TargetConfig):
    precision: Literal["float32", "float16", "int8_weights", "int8"] = field(
        default="float32", metadata={ERROR_ELSEWHERE: _INT8_ELSEWHERE}
    )
    """`int8` [quantises](targets.md#int8) the result, and needs `model.data`. `float16` and
    `int8_weights` only store the weights in fewer bits, and need no data."""
    calibration_samples: int = at_least(1, default=100)
    """The most samples from which INT8 learns its ranges. It never takes more than half."""
    min_held_out: int = at_least(1, default=20)
    """The fewest other samples on which INT8 may be evaluated. Fewer are a
    [doubt](checking.md#doubts)."""
    max_size_share: float = 0.5
    """The largest share of their size in float32 that an INT8 result's weights may take."""
    search_seconds: int = at_least(0, default=120)
    """After this time, INT8 tries no further choice of layers to keep in float32."""

    @property
    def is_int8(self) -> bool:
        return self.precision == "int8"

    @property
    def compresses_weights(self) -> bool:
        return self.precision in ("float16", "int8_weights")


@dataclass
class ShapeOptions(TargetConfig):
    static_shapes: bool = False
    """[Fix every size](targets.md#static-shapes), and take a detector's loops out."""


@dataclass
class DeviceOptions(TargetConfig):
    device: Literal["coral", "android", "jetson"] | None = None
    """Hold the result to [this device's rules](devices.md). The preset of that name sets it."""


@dataclass
class DetectionOpOptions(TargetConfig):
    detection_op: bool = True
    """End an SSD in TFLite's own detection op."""
