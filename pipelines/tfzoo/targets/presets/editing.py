"""Adds tensors and ops to an opened TFLite file."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.tflite.flatbuffer import Flatbuffer


class Editor:
    """Tensors go by their number."""

    def __init__(self, model: Flatbuffer) -> None:
        self._model, self.graph = model, model.model.subgraphs[0]

    def tensor(self, like: int, suffix: str, value: np.ndarray | None = None) -> int:
        """Adds a float32 tensor that is named after another. Without a value, it has its shape."""
        buffers, old, new = self._model.model.buffers, self.graph.tensors[like], schema.TensorT()
        new.name, new.shape = old.name + b"/" + suffix.encode(), old.shape
        if value is not None:
            buffers.append(schema.BufferT())
            buffers[-1].data = np.frombuffer(value.astype("<f4").tobytes(), np.uint8)
            new.shape, new.buffer = np.array(value.shape, np.int32), len(buffers) - 1
        self.graph.tensors.append(new)
        return len(self.graph.tensors) - 1

    def op(self, kind: str, inputs: list[int], result: int, options: Any = None) -> Any:
        """Returns an op, for the caller to put in its place."""
        codes, code = self._model.model.operatorCodes, schema.OperatorCodeT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, kind)
        if code.builtinCode not in (numbers := [each.builtinCode for each in codes]):
            codes.append(code)
            numbers.append(code.builtinCode)
        made = schema.OperatorT()
        made.opcodeIndex = numbers.index(code.builtinCode)
        made.inputs, made.outputs = inputs, [result]
        if options is not None:
            options_name = type(options).__name__.removesuffix("T")
            made.builtinOptions = options
            made.builtinOptionsType = getattr(schema.BuiltinOptions, options_name)
        return made

    def drop_unused_kinds(self) -> None:
        """The calibrator refuses a file that lists a kind of op and has none of it."""
        whole = self._model.model
        operators = [each for part in whole.subgraphs for each in part.operators]
        used = sorted({each.opcodeIndex for each in operators})
        whole.operatorCodes = [whole.operatorCodes[number] for number in used]
        for each in operators:
            each.opcodeIndex = used.index(each.opcodeIndex)
