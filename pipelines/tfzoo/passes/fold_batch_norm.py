"""Fold an inference batch norm into the weights of the layer before it."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.statistics import in_training_mode
from tfzoo.passes.work import Work

_LAYERS = op_kinds.CONVOLUTIONS | {"MatMul"}


def apply(work: Work) -> None:
    graph, outputs = work.graph, {output.node for output in work.outputs}
    folded = []
    for node in graph.ancestors(work.outputs):
        affine = _as_affine(graph, node)
        if affine is not None and _fold(graph, node, *affine, outputs):
            folded.append(node)
    graph.prune(work.outputs)
    work.report("fold_batch_norm", folded, False, "folded into the layer before")


def _as_affine(graph: Graph, node: Node) -> tuple[Tensor, np.ndarray, np.ndarray] | None:
    """The node as `input * gain + shift`, by channel."""
    if node.op in op_kinds.FUSED_BATCH_NORMS and not in_training_mode(node):
        only_result = graph.consumers(node) == graph.consumers(node.out())
        if only_result and all(tensor.op == "Const" for tensor in node.inputs[1:]):
            scale, offset, mean, variance = (t.node.value.astype(float) for t in node.inputs[1:])
            gain = scale / np.sqrt(variance + node.attr("epsilon", 1e-4))
            return node.inputs[0], gain, offset - mean * gain
    elif node.op == "Mul":  # a spelled-out one, once its constants are folded
        for data, factor in (node.inputs, node.inputs[::-1]):
            if factor.op == "Const" and len(factor.node.value_shape) == 1:
                return data, factor.node.value.astype(float), np.zeros(1)
    return None


def _fold(
    graph: Graph, node: Node, data: Tensor, gain: np.ndarray, shift: np.ndarray, outputs: set[Node]
) -> bool:
    reshapes, normalised = [], data
    while _keeps_channels_last(data.node):
        reshapes.append(data.node)
        data = data.inputs[0]
    chain = [data.node]
    if data.op == "BiasAdd" and data.node.attr("data_format", "NHWC") == "NHWC":
        chain.append(data.inputs[0].node)
    layer = chain[-1]
    if layer.op not in _LAYERS or any(link.inputs[1].op != "Const" for link in chain):
        return False
    if any(link in outputs or len(link.readers) > 1 for link in [*reshapes, *chain]):
        return False
    kernel = layer.inputs[1].node
    gains = _by_output_channel(layer, kernel.value.shape, gain)
    if gains is None or kernel.value.dtype != np.float32:
        return False
    if len(chain) == 2:
        shift = shift + data.inputs[1].node.value * gain

    def constant(name: str, value: np.ndarray) -> Tensor:
        tensor = graph.constant(f"{node.name}/{name}", value, np.float32)
        graph.connect(tensor.node, controls=kernel.controls)
        return tensor

    graph.set_input(layer, 1, constant("weights", kernel.value * gains.astype(np.float32)))
    biased = [layer.out(), constant("bias", np.broadcast_to(shift, gain.shape))]
    if reshapes:
        added = graph.add("BiasAdd", f"{node.name}/shift", biased, T=np.float32)
        graph.set_input(reshapes[-1], 0, added)
        graph.become_identity(node, normalised)
    elif shift.any():
        graph.become(node, "BiasAdd", biased, T=np.float32)
    else:
        graph.become_identity(node, layer.out())
    return True


def _keeps_channels_last(node: Node) -> bool:
    """The axis that a 1-D convolution drops, or that its batch norm adds, before the channels."""
    if node.op == "Squeeze":
        return node.inputs[0].op == "Conv2D" and node.attr("squeeze_dims") in ([1], [-3])
    if node.op == "ExpandDims" and node.inputs[1].op == "Const":
        return node.inputs[0].op == "Squeeze" and node.inputs[1].node.value.item() in (1, 2)
    return False


def _by_output_channel(layer: Node, shape: tuple[int, ...], gain: np.ndarray) -> np.ndarray | None:
    if layer.op == "DepthwiseConv2dNative":
        channels = shape[-2:]
    elif "BackpropInput" in layer.op or layer.attr("transpose_b"):
        channels = (shape[-2], 1)
    else:
        channels = shape[-1:]
    return gain.reshape(channels) if gain.size == np.prod(channels) else None
