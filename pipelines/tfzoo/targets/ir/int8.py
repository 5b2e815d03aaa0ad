"""Quantises an IR with NNCF, which puts a FakeQuantize wherever OpenVINO is to compute in INT8."""

import io
import sys
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.graph.openvino import CONVOLUTIONS, Model, Node, is_float, kind, walk
from tfzoo.targets.int8.network import Step, StepGraph, StepRole
from tfzoo.targets.int8.quantiser import FloatResult, Quantiser, StoredConstant, explained
from tfzoo.targets.ir.writer import FILE
from tfzoo.targets.openvino_files import save
from tfzoo_runtime.ov import ov

_ROUNDING = "FakeQuantize"
_LAYERS = {*CONVOLUTIONS, "MatMul"}
_JOINTS = {
    *("Relu", "Clamp", "PRelu", "Elu", "Swish", "HSwish", "Sigmoid", "Add", "Multiply", "Concat"),
    *("MaxPool", "AvgPool", "ReduceMean", "Interpolate", "Pad", "SpaceToBatch", "BatchToSpace"),
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", _ROUNDING),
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
    """NNCF runs once. A layer goes back to float by losing the roundings before it."""

    def __init__(self, result: FloatResult) -> None:
        model = ov.Core().read_model(result.folder / FILE)
        self._learnt = {n.get_friendly_name() for n in model.get_ops() if kind(n) == _ROUNDING}
        self.has_learnt_ranges = bool(self._learnt)
        self.network = StepGraph(_steps(model))
        if self.network.layers:
            self._quantised = self._with_roundings(model, result)
            self._keep_learnt_roundings()

    def write(self, layers: Collection[str], folder: Path) -> None:
        from openvino._offline_transformations import compress_quantize_weights_transformation

        model, chosen = self._quantised.clone(), set(layers)
        for rounding in self._added_roundings(model):
            for reader in rounding.output(0).get_target_inputs():
                name = reader.get_node().get_friendly_name()
                if not self.network.layers_after.get(name, {name}) <= chosen:
                    reader.replace_source_output(rounding.input_value(0))
        compress_quantize_weights_transformation(model)
        save(model, folder / FILE)

    def constants(self, folder: Path) -> Iterator[StoredConstant]:
        for node in walk(ov.Core().read_model(folder / FILE)):
            if kind(node) == "Constant":
                yield StoredConstant(list(node.shape), np.dtype(node.get_element_type().to_dtype()))

    def _with_roundings(self, model: Model, result: FloatResult) -> Model:
        nncf = import_nncf()
        estimators = nncf.quantization.range_estimator.RangeEstimatorParametersSet
        chosen = self.network.with_joints(self.network.layers)
        others = [name for name in self.network.steps if name not in chosen]
        settings = nncf.AdvancedQuantizationParameters(
            disable_bias_correction=True,  # it would be wrong for a layer that goes back to float
            activations_range_estimator_params=estimators.MINMAX,  # its default cuts peaks off
            # Without VNNI, an x86 CPU overflows on weights of 8 full bits.
            overflow_fix=nncf.OverflowFix.ENABLE,
            backend_params={"compress_weights": False},
        )
        with explained("NNCF"), redirect_stdout(io.StringIO()):
            return nncf.quantize(
                model,
                nncf.Dataset(_Samples(result)),
                preset=nncf.QuantizationPreset.MIXED,
                subset_size=result.sample_count,
                ignored_scope=nncf.IgnoredScope(names=others, validate=False),
                advanced_parameters=settings,
            )

    def _keep_learnt_roundings(self) -> None:
        """Drops each of NNCF's roundings that has a learnt one right before or after it."""
        for rounding in self._added_roundings(self._quantised):
            follows = rounding.input_value(0).get_node().get_friendly_name() in self._learnt
            for reader in rounding.output(0).get_target_inputs():
                if follows or reader.get_node().get_friendly_name() in self._learnt:
                    reader.replace_source_output(rounding.input_value(0))

    def _added_roundings(self, model: Model) -> list[Node]:
        roundings = (node for node in model.get_ordered_ops() if kind(node) == _ROUNDING)
        return [node for node in roundings if node.get_friendly_name() not in self._learnt]


class _Samples:
    """The calibration samples, in a form that NNCF can go over several times."""

    def __init__(self, result: FloatResult) -> None:
        self._result = result

    def __iter__(self) -> Iterator[Sample]:
        for sample in self._result.samples():
            yield {name: np.array(value) for name, value in sample.items()}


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
