"""The `target.*` keys of `onnx`."""

from dataclasses import dataclass
from typing import Literal

from tfzoo.targets.portable.options import ShapeOptions

OPSETS = range(13, 19)  # from the first with ranges by channel, to the last that tf2onnx writes


@dataclass
class OnnxOptions(ShapeOptions):
    opset: int = 17
    layout: Literal["nhwc", "nchw"] = "nhwc"  # of the file's inputs and outputs with four axes
