"""A weighted layer, and two ways to store it more exactly than by rounding each number to FP16."""

import math
from dataclasses import dataclass

import numpy as np

from tfzoo.graph.openvino import (
    Model,
    Node,
    Value,
    constant_input,
    consumers,
    create,
    floats,
    integers,
    kind,
    opset,
    reshaped,
    shape,
    sliced,
)
from tfzoo.lowering.myriad.extract import rounded
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.probe import ModelProbe
from tfzoo_runtime.ov import ops

_KINDS = {"Convolution", "ConvolutionBackpropData", "GroupConvolution", "MatMul"}
_MOST_MERGED_INPUTS = 32  # the compiler makes stages for each group, so small groups are merged
_JUST_ABOVE_ONE = 1 + 2.0**-12  # which is 1 in FP16; a clamp's bounds have to differ


@dataclass(frozen=True)
class Layer:
    """A convolution or a dense layer with constant weights."""

    product: Node
    addition: Node  # of a bias with one value for each channel; None where it has none

    @property
    def weights(self) -> np.ndarray:
        return constant_input(self.product, 1)

    @property
    def bias(self) -> np.ndarray:
        return constant_input(self.addition, 1)


def layers_of(device: list[Part]) -> list[Layer]:
    products = (node for part in device for node in part.nodes if _is_weighted(node))
    return [Layer(node, _addition_of(node)) for node in products]


def _is_weighted(node: Node) -> bool:
    if kind(node) not in _KINDS or (weights := constant_input(node, 1)) is None:
        return False
    is_matrix = weights.ndim == 2 and not node.get_attributes().get("transpose_a")
    return is_matrix or kind(node) != "MatMul"


def _channel_axis(product: Node) -> int:
    return len(shape(product.output(0))) - 1 if kind(product) == "MatMul" else 1


def _addition_of(product: Node) -> Node | None:
    user, *others = consumers(product.output(0))
    if others or kind(user) != "Add" or (bias := constant_input(user, 1)) is None:
        return None
    sizes, axis = shape(product.output(0)), _channel_axis(product)
    aligned = [1] * (len(sizes) - bias.ndim) + list(bias.shape)
    per_channel = [size if each == axis else 1 for each, size in enumerate(sizes)]
    return user if aligned == per_channel else None


def corrected_biases(
    model: Model, layers: list[Layer], runs: list[list[np.ndarray]]
) -> dict[Layer, np.ndarray]:
    """Returns biases that make up for the mean of the error that rounding the weights causes."""
    biased = [layer for layer in layers if layer.addition]
    if not biased:
        return {}
    probe = ModelProbe(model)
    means = []
    for layer in biased:
        twin = probe.twin(layer.product.output(0)).get_node()
        data, _, *rest = twin.input_values()
        lost = floats(layer.weights - rounded(layer.weights))
        error = create(kind(twin), [data, lost, *rest], twin.get_attributes(), opset=opset(twin))
        axes = [axis for axis in range(len(shape(twin.output(0)))) if axis != _channel_axis(twin)]
        means.append(ops.reduce_mean(error, integers(axes)).output(0))
    by_layer = zip(*probe.run_each(means, runs), strict=True)
    return {
        layer: layer.bias + np.nan_to_num(np.mean(shifts, axis=0)).reshape(layer.bias.shape)
        for layer, shifts in zip(biased, by_layer, strict=True)
    }


