"""The main graph of a TFLite file, opened for reading and editing."""

from collections import Counter
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.int8.calibration.ranges import Range

LAYERS = {"CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"}
_KINDS = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
_FLOAT, _BYTE = schema.TensorType.FLOAT32, schema.TensorType.UINT8
_REAL_NUMBERS = {_FLOAT: "float32", _BYTE: "uint8", schema.TensorType.INT8: "int8"}


class Flatbuffer:
    """Tensors go by their number. An op has no name of its own, and takes its first output's."""

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content)
        self.model.signatureDefs = None  # an edit may replace the tensors that it names
        self._main = self.model.subgraphs[0]
        self.operators: list[Any] = self._main.operators  # in the order in which they run
        self.makers = {index: each for each in self.operators for index in each.outputs}

    def content(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def kind(self, operator: Any) -> str:
        code = self.model.operatorCodes[operator.opcodeIndex]
        return _KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]

    def of_kind(self, kind: str) -> list[Any]:
        return [each for each in self.operators if self.kind(each) == kind]

    def name(self, operator: Any) -> str:
        return self.output_names(operator)[0]

    def output_names(self, operator: Any) -> list[str]:
        return [self._main.tensors[index].name.decode() for index in operator.outputs]

    def producers(self, operator: Any) -> list[str]:
        """Returns the ops that make its inputs of real numbers, as against shapes and indices."""
        made = (index for index in operator.inputs if index in self.makers)
        real = (index for index in made if self._main.tensors[index].type in _REAL_NUMBERS)
        return [self.name(self.makers[index]) for index in real]

    def readers(self, tensor: int) -> list[Any]:
        return [each for each in self.operators if tensor in each.inputs]

    def is_constant(self, tensor: int) -> bool:
        return tensor not in self.makers and tensor not in self._main.inputs

    @property
    def ends(self) -> list[int]:
        return [*self._main.inputs, *self._main.outputs]

    def shape(self, tensor: int) -> list[int]:
        sizes = self._main.tensors[tensor].shape
        return [] if sizes is None else [int(size) for size in sizes]

    def unshared_floats(self) -> set[int]:
        """Returns the float constants whose stored values only one op reads."""
        readings = Counter(
            part.tensors[index].buffer
            for part in self.model.subgraphs
            for indices in (part.outputs, *(each.inputs for each in part.operators or ()))
            for index in (() if indices is None else indices)
            if index >= 0
        )
        return {
            index
            for index, tensor in enumerate(self._main.tensors)
            if tensor.type == _FLOAT
            and readings[tensor.buffer] == 1
            and self.model.buffers[tensor.buffer].data is not None
        }

    def floats(self, constant: int) -> np.ndarray:
        stored = self.model.buffers[self._main.tensors[constant].buffer].data
        return stored.view(np.float32).reshape(self.shape(constant))

    def set_floats(self, constant: int, values: np.ndarray) -> None:
        stored = np.ascontiguousarray(values, np.float32).ravel().view(np.uint8)
        self.model.buffers[self._main.tensors[constant].buffer].data = stored

    def give_all_floats(self) -> list[int]:
        """Makes an output of every tensor of floats that is no constant, and returns those."""
        varying = dict.fromkeys([*self._main.inputs, *self.makers])
        self._main.outputs = [each for each in varying if self._main.tensors[each].type == _FLOAT]
        return self._main.outputs

    def real_constants(self) -> list[tuple[list[int], np.dtype[Any]]]:
        """Returns the shape and the type of each stored array of real numbers, in loops too."""
        stored = {
            tensor.buffer: (tensor.shape.tolist(), np.dtype(_REAL_NUMBERS[tensor.type]))
            for part in self.model.subgraphs
            for tensor in part.tensors
            if tensor.type in _REAL_NUMBERS and tensor.shape is not None
        }
        return [each for n, each in stored.items() if self.model.buffers[n].data is not None]

    def measured_range(self, tensor: int) -> Range | None:
        known = self._main.tensors[tensor].quantization
        return None if known is None or known.min is None else Range(known.min[0], known.max[0])

    def range_of_levels(self, tensor: int) -> Range:
        """Returns the real numbers for the lowest and the highest level of a quantised tensor."""
        described = self._main.tensors[tensor]
        step, zero = described.quantization.scale[0], described.quantization.zeroPoint[0]
        levels = np.iinfo(np.uint8 if described.type == _BYTE else np.int8)
        return Range(step * (levels.min - zero), step * (levels.max - zero))

    def set_range(self, tensor: int, limits: Range) -> None:
        """Puts it in place of what calibration measured."""
        known = self._main.tensors[tensor].quantization = schema.QuantizationParametersT()
        known.min, known.max = [limits.low], [limits.high]

    def bypass(self, operator: Any, source: int) -> None:
        """Removes the op, and gives its readers `source` in place of its result."""
        (result,) = operator.outputs
        self.operators.remove(operator)
        for reader in self.readers(result):
            reader.inputs = np.where(np.equal(reader.inputs, result), source, reader.inputs)
        outputs = self._main.outputs
        if result in outputs:
            self._main.outputs = np.where(np.equal(outputs, result), source, outputs)

    def take_pixels_as_floats(self) -> bool:
        """Makes the input floats from 0 to 255, if the model only casts its bytes to those.

        Quantised, that input is the same bytes again, and no step in float precedes the layers.
        """
        pixels, *others = self._main.inputs
        readers, tensors = self.readers(pixels), self._main.tensors
        if others or [self.kind(reader) for reader in readers] != ["CAST"]:
            return False
        if (tensors[pixels].type, tensors[readers[0].outputs[0]].type) != (_BYTE, _FLOAT):
            return False
        tensors[pixels].type = _FLOAT
        self.set_range(pixels, Range(0, 255))
        self.bypass(readers[0], pixels)
        return True
