"""Stages that combine the values along some axes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tfzoo_runtime.blob.memory import widened
from tfzoo_runtime.blob.stages.kind import Kind, Operands, Step, Trace, require_shape


def _reduce(operands: Operands, function: Callable[..., np.ndarray]) -> Step:
    """It follows ref_reduce. GT/stages/reduce.cpp numbers the axes as they are stored."""
    source, target, listed = operands.tensors(3)
    axes = tuple(source.axis(int(index)) for index in listed.constant()[: source.array.ndim])
    same_rank = source.array.ndim == target.array.ndim
    output = target.arranged(source.axes) if same_rank else target.array
    return Step(lambda _: function(widened(source.array), axes).reshape(output.shape), output)


def _softmax(operands: Operands) -> Step:
    """It follows ref_softMax, which subtracts the maximum first."""
    source, target = operands.tensors(2)
    axis, output = source.axis(operands.parameters.word()), target.arranged(source.axes)
    require_shape(output, source.array.shape)

    def compute(_: Trace | None) -> np.ndarray:
        values = widened(source.array)
        powers = np.exp(values - values.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)

    return Step(compute, output)


def _mean_and_variance(operands: Operands) -> Step:
    """It follows refMVN, which adds epsilon outside the root."""
    divides, across_channels, epsilon = operands.parameters.unpack("2if")
    images, output = (tensor.arranged("NCHW") for tensor in operands.tensors(2))
    require_shape(output, images.shape)
    axes = (1, 2, 3) if across_channels else (2, 3)

    def compute(_: Trace | None) -> np.ndarray:
        values = widened(images)
        centred = values - values.mean(axes, keepdims=True)
        return centred / (values.std(axes, keepdims=True) + epsilon) if divides else centred

    return Step(compute, output)


def _unit_length(operands: Operands) -> Step:
    """It follows refNormalize, which adds epsilon inside the root."""
    across_plane, one_scale, epsilon = operands.parameters.unpack("2if")
    source, target, weights = operands.tensors(3)
    images, output = source.arranged("NCHW"), target.arranged("NCHW")
    require_shape(output, images.shape)
    count = 1 if one_scale else images.shape[1]
    scales = widened(weights.constant()[:count]).reshape(count, 1, 1)

    def compute(_: Trace | None) -> np.ndarray:
        values = widened(images)
        squares = np.square(values).sum((1, 2, 3) if across_plane else 1, keepdims=True)
        return values / np.sqrt(squares + epsilon) * scales

    return Step(compute, output)


KINDS = [
    Kind(3, "SoftMax", _softmax),
    Kind(35, "Normalize", _unit_length),
    Kind(62, "MVN", _mean_and_variance),
    Kind(93, "ReduceAnd", partial(_reduce, function=np.all)),
    Kind(105, "ReduceMin", partial(_reduce, function=np.min)),
    Kind(112, "ReduceMax", partial(_reduce, function=np.max)),
    Kind(113, "ReduceSum", partial(_reduce, function=np.sum)),
    Kind(114, "ReduceMean", partial(_reduce, function=np.mean)),
]