def split_in_two(layer: Layer) -> None:
    """Stores each weight as its FP16 value and the remainder, which together have 22 bits.

    The layer reads its input twice, and a channel of ones for the remainder of its bias. It has to
    stay one layer: the remainder's share would vanish if it were added to a sum in FP16.
    """
    product, weights = layer.product, layer.weights
    remainder = (layer.bias - rounded(layer.bias)).ravel() if layer.addition else np.zeros(1)
    if kind(product) == "MatMul":
        is_transposed = product.get_attributes()["transpose_b"]
        rows = _in_two(weights if is_transposed else weights.T, remainder, ())
        kernel = rows if is_transposed else rows.T
    elif kind(product) == "ConvolutionBackpropData":  # no tap of it reaches every output
        remainder = np.zeros(1)
        kernel = _in_two(weights.swapaxes(0, 1), remainder, ()).swapaxes(0, 1)
    else:
        if (tap := _unpadded_tap(product)) is None:
            remainder = np.zeros(1)
        kernel = _merged(weights) if kind(product) == "GroupConvolution" else weights[None]
        filters = _in_two(kernel.reshape(-1, *kernel.shape[2:]), remainder, tap or ())
        kernel = filters.reshape(*kernel.shape[:2], *filters.shape[1:])
        kernel = kernel if kind(product) == "GroupConvolution" else kernel[0]
    groups = len(kernel) if kind(product) == "GroupConvolution" else 1
    data = _twice(product.input_value(0), _channel_axis(product), groups, bool(remainder.any()))
    _name_after(product, data)
    product.input(0).replace_source_output(data)
    product.input(1).replace_source_output(floats(kernel).output(0))
    product.validate_and_infer_types()


def _in_two(filters: np.ndarray, remainder: np.ndarray, tap: tuple[int, ...]) -> np.ndarray:
    """Takes and returns [outputs, inputs, *taps]. A bias's remainder goes to one more input."""
    high = rounded(filters).astype(np.float32)
    parts = [high, filters - high]
    if remainder.any():
        for_ones = np.zeros_like(filters[:, :1])
        np.moveaxis(for_ones, 0, -1)[(0, *tap)] = remainder
        parts.append(for_ones)
    return np.concatenate(parts, axis=1)


def _unpadded_tap(convolution: Node) -> tuple[int, ...] | None:
    """Returns a position in the kernel that never lies over the padding, if there is one."""
    attributes = convolution.get_attributes()
    before, after = (
        shape(each)[2:] for each in (convolution.input_value(0), convolution.output(0))
    )
    tap = []
    for axis, taps in enumerate(shape(convolution.input_value(1))[-len(before) :]):
        first = np.arange(taps) * attributes["dilations"][axis] - attributes["pads_begin"][axis]
        last = first + (after[axis] - 1) * attributes["strides"][axis]
        tap += np.flatnonzero((first >= 0) & (last < before[axis]))[:1].tolist()
    return tuple(tap) if len(tap) == len(before) else None


def _merged(kernel: np.ndarray) -> np.ndarray:
    groups, _, inputs = kernel.shape[:3]
    counts = range(1, max(_MOST_MERGED_INPUTS // inputs, 1) + 1)
    return merged_groups(kernel, max(each for each in counts if groups % each == 0))


def merged_groups(kernel: np.ndarray, count: int) -> np.ndarray:
    """Returns an equal kernel [groups, outputs, inputs, *taps] with `count` groups in each."""
    if count == 1:
        return kernel
    groups, outputs, inputs, *taps = kernel.shape
    blocks = kernel.reshape(groups // count, count, outputs, 1, inputs, math.prod(taps))
    diagonal = np.eye(count, dtype=np.float32).reshape(count, 1, count, 1, 1)
    return (blocks * diagonal).reshape(-1, count * outputs, count * inputs, *taps)


def _twice(data: Value, axis: int, groups: int, with_ones: bool) -> Value:
    """Returns each group's channels twice, followed by a channel of ones if that is wanted."""
    if groups > 1:
        batch, channels, *plane = shape(data)
        grouped = reshaped(data, [batch, groups, channels // groups, math.prod(plane)])
        doubled = _twice(grouped, 2, 1, with_ones)
        return reshaped(doubled, [batch, groups * shape(doubled)[2], *plane])
    parts = [data, data]
    if with_ones:
        first = [range(1 if each == axis else size) for each, size in enumerate(shape(data))]
        # A constant would tie the layer to one batch size.
        parts.append(ops.clamp(sliced(data, first), 1.0, _JUST_ABOVE_ONE).output(0))
    return ops.concat(parts, axis).output(0)


def _name_after(product: Node, data: Value) -> None:
    """Names the new layers that lie between the product's present input and `data`."""
    pending = [data]
    while pending:
        value = pending.pop()
        if value != product.input_value(0) and kind(node := value.get_node()) != "Constant":
            node.set_friendly_name(f"{product.get_friendly_name()}/{kind(node)}")
            pending += node.input_values()
