"""Chooses the steps that bring a convolution onto the engine, and builds it that way."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from tfzoo.graph.openvino import Value, floats
from tfzoo.lowering.myriad.engine import steps, tiles
from tfzoo.lowering.myriad.engine.layer import LARGEST_STRIDE, Layer, in_lanes
from tfzoo.lowering.myriad.engine.steps import Step
from tfzoo.lowering.myriad.weights import merged_groups
from tfzoo_runtime.ov import ops

Form: TypeAlias = list[Step]
# Adds the bias and the activation of these filters, which the engine merges only at once.
Finish: TypeAlias = Callable[[Value, slice], Value]

# Rough costs, in MACs of the engine. They only rank the forms of one layer.
_COPY_COST = 130
_STAGE_COST = 3e6
_WEIGHT_COST = 100
_SHAVE_MAC_COST = 12
MOST_WORK = 4  # times the layer's own
_MOST_GATHERED = 1 << 25  # values in a tensor that is larger than the layer's input
_MOST_STAGES = 128
_MOST_SHARES = 32
_FULLEST_TILE = 0.8  # of the room, since the compiler's tiles overlap
# The weights may grow by the larger of this share and this number.
_ADDED_WEIGHT_SHARE, _ADDED_WEIGHTS = 0.25, 1 << 20


def best_form(layer: Layer) -> Form | None:
    """Returns None where every form is too wasteful, or too large for the engine.

    The engine wastes most of its work on a depthwise layer, so that moves only if it looks cheaper.
    """
    if layer.suits_the_engine and tiles.inputs_fit(layer):
        return [Step(layer)]
    forms = (form for form in _forms(layer) if _is_sound(layer, form))
    best = min(forms, key=_cost, default=None)
    on_shaves = layer.macs * _SHAVE_MAC_COST + (layer.input_size + layer.output_size) * _COPY_COST
    is_depthwise = layer.groups > 1 and layer.channels == 1
    if best and is_depthwise and _cost(best) > on_shaves + 3 * _STAGE_COST:
        return None
    return best


def _forms(layer: Layer) -> Iterator[Form]:
    firsts = [Step(layer)]
    if all(axis.dilation == 1 for axis in layer.axes):
        firsts += [steps.strides_into_channels(layer, stride) for stride in _strides(layer)]
    elif all(axis.stride == 1 for axis in layer.axes):
        firsts.append(steps.dilation_into_rows(layer))
    for first in firsts:
        for stride in _strides(first.layer):
            sizes = (steps.piece_sizes(axis, stride) for axis in first.layer.axes)
            for kernel in itertools.product(*sizes):
                yield [first, steps.taps_into_channels(first.layer, stride, kernel)]


def _strides(layer: Layer) -> list[int]:
    """Returns the strides that the engine could keep. One of a single window does not count."""
    common = math.gcd(*(axis.stride for axis in layer.axes if axis.outputs > 1)) or 1
    return [stride for stride in range(1, LARGEST_STRIDE + 1) if common % stride == 0]


def _is_sound(layer: Layer, form: Form) -> bool:
    left = form[-1].layer
    return (
        tiles.inputs_fit(left)
        and left.macs <= MOST_WORK * layer.macs
        and adds_few_weights(layer.weights, left.weights)
        and left.input_size <= max(_MOST_GATHERED, 2 * layer.input_size)
        and sum(step.stages for step in form) <= _MOST_STAGES
    )


def adds_few_weights(before: int, after: int) -> bool:
    return after - before <= max(_ADDED_WEIGHT_SHARE * before, _ADDED_WEIGHTS)


def _cost(form: Form) -> float:
    left = form[-1].layer
    moves = sum(step.copied * _COPY_COST + step.stages * _STAGE_COST for step in form)
    sums = (tiles.partial_sums(left) - 1) * (2 * left.output_size * _COPY_COST + 2 * _STAGE_COST)
    return moves + sums + left.engine_macs + left.weights * _WEIGHT_COST


def filter_shares(layer: Layer, cmx_slices: int) -> list[slice]:
    """Returns the filters of each convolution that the layer must become for its tiles to fit."""
    most = tiles.most_filters(layer, cmx_slices)
    if layer.groups > 1 or not most < layer.filters <= most * _MOST_SHARES:
        return [slice(None)]
    count = math.ceil(layer.filters / most / _FULLEST_TILE)
    each = min(in_lanes(math.ceil(layer.filters / count)), most)
    return [slice(first, first + each) for first in range(0, layer.filters, each)]


def build(form: Form, cmx_slices: int, data: Value, kernel: np.ndarray, finish: Finish) -> Value:
    for step in form:
        data, kernel = step.on_input(data), step.on_kernel(kernel)
    layer = form[-1].layer
    shares = [
        finish(_convolution(layer, data, kernel[:, filters]), filters)
        for filters in filter_shares(layer, cmx_slices)
    ]
    result = ops.concat(shares, 1).output(0) if len(shares) > 1 else shares[0]
    for step in reversed(form):
        result = step.on_output(result)
    return result


def _convolution(layer: Layer, data: Value, kernel: np.ndarray) -> Value:
    if layer.channels * layer.filters > 1:  # the compiler itself merges only depthwise groups
        kernel = merged_groups(kernel, layer.groups_at_once)
    settings = zip(*((a.stride, a.before, a.after, a.dilation) for a in layer.axes), strict=True)
    if len(kernel) == 1:
        return ops.convolution(data, floats(kernel[0]), *settings).output(0)
    return ops.group_convolution(data, floats(kernel), *settings).output(0)
