"""Rewrites the activations that TFLite's converter fuses into forms which the Edge TPU lacks."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.int8.calibration.ranges import Range
from tfzoo.targets.presets.editing import Editor
from tfzoo.targets.tflite.flatbuffer import LAYERS, Flatbuffer
from tfzoo.targets.tflite.interface import Interface

_SATURATING = {*LAYERS, "ADD", "SUB", "MUL"}
_FUSED = schema.ActivationFunctionType
_LIMITS = {_FUSED.RELU: (0, np.inf), _FUSED.RELU6: (0, 6), _FUSED.RELU_N1_TO_1: (-1, 1)}


def rewritten(content: bytes) -> bytes:
    """Returns a float32 file that computes the same."""
    model = Flatbuffer(content)
    editor = Editor(model)
    operators = [new for each in model.operators for new in _forms(editor, model.kind(each), each)]
    if operators == model.operators:
        return content
    editor.graph.operators = operators
    editor.drop_unused_kinds()
    return Interface.of(content).given_to(model.content())


def clip_by_range(model: Flatbuffer) -> None:
    """Takes the activation off pools and transposed convolutions, in a calibrated model.

    A layer in INT8 saturates at the ends of its range, which then does the same.
    """
    for operator in (*model.of_kind("TRANSPOSE_CONV"), *model.of_kind("MAX_POOL_2D")):
        limits = _LIMITS.get(operator.builtinOptions.fusedActivationFunction)
        measured, tensors = model.measured_range(operator.outputs[0]), [operator.outputs[0]]
        if model.kind(operator) == "MAX_POOL_2D":  # it keeps the range of its input
            tensors.append(pooled := operator.inputs[0])
            maker = model.makers.get(pooled)
            if not maker or model.kind(maker) not in _SATURATING or model.readers(pooled)[1:]:
                continue
        if limits and measured:
            operator.builtinOptions.fusedActivationFunction = _FUSED.NONE
            for tensor in tensors:
                model.set_range(tensor, Range(*np.clip(measured, *limits)))


def _forms(editor: Editor, kind: str, operator: Any) -> list[Any]:
    x, result, options = operator.inputs[0], operator.outputs[0], operator.builtinOptions

    def constant(value: float) -> int:
        return editor.tensor(result, f"{value:g}", np.array([value]))

    if kind == "LEAKY_RELU":
        *leading, channels = editor.graph.tensors[x].shape
        slopes = np.full([*[1] * len(leading[1:]), channels], options.alpha)
        return [editor.op("PRELU", [x, editor.tensor(result, "slopes", slopes)], result)]
    if kind == "NEG":
        return [editor.op("MUL", [x, constant(-1)], result, schema.MulOptionsT())]
    if kind == "RELU_0_TO_1":
        positive = editor.tensor(result, "positive")
        capped = editor.op("MINIMUM", [positive, constant(1)], result)
        return [editor.op("RELU", [x], positive), capped]
    if kind == "HARD_SWISH":
        shifted, gate = editor.tensor(result, "shifted"), editor.tensor(result, "gate")
        clipping = schema.AddOptionsT()
        clipping.fusedActivationFunction = _FUSED.RELU6
        return [
            editor.op("ADD", [x, constant(3)], shifted, clipping),
            editor.op("MUL", [shifted, constant(1 / 6)], gate, schema.MulOptionsT()),
            editor.op("MUL", [x, gate], result, schema.MulOptionsT()),
        ]
    return [operator]
