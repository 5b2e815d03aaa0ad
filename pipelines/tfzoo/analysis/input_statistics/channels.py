"""Follows the channels that a layer reads back to the model's inputs."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import fed_shape
from tfzoo.graph.uses import ARRAY_READS, ARRAY_WRITES

_KEEPS_VALUES = (
    op_kinds.CARRIERS
    | op_kinds.RESIZES
    | op_kinds.named("Cast Pad MirrorPad SpaceToBatchND CheckNumerics")
)
_MOVES_VALUES = op_kinds.RESHAPES | op_kinds.named("Transpose Slice StridedSlice Unpack")
_ARITHMETIC = op_kinds.ADDS | op_kinds.DIVISIONS | op_kinds.named("Sub Mul BiasAdd")
_COMPARISONS = op_kinds.named("Less LessEqual Greater GreaterEqual")
_MOST_STEPS = 60  # no preparation of an input is longer


class Channel(NamedTuple):
    """One channel of a tensor, which is `gain * input + offset`."""

    input: str
    place: int | None  # along the input's last axis; None where the input's channels are mixed
    gain: float = 1.0
    offset: float = 0.0


Channels = list[Channel] | None  # None where the tensor is no such function of the inputs


class ChannelTracer:
    """Traces tensors whose channels come last. `inputs` has the name of each tensor that is fed."""

    def __init__(self, graph: Graph, inputs: Mapping[Tensor, str], values: Interpreter) -> None:
        self._graph, self._inputs, self._values = graph, inputs, values

    def channels(self, tensor: Tensor, count: int, steps: int = 0) -> Channels:
        """Returns what each of the tensor's `count` channels holds."""
        if tensor in self._inputs:
            apart = _width(tensor) in (count, None)
            return [Channel(self._inputs[tensor], i if apart else None) for i in range(count)]
        node, steps = tensor.node, steps + 1
        if steps > _MOST_STEPS:
            return None
        if node.op in _KEEPS_VALUES:
            return self.channels(node.inputs[0], count, steps)
        if node.op == "IdentityN":
            return self.channels(node.inputs[tensor.port], count, steps)
        if node.op in ARRAY_READS:
            written = self._written(node)
            return self.channels(written[0], count, steps) if len(written) == 1 else None
        if node.op in _ARITHMETIC:
            return self._arithmetic(node, count, steps)
        if node.op == "ConcatV2":
            return self._joined(node, count, steps)
        if node.op == "Split":
            return self._part(tensor, count, steps)
        if node.op == "ReverseV2":
            found = self.channels(node.inputs[0], count, steps)
            return found[::-1] if found and self._is_last_axis(node.inputs[1], tensor) else found
        if node.op in _MOVES_VALUES or (node.op == "Pack" and len(node.inputs) == 1):
            return self._moved(node, count, steps)
        return None

    def mixed(self, tensor: Tensor, count: int, steps: int = 0) -> Channels:
        """Returns `count` equal channels, if all of the tensor's are one function of one input."""
        found = self.channels(tensor, _width(tensor) or 1, steps) or []
        distinct = {channel._replace(place=None) for channel in found}
        return list(distinct) * count if len(distinct) == 1 else None

    def _moved(self, node: Node, count: int, steps: int) -> Channels:
        data = node.inputs[0]
        if node.op == "StridedSlice" and _width(data) in (count, None):
            strides = self._values.constant(node.inputs[3])
            found = self.channels(data, count, steps)
            if found is None or strides is None:
                return None
            to_last_axis = node.attr("ellipsis_mask") or len(strides) == len(fed_shape(data) or ())
            return found[::-1] if to_last_axis and strides[-1] == -1 else found
        if node.op == "Transpose":
            order = self._values.constant(node.inputs[1])
            stays_last = order is not None and order[-1] == len(order) - 1
        else:
            stays_last = _width(data) == count or (_width(data) is None and node.op != "Reshape")
        return self.channels(data, count, steps) if stays_last else self.mixed(data, count, steps)

    def _arithmetic(self, node: Node, count: int, steps: int) -> Channels:
        left, right = node.inputs
        for data, other in ((left, right), (right, left)):
            if node.op == "Mul" and _is_mask(other):
                return self.channels(data, count, steps)
            numbers = self._by_channel(other, count)
            if numbers is None or (node.op in op_kinds.DIVISIONS and not numbers.all()):
                continue
            ones, zeros = np.ones(count), np.zeros(count)
            if node.op == "Mul":
                gains, offsets = numbers, zeros
            elif node.op == "Sub":
                gains, offsets = (ones, -numbers) if data == left else (-ones, numbers)
            elif node.op not in op_kinds.DIVISIONS:
                gains, offsets = ones, numbers
            elif data == left:
                gains, offsets = 1 / numbers, zeros
            else:
                return None
            found = self.channels(data, count, steps) if gains.all() else None
            return found and [
                channel._replace(gain=channel.gain * gain, offset=channel.offset * gain + offset)
                for channel, gain, offset in zip(found, gains, offsets, strict=True)
            ]
        return None

    def _by_channel(self, tensor: Tensor, count: int) -> np.ndarray | None:
        """Returns a constant's number for each channel, if it has one throughout."""
        value = self._values.constant(tensor)
        if value is None or value.dtype.kind not in "fiu" or not value.size:
            return None
        rows = value.reshape(-1, value.shape[-1] if value.ndim else 1).astype(float)
        if rows.shape[1] not in (1, count) or (rows != rows[0]).any():
            return None
        return np.broadcast_to(rows[0], count)

    def _joined(self, node: Node, count: int, steps: int) -> Channels:
        *parts, axis = node.inputs
        if not self._is_last_axis(axis, node.out()):
            found = [self.channels(part, count, steps) for part in parts]
            return found[0] if all(each == found[0] for each in found) else None
        widths = [_width(part) or count // len(parts) for part in parts]
        joined = [
            channel
            for part, width in zip(parts, widths, strict=True)
            for channel in self.channels(part, width, steps) or ()
        ]
        return joined if len(joined) == count else None

    def _part(self, tensor: Tensor, count: int, steps: int) -> Channels:
        axis, data = tensor.inputs
        if not self._is_last_axis(axis, data):
            return self.channels(data, count, steps)
        whole = self.channels(data, count * tensor.node.attr("num_split"), steps)
        return whole and whole[tensor.port * count : (tensor.port + 1) * count]

    def _is_last_axis(self, axis: Tensor, data: Tensor) -> bool:
        shape = fed_shape(data)
        return self._values.scalar(axis) in (-1, len(shape) - 1 if shape else 3)

    def _written(self, read: Node) -> list[Tensor]:
        """Returns what goes into the TensorArray that this node reads, as in `tf.map_fn`."""
        array = skip(read.inputs[0], op_kinds.CARRIERS).node
        handles = self._graph.descendants([array], through=lambda n: n.op in op_kinds.CARRIERS)
        writes = {r for node in handles for r in node.readers if r.op in ARRAY_WRITES}
        return [w.inputs[2] for w in writes if skip(w.inputs[0], op_kinds.CARRIERS).node is array]


def _width(tensor: Tensor) -> int | None:
    """Returns the size of the last axis, where the graph records it."""
    shape = fed_shape(tensor)
    return shape[-1] if shape and shape[-1] > 0 else None


def _is_mask(tensor: Tensor) -> bool:
    """Returns whether it is a sequence's mask, which clears only padding."""
    compared = skip(tensor, op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Cast"})
    return compared.op in _COMPARISONS and any(each.op == "Range" for each in compared.inputs)
