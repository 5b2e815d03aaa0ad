"""Reads inner tensors of a model, by running a copy of it on the CPU in float32."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfzoo.graph.openvino import Model, Node, Value, shape
from tfzoo_runtime.chain import PartRunner
from tfzoo_runtime.openvino import compile_for_few_calls
from tfzoo_runtime.ov import ops, ov


class ModelProbe:
    def __init__(self, model: Model) -> None:
        self.model = model.clone()
        self._twins = {node.get_friendly_name(): node for node in self.model.get_ordered_ops()}
        self._pinned: dict[Node, np.ndarray] = {}
        self._opened: list[Node] = []

    def twin(self, value: Value) -> Value:
        return self._twins[value.get_node().get_friendly_name()].output(value.get_index())

    def pin(self, value: Value, array: np.ndarray) -> None:
        """Makes all that reads `value`, a float tensor of the original, read `array` instead."""
        self._pinned[_parameter_for(self.twin(value).get_target_inputs(), array.shape)] = array

    def open(self, value: Value, reader: Node | None = None) -> None:
        """Makes a static float tensor one more input, for all its readers or for this one."""
        targets = self.twin(value).get_target_inputs()
        if reader is not None:
            twin = self._twins[reader.get_friendly_name()]
            targets = [target for target in targets if target.get_node() == twin]
        self._opened.append(_parameter_for(targets, shape(value)))

    def run(self, values: list[Value], feeds: list[np.ndarray]) -> list[np.ndarray]:
        return self.runner(values)(feeds)

    def run_each(
        self, values: list[Value], runs: list[list[np.ndarray]]
    ) -> Iterator[list[np.ndarray]]:
        return map(self.runner(values), runs)

    def runner(self, values: list[Value]) -> PartRunner:
        """`values` belong to the copy. The runner takes its inputs, and then the opened ones."""
        parameters = [*self.model.get_parameters(), *self._opened, *self._pinned]
        run = compile_for_few_calls(ov.Model([ops.result(value) for value in values], parameters))
        return lambda feeds: run([*feeds, *self._pinned.values()])


def _parameter_for(targets: Iterable[Any], sizes: Sequence[int]) -> Node:
    parameter = ops.parameter(list(sizes), np.float32)
    for target in targets:
        target.replace_source_output(parameter.output(0))
    return parameter
