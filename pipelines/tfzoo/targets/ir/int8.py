"""Quantises an IR with NNCF, which puts a FakeQuantize wherever OpenVINO is to compute in INT8."""

import io
import math
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.graph.openvino import (
    CONVOLUTIONS,
    Model,
    Node,
    constant_input,
    floats,
    is_constant,
    is_float,
    kind,
    walk,
)
from tfzoo.targets.int8.calibration.layers import Flow
from tfzoo.targets.int8.calibration.plan import Plan
from tfzoo.targets.int8.calibration.ranges import STEPS
from tfzoo.targets.int8.network import Step, StepGraph, StepRole
from tfzoo.targets.int8.quantiser import FloatResult, Quantiser, StoredConstant, explained
from tfzoo.targets.ir.flow import ROUNDING, flow_of, name_of, set_limits, store
from tfzoo.targets.ir.writer import FILE
from tfzoo.targets.openvino_files import save
from tfzoo_runtime.openvino import compile_for_cpu
from tfzoo_runtime.ov import ops, ov

_LAYERS = {*CONVOLUTIONS, "MatMul"}
_JOINTS = {
    *("Relu", "Clamp", "PRelu", "Elu", "Swish", "HSwish", "Sigmoid", "Add", "Multiply", "Concat"),
    *("MaxPool", "AvgPool", "ReduceMean", "Interpolate", "Pad", "SpaceToBatch", "BatchToSpace"),
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", ROUNDING),
}


def import_nncf() -> Any:
    """Returns NNCF without its telemetry, which it would start as it loads."""
    modules: dict[str, Any] = sys.modules
    telemetry = modules.get("openvino_telemetry")
    modules["openvino_telemetry"] = None  # makes its import fail, and NNCF goes on without it
    try:
        return import_module("nncf")
    finally:
        del modules["openvino_telemetry"]
        if telemetry:
            modules["openvino_telemetry"] = telemetry


class IrQuantiser(Quantiser):
    """NNCF places the roundings once, and calibration sets their limits.

    A layer goes back to float by losing the roundings before it.
    """

    def __init__(self, result: FloatResult) -> None:
        model = ov.Core().read_model(result.folder / FILE)
        self._learnt = {n.get_friendly_name() for n in model.get_ops() if kind(n) == ROUNDING}
        self.has_learnt_ranges = bool(self._learnt)
        self.network = StepGraph(_steps(model))
        if self.network.layers:
            self._quantised = self._with_roundings(model, next(result.samples()))
            flow = flow_of(model)
            _round_also(self._quantised, {layer.name for layer in flow.layers})
            self._keep_learnt_roundings()
            self._calibrate(model, flow, result)

    def write(self, layers: Collection[str], folder: Path) -> None:
        from openvino._offline_transformations import compress_quantize_weights_transformation

        model, chosen = self._quantised.clone(), set(layers)
        for rounding in self._added_roundings(model):
            for reader in rounding.output(0).get_target_inputs():
                name = reader.get_node().get_friendly_name()
                if not self.network.layers_after.get(name, {name}) <= chosen:
                    reader.replace_source_output(rounding.input_value(0))
        store(model, self._plan.weights(chosen))
        compress_quantize_weights_transformation(model)
        save(model, folder / FILE)

    def constants(self, folder: Path) -> Iterator[StoredConstant]:
        for node in walk(ov.Core().read_model(folder / FILE)):
            if kind(node) == "Constant":
                yield StoredConstant(list(node.shape), np.dtype(node.get_element_type().to_dtype()))

    def _with_roundings(self, model: Model, sample: Sample) -> Model:
        nncf = import_nncf()
        chosen = self.network.with_joints(self.network.layers)
        others = (node.get_friendly_name() for node in walk(model) if kind(node) != "Constant")
        settings = nncf.AdvancedQuantizationParameters(
            disable_bias_correction=True,  # it would be wrong for a layer that goes back to float
            # Without VNNI, an x86 CPU overflows on weights of 8 full bits.
            overflow_fix=nncf.OverflowFix.ENABLE,
            backend_params={"compress_weights": False},
        )
        with explained("NNCF"), redirect_stdout(io.StringIO()):
            return nncf.quantize(
                model,
                nncf.Dataset([{name: np.array(value) for name, value in sample.items()}]),
                preset=nncf.QuantizationPreset.MIXED,
                subset_size=1,
                ignored_scope=nncf.IgnoredScope(names=list(set(others) - chosen), validate=False),
                advanced_parameters=settings,
            )

    def _calibrate(self, model: Model, flow: Flow, result: FloatResult) -> None:
        """Replaces the limits that NNCF has taken from one sample."""
        roundings = {
            node: name_of(source)
            for node in self._added_roundings(self._quantised)
            if (source := node.input_value(0)).get_node().get_friendly_name() in self.network.steps
        }
        tensors = {*roundings.values(), *(layer.input for layer in flow.layers)}
        self._plan = Plan(flow, _observed(model, tensors, result), result.sample_count)
        # NNCF gives equal limits to tensors that must share them, such as those that are joined.
        sharing = defaultdict(list)
        for node, tensor in roundings.items():
            if tensor in self._plan.ranges:
                low, high = constant_input(node, 1), constant_input(node, 2)
                sharing[high.shape, low.tobytes(), high.tobytes()].append(node)
        for (sizes, *_), nodes in sharing.items():
            each = [self._plan.channel_ranges(roundings[node], math.prod(sizes)) for node in nodes]
            low, high = _with_a_level_at_zero(np.min(each, (0, 1)), np.max(each, (0, 1)))
            for node in nodes:
                set_limits(node, low.reshape(sizes), high.reshape(sizes))

    def _keep_learnt_roundings(self) -> None:
        """Drops each of NNCF's roundings that has a learnt one right before or after it."""
        for rounding in self._added_roundings(self._quantised):
            follows = rounding.input_value(0).get_node().get_friendly_name() in self._learnt
            for reader in rounding.output(0).get_target_inputs():
                if follows or reader.get_node().get_friendly_name() in self._learnt:
                    reader.replace_source_output(rounding.input_value(0))

    def _added_roundings(self, model: Model) -> list[Node]:
        roundings = (node for node in model.get_ordered_ops() if kind(node) == ROUNDING)
        return [node for node in roundings if node.get_friendly_name() not in self._learnt]


