"""The form in which a blob takes its image."""

from dataclasses import dataclass
from typing import Literal


@dataclass
class BlobImageConfig:
    """`target.image` says how a blob takes its image. `tfzoo.load` adapts to it."""

    dtype: Literal["uint8", "float16"] = "uint8"
    """The type of the image that a blob takes."""
    channels: Literal["rgb", "bgr"] = "rgb"
    """The order of its colours."""
    layout: Literal["planar", "interleaved"] = "planar"
    """`planar` is one colour after the other, and `interleaved` one pixel after the other."""
    normalise: bool = True
    """Put the model's mean and scale inside the blob."""
