"""Stores a TFLite file's weights in fewer bits, each behind a DEQUANTIZE op."""

import copy
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.lowering.tensorflow.releases import order
from tfzoo.targets.compression import Compressed, Compressor, Constant
from tfzoo.targets.tflite.flatbuffer import LAYERS, Flatbuffer
from tfzoo.targets.tflite.interface import OLDEST_RUNTIME, Interface, compatibility
from tfzoo.targets.tflite.writer import FILE

_READERS_OF_WEIGHTS = {*LAYERS, "CONV_3D", "GATHER", "TRANSPOSE", "RESHAPE", "WHILE"}
# By the stored type: the version of DEQUANTIZE that reads it, and the first release with that.
_NEEDS = {"float16": (3, "1.15.0"), "int8": (5, "2.7.0")}


def compress(folder: Path, compressor: Compressor) -> dict[str, Any]:
    content = (folder / FILE).read_bytes()
    file = Flatbuffer(content)
    model, holders, read = file.model, defaultdict(list), set()
    for part in model.subgraphs:
        for number, tensor in enumerate(part.tensors):
            is_stored = model.buffers[tensor.buffer].data is not None
            if is_stored and tensor.type == schema.TensorType.FLOAT32:
                holders[tensor.buffer].append((part, number))
        readers = (each for each in part.operators or () if file.kind(each) in _READERS_OF_WEIGHTS)
        read |= {part.tensors[n].buffer for each in readers for n in each.inputs if n >= 0}
    constants = []
    for buffer, places in holders.items():
        shape, *others = {_shape_of(part.tensors[number]) for part, number in places}
        value = model.buffers[buffer].data.view(np.float32).reshape(shape)
        constants.append(Constant(buffer, value, buffer in read and not others))
    opcodes: dict[str, int] = {}
    for buffer, made in compressor.compressed(constants, allows_blocks=False):
        model.buffers[buffer].data = made.values.ravel().view(np.uint8)
        if (stored := made.values.dtype.name) not in opcodes:
            opcodes[stored] = _add_opcode(model, *_NEEDS[stored])
        for part, number in holders[buffer]:
            _widen(part, number, made, opcodes[stored])
    content = Interface.of(content).given_to(file.content())
    (folder / FILE).write_bytes(content)
    return compatibility(content)


def _shape_of(tensor: Any) -> tuple[int, ...]:
    return () if tensor.shape is None else tuple(tensor.shape)


def _add_opcode(model: Any, version: int, release: str) -> int:
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.DEQUANTIZE
    code.version = version
    model.operatorCodes.append(code)
    for entry in model.metadata:
        if entry.name == OLDEST_RUNTIME:
            buffer = model.buffers[entry.buffer]
            declared = buffer.data.tobytes().rstrip(b"\0").decode() or release
            newest = max(declared, release, key=order)
            buffer.data = np.frombuffer(newest.encode().ljust(buffer.data.size, b"\0"), np.uint8)
    return len(model.operatorCodes) - 1


def _widen(part: Any, number: int, made: Compressed, opcode: int) -> None:
    """Hands the tensor's buffer to a new one, from which it is then computed."""
    stored = copy.copy(part.tensors[number])
    stored.name, stored.type = stored.name + b"/stored", schema.TensorType.FLOAT16
    if made.scales is not None:
        stored.type, stored.quantization = schema.TensorType.INT8, schema.QuantizationParametersT()
        stored.quantization.scale = made.scales.ravel()
        stored.quantization.zeroPoint = np.zeros(made.scales.size, np.int64)
        stored.quantization.quantizedDimension = made.axis
    part.tensors[number].buffer = 0
    operator = schema.OperatorT()
    operator.opcodeIndex, operator.inputs, operator.outputs = opcode, [len(part.tensors)], [number]
    part.tensors.append(stored)
    part.operators = [operator, *(part.operators or ())]