def _round_also(model: Model, layers: Collection[str]) -> None:
    """Adds roundings to the layers that NNCF has passed over, as in squeeze-and-excitation."""
    for number, node in enumerate(model.get_ordered_ops()):
        name = node.get_friendly_name()
        if name not in layers or not is_constant(node.input_value(1)):
            continue
        limits = [floats(0), floats(number)] * 2  # unlike any other's, until calibration
        for port, levels in zip(node.inputs(), (STEPS + 1, STEPS), strict=True):
            if kind((source := port.get_source_output()).get_node()) != ROUNDING:
                rounding = ops.fake_quantize(source, *limits, levels)
                rounding.set_friendly_name(f"{name}/rounding_{port.get_index()}")
                port.replace_source_output(rounding.output(0))


def _observed(
    model: Model, tensors: Collection[str], result: FloatResult
) -> Iterator[dict[str, np.ndarray]]:
    """Yields the values of these tensors for each sample."""
    values = (value for node in model.get_ordered_ops() for value in node.outputs())
    watched = {name: value for value in values if (name := name_of(value)) in tensors}
    run = compile_for_cpu(ov.Model(list(watched.values()), model.get_parameters()))
    for sample in result.samples():
        feeds = [sample[next(iter(port.names & sample.keys()))] for port in model.inputs]
        yield dict(zip(watched, run(feeds), strict=True))


def _with_a_level_at_zero(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step = np.where(high > low, high - low, 1) / STEPS
    low = np.rint(low / step) * step
    return low, low + STEPS * step


def _steps(model: Model) -> list[Step]:
    """Returns the ops that depend on an input."""
    steps: dict[Node, Step] = {}
    for node in model.get_ordered_ops():
        varying = [value for value in node.input_values() if value.get_node() in steps]
        if not varying and kind(node) != "Parameter":
            continue
        role = StepRole.JOINT if kind(node) in _JOINTS else StepRole.OTHER
        if kind(node) in _LAYERS and node.input_value(1).get_node() not in steps:
            role = StepRole.LAYER
        inputs = [steps[value.get_node()].name for value in varying if is_float(value)]
        steps[node] = Step(node.get_friendly_name(), role, inputs, [node.get_friendly_name()])
    return list(steps.values())
