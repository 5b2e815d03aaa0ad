"""Reads inner tensors of a model, by running a copy of it on the CPU in float32."""

import numpy as np

from tfzoo.ov import ops, ov
from tfzoo.runtime.openvino import run_once
from tfzoo.targets.openvino.nodes import Model, Value


class Probe:
    def __init__(self, model: Model) -> None:
        self.model = model.clone()
        self._twins = {node.get_friendly_name(): node for node in self.model.get_ordered_ops()}

    def twin(self, value: Value) -> Value:
        return self._twins[value.get_node().get_friendly_name()].output(value.get_index())

    def run(self, values: list[Value], feeds: list[np.ndarray]) -> list[np.ndarray]:
        """`values` belong to the copy; `feeds` are in the order of its parameters."""
        cut = ov.Model([ops.result(value) for value in values], self.model.get_parameters())
        return run_once(cut, feeds)
