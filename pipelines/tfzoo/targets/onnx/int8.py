"""Quantises an ONNX result with ONNX Runtime's quantiser, into the portable QDQ form."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tfzoo.data.dataset import Sample
from tfzoo.targets.int8.network import Step, StepGraph, StepRole
from tfzoo.targets.int8.quantiser import FloatResult, Quantiser, StoredConstant, explained
from tfzoo.targets.onnx import shields
from tfzoo.targets.onnx.compression import graphs_in
from tfzoo.targets.onnx.writer import FILE, WEIGHTS_FILE, check
from tfzoo_runtime.onnx import as_file_takes, import_runtime

_TOOL = "ONNX Runtime"
_JOINTS = (
    *("Relu", "Clip", "LeakyRelu", "Sigmoid", "Add", "Mul", "Concat", "Pad", "Resize"),
    *("MaxPool", "AveragePool", "GlobalAveragePool"),
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten"),
)
_UINT8_TO_INT8 = -128


class _Reader:
    """Samples, as the calibrator asks for them."""

    def __init__(self, samples: Iterator[Sample]) -> None:
        self._samples = samples

    def get_next(self) -> Sample | None:
        return next(self._samples, None)


class OnnxQuantiser(Quantiser):
    extra_options: Mapping[str, Any] = {}  # for ONNX Runtime's quantiser

    def __init__(self, result: FloatResult) -> None:
        import_runtime()
        from onnxruntime.quantization.quant_utils import add_pre_process_metadata

        model = onnx.load(result.folder / FILE, load_external_data=False)
        self._overrides = _take_learnt_ranges(model.graph)
        self.has_learnt_ranges = bool(self._overrides)
        self.network = StepGraph(_steps(model.graph))
        self._result, self._path = result, result.folder / "prepared.onnx"
        self._taken = [port.name for port in model.graph.input]
        add_pre_process_metadata(model)  # tf2onnx has optimised it
        onnx.save(model, self._path)

    def write(self, layers: Collection[str], folder: Path) -> None:
        from onnxruntime.quantization import quantize_static

        turned = self._result.runtime["channels_first"]["inputs"]
        samples = (as_file_takes(each, self._taken, turned) for each in self._result.samples())
        with explained(_TOOL):
            quantize_static(
                self._path,
                folder / FILE,
                _Reader(samples),
                op_types_to_quantize=[*shields.LAYERS, *_JOINTS],
                nodes_to_quantize=sorted(self.network.with_joints(layers)),
                per_channel=True,
                reduce_range=True,  # without VNNI, an x86 CPU overflows on weights of 8 full bits
                use_external_data_format=self._path.with_name(WEIGHTS_FILE).exists(),
                extra_options={"TensorQuantOverrides": self._overrides, **self.extra_options},
                calibration_cache_path=self._path.with_name("ranges.json"),
            )
        model = onnx.load(folder / FILE, load_external_data=False)
        _leave_results_in_float(model.graph, self.network.last_layers)
        shields.add(model.graph)
        onnx.save(model, folder / FILE)
        check(folder / FILE)

    def constants(self, folder: Path) -> Iterator[StoredConstant]:
        model = onnx.load(folder / FILE, load_external_data=False)
        for tensor in (each for graph in graphs_in(model.graph) for each in graph.initializer):
            yield StoredConstant(tensor.dims, helper.tensor_dtype_to_np_dtype(tensor.data_type))


def _steps(graph: onnx.GraphProto) -> list[Step]:
    constants = {tensor.name for tensor in graph.initializer}
    makers = {name: node.name for node in graph.node for name in node.output}

    def role(node: onnx.NodeProto) -> StepRole:
        if node.op_type in shields.LAYERS and node.input[1] in constants:
            return StepRole.LAYER
        return StepRole.JOINT if node.op_type in _JOINTS else StepRole.OTHER

    def step(node: onnx.NodeProto) -> Step:
        inputs = [makers[name] for name in node.input if name in makers]
        # tf2onnx renames a layer as it joins it to its bias, but its weights keep their name.
        return Step(node.name, role(node), inputs, [node.name, *node.output, *node.input[1:2]])

    return list(map(step, graph.node))


def _leave_results_in_float(graph: onnx.GraphProto, layers: Collection[str]) -> None:
    """Takes the rounding off these layers' results, which would cap them at what was measured."""
    readers = {node.input[0]: node for node in graph.node if node.input}
    for layer in [node for node in graph.node if node.name in layers]:
        rounding = readers.get(layer.output[0])
        if rounding is not None and rounding.op_type == "QuantizeLinear":
            back = readers[rounding.output[0]]
            layer.output[0] = back.output[0]
            graph.node.remove(rounding)
            graph.node.remove(back)
    _drop_unused_constants(graph)


def _drop_unused_constants(graph: onnx.GraphProto) -> None:
    """ONNX Runtime warns of each."""
    used = {*_names_read(graph), *(port.name for port in graph.output)}
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in used:
            del graph.initializer[place]


def _names_read(graph: onnx.GraphProto) -> Iterator[str]:
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            yield from _names_read(attribute.g)


def _take_learnt_ranges(graph: onnx.GraphProto) -> dict[str, list[dict[str, Any]]]:
    """Leaves of each learnt rounding only its clipping, and returns the levels by tensor.

    The quantiser then rounds there again, and to those levels.
    """
    constants = {tensor.name: tensor for tensor in graph.initializer}
    outputs = {port.name for port in graph.output}
    levels: dict[str, list[dict[str, Any]]] = {}
    renamed: dict[str, str] = {}
    for node in list(graph.node):
        node.input[:] = [renamed.get(name, name) for name in node.input]
        if shields.is_shield(node):
            renamed[node.output[0]] = node.input[0]
            graph.node.remove(node)
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            continue
        (data, *grid), result = node.input, node.output[0]
        step, zero = (numpy_helper.to_array(constants[name]).item() for name in grid)
        if node.op_type == "QuantizeLinear":
            limits = [_add_limit(graph, node, level, step * (level - zero)) for level in (0, 255)]
            node.CopyFrom(helper.make_node("Clip", [data, *limits], [result], node.name))
        elif result in outputs:
            node.CopyFrom(helper.make_node("Identity", [data], [result], node.name))
        else:
            renamed[result] = data  # tf2onnx may have put a Transpose between the two ops
            graph.node.remove(node)
        zero_point = np.array(zero + _UINT8_TO_INT8, np.int8)
        levels[renamed.get(result, result)] = [
            {"scale": np.array(step, np.float32), "zero_point": zero_point}
        ]
    if levels:
        del graph.value_info[:]  # it has bytes where floats now are
        _drop_unused_constants(graph)
    return levels


def _add_limit(graph: onnx.GraphProto, node: onnx.NodeProto, level: int, value: float) -> str:
    name = f"{node.name}/level_{level}"
    graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    return name
