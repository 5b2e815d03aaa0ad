"""Rewrites the convolutions that the compiler would give to the shaves, or fill with zeros."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from tfzoo.graph.openvino import (
    CONVOLUTIONS,
    Model,
    Node,
    Value,
    constant_input,
    consumers,
    create,
    floats,
    is_constant,
    kind,
    opset,
    shape,
    variable_inputs,
)
from tfzoo.lowering.myriad.axis import Axis, axes_of, spread_out
from tfzoo.lowering.myriad.engine import forms, steps
from tfzoo.lowering.myriad.engine.edits import Editor
from tfzoo.lowering.myriad.engine.layer import Layer
from tfzoo.lowering.myriad.faults import compiler_converts
from tfzoo.lowering.myriad.support import TRANSPOSED

_MERGED_BEHIND = ("Add", "Clamp", "Multiply", "PRelu", "Relu", "Subtract")


def rewrite_plain(model: Model, editor: Editor) -> None:
    def edit(node: Node) -> None:
        if (kernel := _grouped_kernel(node)) is None:
            return
        groups, filters, channels = kernel.shape[:3]
        layer = Layer(shape(node.output(0))[0], groups, channels, filters, *_axes(node))
        is_whole = len(forms.filter_shares(layer, editor.cmx_slices)) == 1
        is_undilated = max(node.get_attributes()["dilations"]) == 1
        if layer.suits_the_engine and is_undilated and is_whole:
            return
        if form := forms.best_form(layer):
            tail = _tail(node)
            operands = node.input_value(0), kernel, partial(_finish, tail, 1)
            build = partial(forms.build, form, editor.cmx_slices, *operands)
            editor.replace(node, (tail or [node])[-1], build)

    editor.visit(model, CONVOLUTIONS - TRANSPOSED, edit)


def rewrite_transposed(model: Model, editor: Editor) -> None:
    """Each phase of the output is a small convolution of its own, and depth to space joins them.

    The compiler takes few transposed layers, and puts zeros between all their input's values.
    """

    def edit(node: Node) -> None:
        if (kernel := _grouped_kernel(node)) is None:
            return
        axes, tail = axes_of(node), _tail(node)
        blocks, (down, across) = [axis.stride for axis in axes], map(_phase_axis, axes)
        groups, channels, filters = kernel.shape[:3]
        batch, phases = shape(node.output(0))[0], math.prod(blocks)
        layer = Layer(batch, groups, channels, filters * phases, down, across)
        if forms.adds_few_weights(kernel.size, layer.weights):
            gains = phases > 1 or not compiler_converts(node)
        else:
            gains = layer.weights <= forms.MOST_WORK * kernel.size and not compiler_converts(node)
        if not gains or not (form := forms.best_form(layer)):
            return

        def build() -> Value:
            operands = node.input_value(0), _by_phase(kernel, axes), partial(_finish, tail, phases)
            result = forms.build(form, editor.cmx_slices, *operands)
            result = steps.cropped(result, [range(down.outputs), range(across.outputs)])
            item = [groups * filters, down.outputs * blocks[0], across.outputs * blocks[1]]
            whole = steps.interleaved(result, blocks, item)
            return steps.cropped(whole, [range(axis.outputs) for axis in axes])

        editor.replace(node, (tail or [node])[-1], build)

    editor.visit(model, TRANSPOSED, edit)


def _grouped_kernel(node: Node) -> np.ndarray | None:
    kernel = constant_input(node, 1)
    pads = node.get_attributes()["pads_begin"]
    if kernel is None or len(pads) != 2 or min(pads) < 0:
        return None
    return kernel if kernel.ndim == 5 else kernel[None]


def _axes(node: Node) -> list[Axis]:
    """A single tap has no dilation."""
    return [replace(axis, dilation=1) if axis.kernel == 1 else axis for axis in axes_of(node)]


def _phase_axis(axis: Axis) -> Axis:
    """Returns the axis of the convolution that makes every phase of a transposed one's output."""
    before = max((axis.extent - 1 - axis.before) // axis.stride, 0)
    after = (axis.stride - 1 + axis.before) // axis.stride
    return Axis(axis.length, math.ceil(axis.outputs / axis.stride), before + 1 + after, 1, before)


def _by_phase(kernel: np.ndarray, axes: list[Axis]) -> np.ndarray:
    """Takes [groups, channels, filters, height, width], and returns a filter for each phase."""
    kernel = spread_out(kernel, [axis.dilation for axis in axes]).swapaxes(1, 2)
    kernel = np.pad(kernel, [(0, 0)] * 3 + [(0, 1)] * 2)  # a zero, for a phase that lacks a tap
    taps = []
    for axis in axes:
        new = _phase_axis(axis)
        shifts = (np.arange(new.kernel) - new.before) * axis.stride
        index = np.arange(axis.stride)[:, None] + axis.before - shifts
        taps.append(np.where((index >= 0) & (index < axis.extent), index, -1))
    picked = kernel[..., taps[0][:, None, :, None], taps[1][None, :, None, :]]
    groups, _, channels, _, _, height, width = picked.shape
    return picked.transpose(0, 1, 3, 4, 2, 5, 6).reshape(groups, -1, channels, height, width)


def merges_into_convolution(node: Node) -> bool:
    return kind(node) in _MERGED_BEHIND and len(variable_inputs(node)) == 1


def _tail(node: Node) -> list[Node]:
    """Returns the bias and the activation: the next layers that treat every pixel alike."""
    (reader, *others), channels = consumers(node.output(0)), shape(node.output(0))[1]
    if others or not merges_into_convolution(reader):
        return []
    operands = (shape(value) for value in reader.input_values() if is_constant(value))
    is_alike = all(each in ([], [1], [1] * 4, [1, channels, 1, 1]) for each in operands)
    return [reader, *_tail(reader)] if is_alike else []


def _finish(tail: list[Node], phases: int, data: Value, filters: slice) -> Value:
    def operand(value: Value) -> Node | Value:
        if not is_constant(value):
            return data
        array = value.get_node().data
        return floats(array.repeat(phases, axis=1)[:, filters]) if array.size > 1 else value

    for node in tail:
        inputs = list(map(operand, node.input_values()))
        data = create(kind(node), inputs, node.get_attributes(), opset=opset(node)).output(0)
    return data
