"""Reads a plain convolution with its bias, and writes one."""

from typing import NamedTuple

import numpy as np

from tfzoo.graph import Node, Tensor
from tfzoo.graph.terms import Term
from tfzoo.lowering.speedups.editor import Editor

CHANNEL_BLOCK = 16  # the runtimes compute channels in blocks of up to this many


class Convolution(NamedTuple):
    """A 2-D convolution with constant weights and no dilation."""

    x: Tensor
    kernel: np.ndarray
    strides: tuple[int, int]
    padding: str  # SAME or VALID

    @classmethod
    def at(cls, node: Node) -> "Convolution | None":
        if node.op != "Conv2D" or node.inputs[1].op != "Const":
            return None
        is_plain = max(node.attr("dilations", [1])) == 1 and node.attr("padding") != "EXPLICIT"
        if not is_plain or node.attr("data_format", "NHWC") != "NHWC":
            return None
        _, down, across, _ = node.attr("strides")
        return cls(node.inputs[0], node.inputs[1].node.value, (down, across), node.attr("padding"))

    @property
    def window(self) -> tuple[int, ...]:
        return self.kernel.shape[:2]

    def is_ungrouped(self, editor: Editor) -> bool:
        shape = editor.shape(self.x)
        return shape is not None and set(shape[-1]) == {self.kernel.shape[2]}

    def of(self, x: Term) -> Term:
        strides = [1, *self.strides, 1]
        return x.op("Conv2D", self.kernel, strides=strides, padding=self.padding)


def bias_of(node: Node) -> np.ndarray | None:
    """Returns the constant that a BiasAdd adds along the last axis."""
    is_biased = node.op == "BiasAdd" and node.attr("data_format", "NHWC") == "NHWC"
    return node.inputs[1].node.value if is_biased and node.inputs[1].op == "Const" else None


def in_whole_blocks(channels: int) -> int:
    """Returns how many channels a runtime computes for a layer that has this many."""
    return -(-channels // CHANNEL_BLOCK) * CHANNEL_BLOCK


def with_bias(editor: Editor, layer: Node) -> tuple[Node, np.ndarray]:
    """Returns the layer's last node, and the bias that it adds, which may be zeros."""
    if editor.is_private(layer.out()) and (bias := bias_of(*layer.readers)) is not None:
        return next(iter(layer.readers)), bias
    return layer, np.zeros(layer.inputs[1].node.value_shape[-1], np.float32)
