"""Describes an IR's layers to INT8's calibration, and stores the weights that it gives."""

from collections.abc import Iterable

import numpy as np

from tfzoo.graph.openvino import (
    Model,
    Node,
    Value,
    constant,
    constant_input,
    consumers,
    is_constant,
    is_float,
    kind,
    shape,
    users,
    variable_inputs,
)
from tfzoo.targets.int8.calibration.layers import FULL_LEVELS, Flow, Layer, Link, levels_for_x86
from tfzoo.targets.int8.calibration.plan import Weights

ROUNDING = "FakeQuantize"
_POOLS = ("MaxPool", "AvgPool")


def name_of(value: Value) -> str:
    return f"{value.get_node().get_friendly_name()}:{value.get_index()}"


def flow_of(model: Model) -> Flow:
    results = (result.input_value(0) for result in model.get_results())
    flow = Flow({*map(name_of, [*model.inputs, *results])})
    biases: set[Node] = set()
    for node in model.get_ordered_ops():
        if layer := _layer(node):
            flow.layers.append(layer)
            if (bias := _bias_after(node, layer)) is not None:
                layer.bias = constant_input(bias, 1).flatten()
                biases.add(bias)
        elif node in biases or _passes_factors(node):
            tensors = map(name_of, [*variable_inputs(node), node.output(0)])
            flow.links.append(Link(list(tensors), 1 if kind(node) in _POOLS else None))
        else:
            flow.pinned.update(map(name_of, [*node.input_values(), *node.outputs()]))
    return flow


def store(model: Model, weights: Iterable[Weights]) -> None:
    """The model has a rounding on the weights of each layer that is to be in INT8."""
    nodes = {node.get_friendly_name(): node for node in model.get_ops()}
    for each in weights:
        layer = nodes[each.layer.name]
        rounding, sizes = layer.input_value(1).get_node(), shape(layer.input_value(1))
        if each.steps is None:
            _set_input(layer, 1, each.kernel.reshape(sizes))
        else:
            _set_input(rounding, 0, each.kernel.reshape(sizes))
            limit = FULL_LEVELS * each.steps
            if kind(layer) == "GroupConvolution":
                limit = limit.reshape(*sizes[:2], *limit.shape[1:])
            set_limits(rounding, -limit, limit)
        if each.bias is not None:
            (bias,) = users(layer)
            _set_input(bias, 1, each.bias.reshape(shape(bias.input_value(1))))


def set_limits(rounding: Node, low: np.ndarray, high: np.ndarray) -> None:
    for port, limit in enumerate((low, high, low, high), 1):
        _set_input(rounding, port, limit)


def _set_input(node: Node, port: int, value: np.ndarray) -> None:
    node.input(port).replace_source_output(constant(np.asarray(value, np.float32)).output(0))


def _layer(node: Node) -> Layer | None:
    if kind(node) not in ("Convolution", "GroupConvolution", "MatMul") or not _is_own(node, 1):
        return None
    kernel, groups, axis = constant_input(node, 1).copy(), 1, 1
    if kind(node) == "GroupConvolution":
        groups, kernel = len(kernel), kernel.reshape(-1, *kernel.shape[2:])
    axes = tuple(range(kernel.ndim))
    if kind(node) == "MatMul":
        given = node.get_attributes()
        if given["transpose_a"] or kernel.ndim != 2:
            return None
        axis, axes = -1, (0, 1) if given["transpose_b"] else (1, 0)
    tensors = name_of(node.input_value(0)), name_of(node.output(0))
    layer = Layer(node.get_friendly_name(), *tensors, axis, kernel, axes, groups)
    layer.levels = levels_for_x86(layer)
    return layer


def _bias_after(node: Node, layer: Layer) -> Node | None:
    """Returns the layer's only reader, if that adds a constant to each channel."""
    readers = users(node)
    if [kind(each) for each in readers] != ["Add"] or not _is_own(readers[0], 1):
        return None
    # A convolution's result has an axis after the channels for each axis of the taps.
    wanted = (len(layer.kernel), *[1] * (layer.kernel.ndim - 2))
    bias = constant_input(readers[0], 1)
    fits = bias.size == wanted[0] and bias.shape[-len(wanted) :] == wanted
    return readers[0] if fits else None


def _is_own(node: Node, port: int) -> bool:
    """Returns whether this input is a constant of floats that nothing else reads."""
    value = node.input_value(port)
    return is_constant(value) and is_float(value) and len(consumers(value)) == 1


def _passes_factors(node: Node) -> bool:
    varying = len(variable_inputs(node))
    if kind(node) == "Pad":
        return varying == 1 and not np.any(constant_input(node, 3))  # with zeros
    return kind(node) in ("Relu", "Add", *_POOLS) and varying == node.get_input_size()
