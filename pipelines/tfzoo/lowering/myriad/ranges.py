"""Runs the model on sample inputs, to learn each tensor's range and the MACs."""

import math
from dataclasses import dataclass

import numpy as np

from tfzoo.graph.openvino import Model, Node, Value, constant_input, integers, is_float, kind, shape
from tfzoo.lowering.myriad.macs import add_counter
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.probe import ModelProbe
from tfzoo_runtime.ov import ops

# Their values are among their input's, so the input's peak bounds theirs and saves a measurement.
_BOUNDED_BY_INPUT = {"MaxPool", "Relu", "Reshape", "Transpose"}
_MOST_FETCHED_VALUES = 2**17


Peaks = dict[Value, float]  # the largest magnitude in each float tensor of a device part


@dataclass
class Measurement:
    peaks: Peaks
    macs: float


def measure(
    model: Model, device: list[Part], groups: list[list[list[np.ndarray]]]
) -> list[Measurement]:
    """Returns a measurement for each group of runs, such as the iterations of one loop."""
    measured: list[Value] = []
    bounded: list[Node] = []
    for part in device:
        measured += filter(is_float, part.inputs)
        for node in part.nodes:
            if kind(node) in _BOUNDED_BY_INPUT and is_float(node.output(0)):
                bounded.append(node)
            else:
                measured += filter(is_float, node.outputs())
    probe = ModelProbe(model)
    counter = add_counter(probe.model)  # first, as it changes loops that some values come from
    # OpenVINO computes outputs in this order. Any other would keep all tensors in memory at once.
    wanted = [*(_small(probe.twin(value)) for value in measured), counter]
    runs = probe.run_each(wanted, [feeds for group in groups for feeds in group])
    results = ([float(np.abs(each).max(initial=0)) for each in arrays] for arrays in runs)
    measurements = []
    for group in groups:
        *numbers, macs = np.max([next(results) for _ in group], axis=0).tolist()
        peaks = dict(zip(measured, numbers, strict=True))
        for node in bounded:
            peaks[node.output(0)] = peaks[node.input_value(0)]
        measurements.append(Measurement(peaks, macs))
    return measurements


def highest(runs: list[Peaks]) -> Peaks:
    """Returns each tensor's highest peak over the runs. A NaN in any of them stays."""
    table = np.array([[peaks[value] for value in runs[0]] for peaks in runs])
    return dict(zip(runs[0], table.max(axis=0).tolist(), strict=True))


def constant_peak(node: Node, index: int) -> float:
    array = constant_input(node, index)
    return float(max(array.max(), -array.min()))


def _small(value: Value) -> Value:
    """Returns a tensor with the same peak that is cheap to hand over."""
    # OpenVINO's compile time grows with the square of the reductions, so few are added.
    if math.prod(shape(value)) <= _MOST_FETCHED_VALUES:
        return value
    axes = integers(np.arange(len(shape(value))))
    return ops.reduce_max(ops.absolute(value), axes).output(0)
