"""A converted model's weights, and how channels flow between them, in no format's own terms."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tfzoo.graph.walk import reachable

FULL_LEVELS = 127  # on each side of zero
_HALF_LEVELS = 64


class Link(NamedTuple):
    """The tensors of an op, such as a ReLU, through which a channel's positive factor passes."""

    tensors: Sequence[str]
    channel_axis: int | None = None  # of an op that mixes values along the other axes


@dataclass(eq=False)
class Layer:
    """A convolution or a dense layer that shares its weights with no other op."""

    name: str
    input: str
    output: str
    channel_axis: int  # of both tensors
    stored: np.ndarray  # the back end's own copy of the kernel, which calibration edits
    axes: Sequence[int]  # those of `stored` for the outputs, the inputs and then the taps
    groups: int = 1
    bias: np.ndarray | None = None
    levels: int = FULL_LEVELS
    per_channel: bool = True  # whether each output has its own range of weights

    @property
    def kernel(self) -> np.ndarray:
        """A view of the weights, with the outputs first and the inputs of one group second."""
        return self.stored.transpose(self.axes)

    @property
    def input_channels(self) -> int:
        return int(self.groups * self.kernel.shape[1])

    def by_weight(self, of_inputs: np.ndarray) -> np.ndarray:
        """Arranges a value for each input channel as the kernel's first two axes are."""
        return of_inputs.reshape(self.groups, -1).repeat(len(self.kernel) // self.groups, 0)


def levels_for_x86(layer: Layer) -> int:
    """Without VNNI, a CPU sums pairs of products in 16 bits, which weights of 8 bits overflow.

    Its depthwise kernels sum in 32 bits.
    """
    is_depthwise = layer.groups > 1 and layer.kernel.shape[:2] == (layer.groups, 1)
    return FULL_LEVELS if is_depthwise else _HALF_LEVELS


@dataclass
class Flow:
    """What a back end tells of its model. Each op is a layer, a link, or pins its tensors."""

    ends: Collection[str]  # the model's inputs and outputs
    layers: list[Layer] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    pinned: set[str] = field(default_factory=set)  # tensors whose values must not change


class Stream(NamedTuple):
    """Tensors that links join, such as all the sums in one stage of a residual network."""

    tensors: Collection[str]
    makers: list[Layer]
    readers: list[Layer]
    channel_axis: int


def streams(flow: Flow) -> Iterable[Stream]:
    """Yields those that touch a layer, and whose ops agree on where the channels are."""
    neighbours: dict[str, list[str]] = {}
    for link in flow.links:
        for tensor in link.tensors:
            neighbours.setdefault(tensor, []).extend(link.tensors)
    seen: set[str] = set()
    for start in (tensor for layer in flow.layers for tensor in (layer.input, layer.output)):
        if start in seen:
            continue
        seen |= (tensors := set(reachable([start], lambda each: neighbours.get(each, ()))))
        makers = [layer for layer in flow.layers if layer.output in tensors]
        readers = [layer for layer in flow.layers if layer.input in tensors]
        axes = {link.channel_axis for link in flow.links if link.tensors[0] in tensors} - {None}
        axes |= {layer.channel_axis for layer in makers + readers}
        if len(axes) == 1:
            yield Stream(tensors, makers, readers, (makers + readers)[0].channel_axis)
