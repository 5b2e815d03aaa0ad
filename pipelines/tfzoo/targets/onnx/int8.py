"""Quantises an ONNX result with ONNX Runtime's quantiser, into the portable QDQ form."""

import copy
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tfzoo.targets.int8.calibration.layers import FULL_LEVELS
from tfzoo.targets.int8.calibration.plan import Plan
from tfzoo.targets.int8.network import Step, StepGraph, StepRole
from tfzoo.targets.int8.quantiser import FloatResult, Quantiser, StoredConstant, explained
from tfzoo.targets.onnx import shields
from tfzoo.targets.onnx.compression import graphs_in
from tfzoo.targets.onnx.flow import OnnxFlow, names_read
from tfzoo.targets.onnx.writer import FILE, WEIGHTS_FILE, check
from tfzoo_runtime.onnx import import_runtime, open_engine

_TOOL = "ONNX Runtime"
_JOINTS = (
    *("Relu", "Clip", "LeakyRelu", "Sigmoid", "Add", "Mul", "Concat", "Pad", "Resize"),
    *("MaxPool", "AveragePool", "GlobalAveragePool"),
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten"),
)
_UINT8_TO_INT8 = -128


class OnnxQuantiser(Quantiser):
    extra_options: Mapping[str, Any] = {}  # for ONNX Runtime's quantiser
    # On x86, ONNX Runtime computes in float round a signed tensor that has several readers.
    has_signed_activations = False

    def __init__(self, result: FloatResult) -> None:
        import_runtime()
        from onnxruntime.quantization.quant_utils import add_pre_process_metadata

        model = onnx.load(result.folder / FILE, load_external_data=False)
        self._overrides = _take_learnt_ranges(model.graph, self.has_signed_activations)
        self.has_learnt_ranges = bool(self._overrides)
        self.network = StepGraph(_steps(model.graph))
        add_pre_process_metadata(model)  # tf2onnx has optimised it
        tensors, self._ranges = _range_givers(model.graph), result.folder / "ranges.json"
        observed = _observed(model, list(dict.fromkeys(tensors.values())), result)
        self._is_large = (result.folder / WEIGHTS_FILE).exists()
        onnx.load_external_data_for_model(model, str(result.folder))
        self._model, self._layers = model, OnnxFlow(model.graph)
        self._plan = Plan(self._layers.flow, observed, result.sample_count)
        ranges = self._plan.ranges
        _save_ranges({n: ranges.get(giver, (0, 0)) for n, giver in tensors.items()}, self._ranges)

    def write(self, layers: Collection[str], folder: Path) -> None:
        from onnxruntime.quantization import QuantType, quantize_static

        overrides = self._overrides | {
            name: [{"axis": 0, "reduce_range": False}]
            for layer, name in self._layers.kernel_names.items()
            if layer.levels == FULL_LEVELS
        }
        with tempfile.TemporaryDirectory(dir=self._ranges.parent) as scratch, explained(_TOOL):
            quantize_static(
                self._saved_for(layers, Path(scratch, FILE)),
                folder / FILE,
                op_types_to_quantize=[*shields.LAYERS, *_JOINTS],
                nodes_to_quantize=sorted(self.network.with_joints(layers)),
                activation_type=QuantType.QInt8
                if self.has_signed_activations
                else QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # without VNNI, an x86 CPU overflows on weights of 8 full bits
                use_external_data_format=self._is_large,
                extra_options={"TensorQuantOverrides": overrides, **self.extra_options},
                calibration_cache_path=self._ranges,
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

    def _saved_for(self, layers: Collection[str], file: Path) -> Path:
        """Saves the float model with the weights that suit this choice of layers."""
        self._layers.store(self._model.graph, self._plan.weights(layers))
        model = copy.deepcopy(self._model) if self._is_large else self._model  # saving empties it
        onnx.save(model, file, save_as_external_data=self._is_large, location=WEIGHTS_FILE)
        return file


def _range_givers(graph: onnx.GraphProto) -> dict[str, str]:
    """Returns each tensor that may be quantised, with the one whose range it takes.

    That is itself, or the result of the clipping that alone reads it.
    """
    constants, readings = {each.name for each in graph.initializer}, Counter(names_read(graph.node))
    nodes = [node for node in graph.node if node.op_type in (*shields.LAYERS, *_JOINTS)]
    names = (name for node in nodes for name in (*node.input, node.output[0]))
    givers = {name: name for name in names if name and name not in constants}
    for node in reversed(nodes):
        if node.op_type in ("Relu", "Clip") and readings[node.input[0]] == 1:
            givers[node.input[0]] = givers[node.output[0]]
    return givers


def _observed(
    model: onnx.ModelProto, tensors: list[str], result: FloatResult
) -> Iterator[dict[str, np.ndarray]]:
    """Returns the values of these tensors for each sample."""
    file, ports = result.folder / "observed.onnx", model.graph.output
    known = [port.name for port in ports]
    ports.extend(onnx.ValueInfoProto(name=name) for name in tensors if name not in known)
    onnx.save(model, file)
    del ports[len(known) :]
    layouts = {"inputs": result.runtime["channels_first"]["inputs"], "outputs": []}
    runtime = {"file": file.name, "outputs": tensors, "channels_first": layouts}
    return map(open_engine(result.folder, runtime, None), result.samples())


def _save_ranges(ranges: Mapping[str, tuple[float, float]], file: Path) -> None:
    """Writes them as ONNX Runtime's own calibration would, which it then leaves out."""
    from onnxruntime.quantization.calibrate import CalibrationMethod, TensorsData, save_tensors_data

    limits = {name: tuple(np.array(e, np.float32) for e in ends) for name, ends in ranges.items()}
    save_tensors_data(TensorsData(CalibrationMethod.MinMax, limits), file)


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
    used = {*names_read(graph.node), *(port.name for port in graph.output)}
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in used:
            del graph.initializer[place]


def _take_learnt_ranges(graph: onnx.GraphProto, signed: bool) -> dict[str, list[dict[str, Any]]]:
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
        zero_point = (
            np.array(zero + _UINT8_TO_INT8, np.int8) if signed else np.array(zero, np.uint8)
        )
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
