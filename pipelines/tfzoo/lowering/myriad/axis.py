"""How the window of a convolution or a pool moves along one axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfzoo.graph.openvino import Node, shape


@dataclass(frozen=True)
class Axis:
    length: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    before: int = 0
    dilation: int = 1

    @property
    def extent(self) -> int:
        """From a window's first tap to its last."""
        return (self.kernel - 1) * self.dilation + 1

    @property
    def after(self) -> int:
        reach = (self.outputs - 1) * self.stride + self.extent
        return max(reach - self.before - self.length, 0)

    @property
    def reaches_the_end(self) -> bool:
        """Whether no further window fits."""
        return self.outputs * self.stride + self.extent > self.before + self.length


def axes_of(node: Node) -> list[Axis]:
    attributes = node.get_attributes()
    lengths, outputs = shape(node.input_value(0))[2:], shape(node.output(0))[2:]
    kernel = attributes.get("kernel") or shape(node.input_value(1))[-len(lengths) :]
    dilations = attributes.get("dilations", [1] * len(lengths))
    settings = kernel, attributes["strides"], attributes["pads_begin"], dilations
    return [Axis(*values) for values in zip(lengths, outputs, *settings, strict=True)]


def spread_out(kernel: np.ndarray, rates: Sequence[int]) -> np.ndarray:
    """Returns a dilated kernel with its zeros."""
    if max(rates) == 1:
        return kernel
    extents = (np.array(kernel.shape[-2:]) - 1) * rates + 1
    spread = np.zeros([*kernel.shape[:-2], *extents], kernel.dtype)
    spread[..., :: rates[0], :: rates[1]] = kernel
    return spread
