"""Imitates the device's FP16 on the CPU: weights are rounded, and so is every layer's result."""

import numpy as np

from tfzoo.ov import ops
from tfzoo.runtime.openvino import compile_for_cpu
from tfzoo.targets.myriad import support
from tfzoo.targets.myriad.extract import extract, rounded
from tfzoo.targets.myriad.partition import Part
from tfzoo.targets.myriad.probe import Probe
from tfzoo.targets.openvino.nodes import Model, Node, Value, floats, is_float, kind, variable_inputs

_EXACT = support.MOVES | {"Concat", "MaxPool", "Negative", "Pad", "Relu", "Result"}


def simulated_errors(model: Model, device: list[Part], feeds: list[np.ndarray]) -> list[float]:
    """For each part, given exact inputs: the worst error as a share of an output's peak."""
    borders = [(part.inputs, _compared(part)) for part in device]
    values = list(dict.fromkeys(v for inputs, outputs in borders for v in inputs + outputs))
    probe = Probe(model)
    exact = dict(zip(values, probe.run(list(map(probe.twin, values)), feeds), strict=True))
    errors = []
    for part, (inputs, outputs) in zip(device, borders, strict=True):
        cut = extract(model, part, outputs)
        _round_everywhere(cut)
        results = compile_for_cpu(cut, part.calls)([exact[value] for value in inputs])
        pairs = zip(outputs, results, strict=True)
        errors.append(float(np.max([_error(exact[value], result) for value, result in pairs])))
    return errors


def _compared(part: Part) -> list[Value]:
    """Detections swap places on near-ties, so what goes into their selection is compared."""
    selected: set[Node] = set()
    values = []
    for node in part.nodes:
        if kind(node) == "DetectionOutput":
            selected.add(node)
            values += variable_inputs(node)
        elif any(value.get_node() in selected for value in node.input_values()):
            selected.add(node)
    values += [value for value in part.outputs if value.get_node() not in selected]
    return list(dict.fromkeys(values))


def _error(exact: np.ndarray, simulated: np.ndarray) -> float:
    return float(np.abs(simulated - exact).max() / (np.abs(exact).max() or 1.0))


def _round_everywhere(model: Model) -> None:
    for node in model.get_ordered_ops():
        if kind(node) in _EXACT:
            continue
        for value in filter(is_float, node.outputs()):
            targets = value.get_target_inputs()
            is_weight = kind(node) == "Constant"
            half = floats(rounded(node.data)).output(0) if is_weight else round_to_fp16(value)
            for target in targets:
                target.replace_source_output(half)


def round_to_fp16(value: Value) -> Value:
    """By arithmetic, because the CPU plugin removes a Convert to FP16 and back."""
    spread = ops.multiply(value, floats(2**13 + 1))  # Veltkamp's split keeps 11 of 24 bits
    normal = ops.subtract(spread, ops.subtract(spread, value))
    steps = ops.round(ops.multiply(value, floats(2.0**24)), "half_to_even")
    subnormal = ops.multiply(steps, floats(2.0**-24))
    return ops.select(ops.less(ops.absolute(value), floats(2.0**-14)), subnormal, normal).output(0)
