"""Coral's published requirements and table of ops, for compiler 16 and pycoral 2."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.tflite.flatbuffer import LAYERS, Flatbuffer

# The Edge TPU's ops, by their newest version in TFLite 2.5, which pycoral pins.
_BY_VERSION = {
    1: "EXPAND_DIMS PRELU RELU_N1_TO_1 RESHAPE",
    2: "L2_NORMALIZATION QUANTIZE RSQRT SPACE_TO_DEPTH SQUARED_DIFFERENCE SQUEEZE SUM",
    3: "ADD AVERAGE_POOL_2D CONCATENATION LOGISTIC MAX_POOL_2D MEAN PACK PAD REDUCE_MAX REDUCE_MIN "
    "RELU RELU6 SOFTMAX TANH TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM",
    4: "MAXIMUM MINIMUM MUL RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SPLIT",
    5: "CONV_2D SLICE STRIDED_SLICE SUB TRANSPOSE",
    6: "DEPTHWISE_CONV_2D",
    9: "FULLY_CONNECTED",
}
_VERSIONS = {kind: version for version, kinds in _BY_VERSION.items() for kind in kinds.split()}
_BYTES = (schema.TensorType.INT8, schema.TensorType.UINT8)
_PLAIN = ("AVERAGE_POOL_2D", "CONCATENATION", "MAX_POOL_2D")
_MOST_SOFTMAX = 16000


class EdgeTpuRules:
    """A float32 file is held to those rules that quantising cannot make it meet."""

    def __init__(self, model: Flatbuffer, is_quantised: bool) -> None:
        self._model, self._is_quantised = model, is_quantised
        self._graph = model.model.subgraphs[0]

    def after_layers(self) -> list[Any]:
        """Returns the ops that no convolution or dense layer waits for."""
        needed: set[int] = set()
        later = []
        for operator in reversed(self._model.operators):
            if self._model.kind(operator) in LAYERS or needed.intersection(operator.outputs):
                needed.update(operator.inputs)
            else:
                later.append(operator)
        return later[::-1]

    def obstacle(self, operator: Any) -> str | None:
        """Returns why the op cannot be in a full-integer file for a Coral, if it cannot."""
        kind = self._model.kind(operator)
        if not self._is_quantised and self._goes_in_quantising(kind, operator):
            return None
        if kind not in _VERSIONS:
            return f"has no op {kind}"
        if (
            kind == "CONV_2D"
            and self._shape(operator.inputs[0])[-1:] != self._kernel(operator)[-1:]
        ):
            return "has no grouped convolution"
        if not self._is_quantised:
            return None
        if any(self._graph.tensors[each].type not in _BYTES for each in self._computed(operator)):
            return f"needs {kind} in INT8, which the quantiser did not give"
        if self._model.model.operatorCodes[operator.opcodeIndex].version > _VERSIONS[kind]:
            return f"comes with TFLite 2.5, which lacks this form of {kind}"
        return None

    def limits(self, operator: Any) -> Iterator[str]:
        """Yields the limits past which the compiler leaves this op of the Edge TPU to the CPU."""
        kind, options, inputs = self._model.kind(operator), operator.builtinOptions, operator.inputs
        given, made = self._shape(inputs[0]), self._shape(operator.outputs[0])
        if any(math.prod(self._shape(each)[:-3]) > 1 for each in self._computed(operator)):
            yield "takes sizes above 1 only on a tensor's last three axes"
        if kind in LAYERS and not self._has_constant_weights(operator):
            yield "needs constant weights"
        if kind.endswith("CONV_2D") and options.dilationHFactor != options.dilationWFactor:
            yield "needs the same dilation on both axes"
        if self._is_quantised and kind in _PLAIN and options.fusedActivationFunction:
            yield f"takes no activation inside {kind}"
        if kind == "FULLY_CONNECTED" and not _is_vector(made):
            yield "takes one row in a dense layer"
        if kind == "SOFTMAX" and not (_is_vector(given) and given[-1] <= _MOST_SOFTMAX):
            yield f"takes one row of at most {_MOST_SOFTMAX} values in a softmax"
        if kind == "PRELU" and not _is_vector(self._kernel(operator)):
            yield "takes one slope for each channel"
        if kind == "MEAN" and given[-1] % 4 and self._reduces_channels(operator):
            yield "averages channels only in multiples of 4"
        if kind == "CONCATENATION" and not self._joins_only_zeros(operator):
            yield "joins no constant but zeros, and those to one tensor"
        if kind == "STRIDED_SLICE" and (
            (self._integers(inputs[3]) != 1).any() or options.ellipsisMask or options.newAxisMask
        ):
            yield "slices only with strides of 1, and adds no axis"

    def ends_that_are_no_bytes(self, with_outputs: bool) -> list[str]:
        ends = [*self._graph.inputs, *(self._graph.outputs if with_outputs else ())]
        tensors = (self._graph.tensors[each] for each in ends)
        return [each.name.decode() for each in tensors if each.type != schema.TensorType.UINT8]

    def _goes_in_quantising(self, kind: str, operator: Any) -> bool:
        """Learnt roundings and the cast of pixels to floats do."""
        takes_input = operator.inputs[0] in self._graph.inputs
        is_bytes = self._graph.tensors[operator.inputs[0]].type == schema.TensorType.UINT8
        return kind == "DEQUANTIZE" or (kind == "CAST" and takes_input and is_bytes)

    def _has_constant_weights(self, operator: Any) -> bool:
        weights = operator.inputs[1]
        while (maker := self._model.makers.get(weights)) and "QUANTIZE" in self._model.kind(maker):
            weights = maker.inputs[0]
        return self._model.is_constant(weights)

    def _reduces_channels(self, operator: Any) -> bool:
        rank = len(self._shape(operator.inputs[0]))
        return rank - 1 in self._integers(operator.inputs[1]) % rank

    def _joins_only_zeros(self, operator: Any) -> bool:
        constants = [each for each in operator.inputs if self._model.is_constant(each)]
        if not constants:
            return True
        levels = self._graph.tensors[constants[0]].quantization
        zero = levels.zeroPoint[0] if self._is_quantised else 0
        return len(operator.inputs) == 2 and (self._bytes(constants[0]).view("i1") == zero).all()

    def _computed(self, operator: Any) -> list[int]:
        given = (each for each in operator.inputs if not self._model.is_constant(each))
        return [*given, *operator.outputs]

    def _shape(self, tensor: int) -> list[int]:
        shape = self._graph.tensors[tensor].shape
        return [] if shape is None else list(shape)

    def _kernel(self, operator: Any) -> list[int]:
        return self._shape(operator.inputs[1])

    def _bytes(self, tensor: int) -> np.ndarray:
        stored = self._model.model.buffers[self._graph.tensors[tensor].buffer].data
        return np.asarray([] if stored is None else stored, np.uint8)

    def _integers(self, tensor: int) -> np.ndarray:
        return self._bytes(tensor).view("<i4")


def _is_vector(shape: list[int]) -> bool:
    return math.prod(shape[:-1]) == 1
