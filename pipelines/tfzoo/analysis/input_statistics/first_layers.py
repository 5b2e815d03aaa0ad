"""Finds each batch norm that has seen the inputs through at most one linear layer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfzoo.analysis.input_statistics.channels import Channel, Channels, ChannelTracer
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import Op, matches_at, skip
from tfzoo.graph.shapes import fed_shape
from tfzoo.graph.statistics import in_training_mode, never_updated

_PASSING = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast", "BatchToSpaceND"}
_LAYERS = op_kinds.named("Conv2D Conv3D DepthwiseConv2dNative MatMul")
_STEADIED = Op(op_kinds.ADDS, "variance", Op("Const"))
_INVERSE = Op("Rsqrt", _STEADIED)
_GAINS = (Op("Rsqrt", _STEADIED, name="gain"), Op("Mul", _INVERSE, "scale", name="gain"))
_SHIFTS = (Op("Sub", "offset", Op("Mul", "mean", "gain")), Op("Mul", Op("Neg", "mean"), "gain"))
_CENTRED = Op("Sub", "x", "mean")
_DECOMPOSED = (
    *(
        Op(op_kinds.ADDS, Op("Mul", "x", gain), shift) for gain in _GAINS for shift in _SHIFTS
    ),  # tf.nn.batch_normalization
    *(Op("Mul", _CENTRED, gain) for gain in _GAINS),
    Op(op_kinds.DIVISIONS, _CENTRED, Op("Sqrt", _STEADIED)),
    Op(op_kinds.DIVISIONS, Op("Mul", _CENTRED, "scale"), Op("Sqrt", _STEADIED)),
)
_MOST_WEIGHTS = 2**22


class FirstLayer(NamedTuple):
    """A linear layer on the inputs, with the moving statistics of its outputs."""

    channels: list[Channel]  # that it reads
    kernel: np.ndarray | None  # (*window, channels, outputs); None where there is no layer
    mean: np.ndarray  # with the layer's bias still in it
    variance: np.ndarray
    bias: np.ndarray


def first_layers(
    path: list[Node], tracer: ChannelTracer, values: Interpreter
) -> Iterator[FirstLayer]:
    """Yields them in the order of the path."""
    for node in path:
        for data, *statistics in _batch_norms(node):
            if layer := _first_layer(node, data, statistics, tracer, values):
                yield layer
                break


def _batch_norms(node: Node) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Yields the input, the mean and the variance, for each way to read it as a batch norm."""
    if node.op in op_kinds.FUSED_BATCH_NORMS and not in_training_mode(node):
        yield node.inputs[0], node.inputs[3], node.inputs[4]
    elif node.op == "BatchNormWithGlobalNormalization":
        yield node.inputs[0], node.inputs[1], node.inputs[2]
    for found in matches_at(node, *_DECOMPOSED):
        yield found["x"], found["mean"], found["variance"]


def _first_layer(
    norm: Node, data: Tensor, statistics: list[Tensor], tracer: ChannelTracer, values: Interpreter
) -> FirstLayer | None:
    mean, variance = (values.constant(tensor) for tensor in statistics)
    if mean is None or variance is None or mean.size != variance.size or never_updated(variance):
        return None
    mean, variance = mean.ravel().astype(float), variance.ravel().astype(float)
    if not (np.isfinite(mean).all() and np.isfinite(variance).all()) or variance.min() < 0:
        return None
    bias = np.zeros_like(mean)
    if channels := _channels(norm, data, len(mean), tracer):
        return FirstLayer(channels, None, mean, variance, bias)

    data = skip(data, _PASSING)
    if data.op in op_kinds.ADDS | {"BiasAdd"}:
        added = values.constant(data.inputs[1])
        if added is None or added.size != mean.size:
            return None
        data, bias = skip(data.inputs[0], _PASSING), added.ravel().astype(float)
    # The trace comes first, so that no other layer's weights are read.
    if data.op not in _LAYERS or (count := _channel_count(data.node, values)) is None:
        return None
    channels = _channels(data.node, data.inputs[0], count, tracer)
    kernel = _kernel(data.node, values) if channels else None
    if channels is None or kernel is None or kernel.shape[-2:] != (count, len(mean)):
        return None
    return FirstLayer(channels, kernel, mean, variance, bias)


def _channels(reader: Node, data: Tensor, count: int, tracer: ChannelTracer) -> Channels:
    if not reader.attr("data_format", "NHWC").startswith("NC"):
        return tracer.channels(data, count)
    moved = skip(data, op_kinds.CARRIERS | {"Pad"})
    if moved.op == "Transpose" and (fed_shape(moved.inputs[0]) or [0])[-1] == count:
        return tracer.channels(moved.inputs[0], count)
    return tracer.mixed(data, count)


def _weights(layer: Node) -> Tensor:
    """Returns the kernel as it was before any simulated quantisation."""
    weights = skip(layer.inputs[1])
    return weights.inputs[0] if weights.op.startswith("FakeQuant") else weights


def _channel_count(layer: Node, values: Interpreter) -> int | None:
    stored = skip(_weights(layer), op_kinds.CARRIERS | {"Cast", "ExpandDims"})
    shape = fed_shape(stored)
    if shape is None and (value := values.constant(stored)) is not None:
        shape = list(value.shape)
    if shape is None or len(shape) < 2 or min(shape) < 1 or np.prod(shape) > _MOST_WEIGHTS:
        return None
    return shape[-1] if layer.attr("transpose_b") else shape[-2]


def _kernel(layer: Node, values: Interpreter) -> np.ndarray | None:
    kernel = values.constant(_weights(layer))
    if kernel is None or kernel.dtype.kind != "f" or not np.isfinite(kernel).all():
        return None
    kernel = kernel.astype(float)
    if layer.op == "DepthwiseConv2dNative":
        count = kernel.shape[-2]
        if kernel.size * count > _MOST_WEIGHTS:
            return None
        each_to_its_own = np.einsum("...cm,cd->...cdm", kernel, np.eye(count))
        return each_to_its_own.reshape(*kernel.shape[:-1], -1)
    return kernel.T if layer.attr("transpose_b") else kernel
