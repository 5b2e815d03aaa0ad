"""Describes an ONNX graph's layers to INT8's calibration, and stores the weights that it gives."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tfzoo.targets.int8.calibration.layers import Flow, Layer, Link, levels_for_x86
from tfzoo.targets.int8.calibration.plan import Weights

_POOLS = ("MaxPool", "AveragePool")


def names_read(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    """Yields each tensor as often as it is read, also by the bodies of loops and branches."""
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from names_read(attribute.g.node)


class OnnxFlow:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.flow = Flow({port.name for port in (*graph.input, *graph.output)})
        self.kernel_names: dict[Layer, str] = {}
        self._bias_names: dict[Layer, str] = {}
        constants = {tensor.name: tensor for tensor in graph.initializer}
        readings = Counter([*names_read(graph.node), *self.flow.ends])
        unshared = {
            name: tensor
            for name, tensor in constants.items()
            if readings[name] == 1 and tensor.data_type == onnx.TensorProto.FLOAT
        }
        makers: dict[str, Layer] = {}
        for node in graph.node:
            varying = [name for name in node.input if name and name not in constants]
            maker = makers.get(varying[0]) if varying and readings[varying[0]] == 1 else None
            if layer := self._layer(node, unshared):
                makers[layer.output] = layer
                self.flow.layers.append(layer)
            elif _passes_factors(node, varying) or (maker and self._is_bias(node, maker, unshared)):
                axis = 1 if node.op_type in _POOLS else None
                self.flow.links.append(Link([*varying, node.output[0]], axis))
            else:
                self.flow.pinned.update(names_read([node]), node.output)

    def store(self, graph: onnx.GraphProto, weights: Iterable[Weights]) -> None:
        constants = {tensor.name: tensor for tensor in graph.initializer}
        for each in weights:
            for names, value in ((self.kernel_names, each.kernel), (self._bias_names, each.bias)):
                if value is not None:
                    name = names[each.layer]
                    constants[name].CopyFrom(numpy_helper.from_array(value, name))

    def _layer(self, node: onnx.NodeProto, unshared: dict[str, onnx.TensorProto]) -> Layer | None:
        if node.op_type not in ("Conv", "Gemm", "MatMul"):
            return None
        source, *names = filter(None, node.input)
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        is_plain = given.get("alpha", 1) == given.get("beta", 1) == 1 and not given.get("transA")
        if not is_plain or not unshared.keys() >= set(names):
            return None
        kernel, *bias = (numpy_helper.to_array(unshared[name]).copy() for name in names)
        if node.op_type == "Conv":
            axis, axes = 1, tuple(range(kernel.ndim))
        else:
            axis, axes = -1, (0, 1) if given.get("transB") else (1, 0)
        if kernel.ndim != len(axes) or any(e.shape != (kernel.shape[axes[0]],) for e in bias):
            return None
        layer = Layer(node.name, source, node.output[0], axis, kernel, axes, given.get("group", 1))
        layer.levels, self.kernel_names[layer] = levels_for_x86(layer), names[0]
        if bias:
            layer.bias, self._bias_names[layer] = bias[0], names[1]
        return layer

    def _is_bias(
        self, node: onnx.NodeProto, layer: Layer, unshared: dict[str, onnx.TensorProto]
    ) -> bool:
        """Returns whether the op adds a dense layer's bias, and if so gives it to the layer."""
        added = [unshared[name] for name in node.input if name in unshared]
        if node.op_type != "Add" or layer.bias is not None or layer.channel_axis != -1:
            return False
        if [list(each.dims) for each in added] != [[len(layer.kernel)]]:
            return False
        layer.bias = np.array(numpy_helper.to_array(added[0]))
        self._bias_names[layer] = added[0].name
        return True


def _passes_factors(node: onnx.NodeProto, varying: list[str]) -> bool:
    if node.op_type == "Pad":
        return varying == node.input[:1] and not any(node.input[2:3])  # with zeros
    return node.op_type in ("Relu", "LeakyRelu", "Add", *_POOLS) and varying == list(node.input)
