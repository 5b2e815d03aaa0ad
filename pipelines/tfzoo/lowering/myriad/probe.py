"""Reads inner tensors of a model, by running a copy of it on the CPU in float32."""

from collections.abc import Iterator

import numpy as np

from tfzoo.graph.openvino import Model, Node, Value, redirect
from tfzoo_runtime.openvino import compile_for_few_calls
from tfzoo_runtime.ov import ops, ov


class Probe:
    def __init__(self, model: Model) -> None:
        self.model = model.clone()
        self._twins = {node.get_friendly_name(): node for node in self.model.get_ordered_ops()}
        self._pinned: dict[Node, np.ndarray] = {}

    def twin(self, value: Value) -> Value:
        return self._twins[value.get_node().get_friendly_name()].output(value.get_index())

    def pin(self, value: Value, array: np.ndarray) -> None:
        """Makes all that reads `value`, a float tensor of the original, read `array` instead."""
        parameter = ops.parameter(list(array.shape), np.float32)
        redirect(self.twin(value), parameter)
        self._pinned[parameter] = array

    def run(self, values: list[Value], feeds: list[np.ndarray]) -> list[np.ndarray]:
        """`values` belong to the copy; `feeds` are in the order of its parameters."""
        (results,) = self.run_each(values, [feeds])
        return results

    def run_each(
        self, values: list[Value], runs: list[list[np.ndarray]]
    ) -> Iterator[list[np.ndarray]]:
        parameters = [*self.model.get_parameters(), *self._pinned]
        cut = ov.Model([ops.result(value) for value in values], parameters)
        run = compile_for_few_calls(cut)
        return (run([*feeds, *self._pinned.values()]) for feeds in runs)
