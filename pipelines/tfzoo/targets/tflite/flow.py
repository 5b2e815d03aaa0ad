"""Describes a TFLite file's layers to INT8's calibration, and stores the weights that it gives."""

from collections.abc import Iterable
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.int8.calibration.layers import Flow, Layer, Link
from tfzoo.targets.int8.calibration.plan import Weights
from tfzoo.targets.tflite.flatbuffer import Flatbuffer

_KERNEL_AXES = {
    "CONV_2D": (0, 3, 1, 2),
    "DEPTHWISE_CONV_2D": (3, 0, 1, 2),
    "FULLY_CONNECTED": (0, 1),
}
_LINKS = {"RELU", "LEAKY_RELU", "ADD", "MAX_POOL_2D", "AVERAGE_POOL_2D", "PAD"}
_UNBOUNDED = (schema.ActivationFunctionType.NONE, schema.ActivationFunctionType.RELU)


def flow_of(model: Flatbuffer) -> Flow:
    """Its tensors are named by their numbers."""
    flow, unshared = Flow({*map(str, model.ends)}), model.unshared_floats()
    for operator in model.operators:
        kind, given = model.kind(operator), [each for each in operator.inputs if each >= 0]
        operands = given if kind == "ADD" else given[:1]
        fused = getattr(operator.builtinOptions, "fusedActivationFunction", _UNBOUNDED[0])
        if kind in _KERNEL_AXES and given[1] in unshared:
            flow.layers.append(layer := _layer(model, operator))
            if len(given) > 2 and given[2] in unshared:
                layer.bias = model.floats(given[2]).copy()
            if fused not in _UNBOUNDED or (len(given) > 2 and layer.bias is None):
                flow.pinned.add(layer.output)
        elif kind in _LINKS and fused in _UNBOUNDED and not any(map(model.is_constant, operands)):
            flow.links.append(Link([*map(str, [*operands, *operator.outputs])]))
        else:
            flow.pinned.update(map(str, [*given, *operator.outputs]))
    return flow


def store(model: Flatbuffer, weights: Iterable[Weights]) -> None:
    for each in weights:
        operator = model.makers[int(each.layer.output)]
        model.set_floats(operator.inputs[1], each.kernel)
        if each.bias is not None:
            model.set_floats(operator.inputs[2], each.bias)


def _layer(model: Flatbuffer, operator: Any) -> Layer:
    kind, (source, weights) = model.kind(operator), operator.inputs[:2]
    kernel, axes = model.floats(weights).copy(), _KERNEL_AXES[kind]
    layer = Layer(model.name(operator), str(source), str(operator.outputs[0]), -1, kernel, axes)
    if kind == "FULLY_CONNECTED":
        layer.per_channel = False
    elif sizes := model.shape(source):
        layer.groups = max(sizes[-1] // layer.kernel.shape[1], 1)
    return layer
