"""Quantises a TFLite file so that it takes bytes, which for a picture are its plain pixels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.data.dataset import Sample
from tfzoo.targets.int8.calibration.ranges import Range
from tfzoo.targets.int8.quantiser import FloatResult
from tfzoo.targets.presets.editing import Editor
from tfzoo.targets.tflite.flatbuffer import Flatbuffer
from tfzoo.targets.tflite.int8 import TfliteQuantiser
from tfzoo.tf import tf
from tfzoo_runtime.frame import Frame
from tfzoo_runtime.pixels import WHITE


class ByteQuantiser(TfliteQuantiser):
    gives_bytes = False  # if not, the outputs are floats

    def __init__(self, result: FloatResult) -> None:
        frame = self._frame = Frame.of(result.runtime)
        self._output_type = tf.uint8 if self.gives_bytes and not result.is_detector else tf.float32

        def samples() -> Iterator[Sample]:
            for sample in result.samples():
                yield {frame.tensor: frame.as_floats(sample[frame.tensor])} if frame else sample

        super().__init__(replace(result, samples=samples))

    def prepare(self, model: Flatbuffer, full_integer: bool) -> dict[str, Any]:
        editor = Editor(model)
        first = editor.graph.inputs[0]
        if self._frame and editor.graph.tensors[first].type == schema.TensorType.FLOAT32:
            step, zero = 1 / self._frame.scale, round(self._frame.mean)
            model.set_range(first, Range(-zero * step, (WHITE - zero) * step))
            if not full_integer:
                _begin_with_bytes(editor, step, zero)
        if not full_integer:
            return {}
        model.take_pixels_as_floats()
        return {"input_data_type": tf.uint8, "output_data_type": self._output_type}


def _begin_with_bytes(editor: Editor, step: float, zero: int) -> None:
    """The quantiser itself leaves the input in float32 where the first layer is."""
    graph = editor.graph
    (floats,) = graph.inputs
    graph.inputs = [editor.tensor(floats, "pixels")]
    pixels, levels = graph.tensors[graph.inputs[0]], schema.QuantizationParametersT()
    levels.scale, levels.zeroPoint = np.array([step], np.float32), np.array([zero], np.int64)
    pixels.type, pixels.quantization = schema.TensorType.UINT8, levels
    graph.operators.insert(0, editor.op("DEQUANTIZE", graph.inputs, floats))
