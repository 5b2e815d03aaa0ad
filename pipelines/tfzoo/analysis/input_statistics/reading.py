"""Reads each input's statistics off the draft."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from tfzoo.analysis.input_statistics.channels import Channel, ChannelTracer
from tfzoo.analysis.input_statistics.first_layers import first_layers
from tfzoo.analysis.input_statistics.fit import Moments, fit
from tfzoo.analysis.input_statistics.recipes import fitting_recipe
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.shapes import fed_shape
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft
from tfzoo.passes.order import passes_until
from tfzoo.passes.training import batch_norm
from tfzoo.records.metadata import TrainedOn

_PICTURE_CHANNELS = (1, 3)
_PIXEL_GAINS = (1 / 300, 1 / 30)  # from a division by 255 to one by a data set's deviation
_PIXEL_MEANS = (-140, -90)


def trained_on(draft: Draft) -> dict[str, TrainedOn]:
    """Returns the statistics of each input that has any. Batch norms must be in inference mode."""
    inputs, values = _inputs(draft), draft.interpreter()
    shapes = {name: fed_shape(tensor) for tensor, name in inputs.items()}
    found: dict[str, TrainedOn] = {}
    for layer in first_layers(draft.path(), ChannelTracer(draft.graph, inputs, values), values):
        if all(channel.input in found for channel in layer.channels):
            continue
        if moments := fit(layer):
            window = layer.kernel.shape[:-2] if layer.kernel is not None else ()
            for name, own in _by_input(layer.channels, moments):
                is_picture = _is_picture(shapes[name], window, len(layer.channels))
                if own.std.any():
                    found.setdefault(name, _record(own, is_picture))
    return found


def foresee(draft: Draft) -> dict[str, TrainedOn]:
    """Returns the same for any draft with outputs, whose batch norms it switches if need be."""
    conversion = Conversion(draft)
    conversion.run([] if draft.inputs else passes_until(batch_norm.use_moving_statistics))
    return trained_on(conversion.draft)


def pixel_inputs(draft: Draft) -> list[str]:
    """Returns the inputs that the graph itself scales or centres as it would pixels up to 255."""
    inputs = _inputs(draft)
    tracer = ChannelTracer(draft.graph, inputs, draft.interpreter())
    pictures = {name for tensor, name in inputs.items() if _may_hold_pixels(fed_shape(tensor))}
    found = set()
    for layer in _opening_layers(draft, list(inputs)):
        data = layer.inputs[0]
        for channel in tracer.channels(data, max((fed_shape(data) or [3])[-1], 1)) or ():
            scaled = _PIXEL_GAINS[0] < channel.gain < _PIXEL_GAINS[1]
            centred = channel.gain == 1 and _PIXEL_MEANS[0] < channel.offset < _PIXEL_MEANS[1]
            if (scaled or centred) and channel.input in pictures:
                found.add(channel.input)
    return sorted(found)


def _opening_layers(draft: Draft, inputs: list[Tensor]) -> list[Node]:
    """Returns the layers that the inputs reach through no other."""
    kinds = op_kinds.named("Conv2D Conv3D DepthwiseConv2dNative MatMul")
    before = draft.graph.descendants(inputs, through=lambda node: node.op not in kinds)
    return [node for node in draft.path() if node.op in kinds and node.inputs[0].node in before]


def _may_hold_pixels(shape: list[int] | None) -> bool:
    return shape is None or len(shape) > 2 or _is_flat_picture(shape)


def _is_flat_picture(shape: list[int]) -> bool:
    sides = [math.sqrt(max(shape[-1], 0) / count) for count in _PICTURE_CHANNELS] if shape else []
    return any(side >= 8 and side.is_integer() for side in sides)


def _is_picture(shape: list[int] | None, window: tuple[int, ...], channels: int) -> bool:
    if shape and len(shape) == 2:
        return _is_flat_picture(shape)
    is_sequence = len(window) == 2 and min(window) == 1 < max(window)
    has_few_channels = channels in _PICTURE_CHANNELS or (shape or [0])[-1] in _PICTURE_CHANNELS
    return has_few_channels and not is_sequence


def _inputs(draft: Draft) -> dict[Tensor, str]:
    """Returns each tensor that is fed, with the name that callers know it by."""
    if draft.inputs:
        return {draft.graph[port.placeholder].out(): port.tensor for port in draft.inputs}
    read = (tensor for node in draft.path() for tensor in node.inputs)
    return {tensor: str(tensor) for tensor in read if tensor.op in op_kinds.SOURCES}


def _by_input(channels: list[Channel], moments: Moments) -> Iterator[tuple[str, Moments]]:
    """Yields each input's moments, in its own units and its own order of channels."""
    rows: dict[str, list[tuple[int | None, float, float]]] = defaultdict(list)
    for channel, mean, std in zip(channels, *moments, strict=True):
        own_mean, own_std = (mean - channel.offset) / channel.gain, std / abs(channel.gain)
        rows[channel.input].append((channel.place, own_mean, own_std))
    for name, entries in rows.items():
        by_index = {index: pair for index, *pair in entries}
        if by_index.keys() == set(range(len(by_index))):
            yield name, Moments(*np.array([by_index[i] for i in range(len(by_index))]).T)
        else:
            yield name, _pooled(Moments(*np.array([pair for _, *pair in entries]).T))


def _pooled(moments: Moments) -> Moments:
    variance = np.square(moments.std).mean(keepdims=True) + moments.mean.var()
    return Moments(moments.mean.mean(keepdims=True), np.sqrt(variance))


def _record(moments: Moments, is_picture: bool) -> TrainedOn:
    whole = _pooled(moments)
    recipe = fitting_recipe(whole.mean.item(), whole.std.item(), is_picture=is_picture)
    digits = 2 - math.floor(math.log10(moments.std[moments.std > 0].min()))

    def rounded(values: np.ndarray) -> float | list[float]:
        numbers: list[float] = (values.round(digits) + 0.0).tolist()  # adding 0 clears a -0
        return numbers if len(set(numbers)) > 1 else numbers[0]

    return TrainedOn(
        mean=rounded(moments.mean),
        std=rounded(moments.std),
        recipe=recipe.text,
        range=list(recipe.range) if recipe.range else None,
    )
