"""The `target.*` keys of `onnx`."""

from dataclasses import dataclass
from typing import Literal

from tfzoo.lowering.options import DeviceOptions, PrecisionOptions, ShapeOptions

OPSETS = range(13, 19)  # from the first with ranges by channel, to the last that tf2onnx writes


@dataclass
class OnnxOptions(DeviceOptions, ShapeOptions, PrecisionOptions):
    opset: int | None = None
    """The version of ONNX's operators, from 13 to 18. By default it is the lowest that serves."""
    layout: Literal["nhwc", "nchw"] = "nhwc"
    """With `nchw`, the file's inputs and outputs of four axes have their channels first."""
