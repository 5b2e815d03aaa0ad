"""Holds an ONNX result to what TensorRT 8.2 and later import."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tfzoo.config.schema import Config
from tfzoo.data.dataset import Sample
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.int8.quantiser import FloatResult, StoredConstant
from tfzoo.targets.onnx.compression import graphs_in
from tfzoo.targets.onnx.int8 import OnnxQuantiser
from tfzoo.targets.onnx.writer import FILE
from tfzoo.targets.presets import tensorrt_forms
from tfzoo.targets.presets.breaches import Breach, refuse
from tfzoo.targets.presets.guides import write_program
from tfzoo.targets.presets.result import Result
from tfzoo.targets.presets.tensorrt_rules import broken_rules

_INT8_IN_THE_ENGINE = (
    "TensorRT 8.2 takes no INT8 constants, so the file keeps float32's size, and the weights "
    "become INT8 in the engine."
)


class SymmetricQuantiser(OnnxQuantiser):
    has_signed_activations = True
    extra_options = {  # noqa: RUF012
        "ActivationSymmetric": True,
        "QuantizeBias": False,
        "AddQDQPairToWeight": True,
    }

    def __init__(self, result: FloatResult) -> None:
        ports = _opened(result.folder / FILE).graph.input
        kinds = {p.name: onnx.helper.tensor_dtype_to_np_dtype(_type_of(p)) for p in ports}

        def samples() -> Iterator[Sample]:
            for sample in result.samples():
                yield {name: np.asarray(sample[name], kind) for name, kind in kinds.items()}

        super().__init__(replace(result, samples=samples))

    def constants(self, folder: Path) -> Iterator[StoredConstant]:
        """Weights that the file rounds count as they lie in the engine."""
        main = _opened(folder / FILE).graph
        rounded = {node.input[0] for node in main.node if node.op_type == "QuantizeLinear"}
        for tensor in (each for graph in graphs_in(main) for each in graph.initializer):
            kind = onnx.TensorProto.INT8 if tensor.name in rounded else tensor.data_type
            yield StoredConstant(tensor.dims, onnx.helper.tensor_dtype_to_np_dtype(kind))


QUANTISER = SymmetricQuantiser


def prepare(frozen: FrozenModel, config: Config, file: Path) -> None:
    """Rewrites the float32 file, and refuses it before the long work if it breaks a rule."""
    model = _opened(file)
    tensorrt_forms.rewrite(model.graph)
    _check(model)
    file.write_bytes(model.SerializeToString(deterministic=True))


def finish(result: Result) -> list[str]:
    _check(model := _opened(result.file))
    is_int8 = any(node.op_type == "QuantizeLinear" for node in model.graph.node)
    write_program(result, result.head(), is_int8=is_int8)
    met = "By the rules of its importers, TensorRT 8.2 and later take this file."
    return [met, *[_INT8_IN_THE_ENGINE] * is_int8]


def _check(model: onnx.ModelProto) -> None:
    breaches = (Breach(_name(node), rule) for node, rule in broken_rules(model))
    refuse("TensorRT 8.2", breaches)


def _name(node: onnx.NodeProto) -> str:
    """tf2onnx names what it adds after the source's node, with a number behind two underscores."""
    return str(node.name).partition("__")[0]


def _opened(file: Path) -> onnx.ModelProto:
    return onnx.load(file, load_external_data=False)


def _type_of(port: Any) -> int:
    return int(port.type.tensor_type.elem_type)
