"""Folds an inference batch norm into the weights of the layer before it."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import Op, matches_at
from tfzoo.graph.provenance import mark_as_step
from tfzoo.graph.statistics import in_training_mode
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_CONSTANT = Op("Const", direct=True)
_LAYER = Op(op_kinds.CONVOLUTIONS | {"MatMul"}, name="layer", direct=True)
_BIASED_LAYER = Op(
    "BiasAdd",
    _LAYER,
    Op("Const", name="bias", direct=True),
    where=lambda node: node.attr("data_format", "NHWC") == "NHWC",
)
_FUSED = Op(
    op_kinds.FUSED_BATCH_NORMS, "x", *[_CONSTANT] * 4, where=lambda node: not in_training_mode(node)
)
# This is what a decomposed batch norm starts with, once its constants are folded.
_SCALED = Op(
    "Mul", "x", Op("Const", name="gain", where=lambda node: len(node.value_shape) == 1, direct=True)
)
# A 1-D convolution drops an axis before the channels, and its batch norm may add one again.
_DROPS_AXIS = Op(
    "Squeeze",
    Op("Conv2D", direct=True),
    where=lambda node: node.attr("squeeze_dims") in ([1], [-3]),
)
_ADDS_AXIS = Op(
    "ExpandDims",
    Op("Squeeze", direct=True),
    Op("Const", where=lambda node: node.value.ravel().tolist() in ([1], [2]), direct=True),
)


@Pass.define("fold_batch_norm", Phase.TIDYING, exact=True)
def fold(draft: Draft, report: Report) -> None:
    graph, outputs = draft.graph, {output.node for output in draft.outputs}
    folded = []
    for node in graph.ancestors(draft.outputs):
        if (affine := _as_affine(graph, node)) is None:
            continue
        if (obstacle := _fold(graph, node, *affine, outputs)) is None:
            folded.append(node)
        elif node.op in op_kinds.FUSED_BATCH_NORMS:
            report.declined(node, obstacle)
    graph.prune(draft.outputs)
    report.fixed(folded, "folded into the layer before")


def _as_affine(graph: Graph, node: Node) -> tuple[Tensor, np.ndarray, np.ndarray] | None:
    """Returns the input, gain and shift for which the node is `input * gain + shift`."""
    for found in matches_at(node, _SCALED):
        return found["x"], found["gain"].node.value.astype(float), np.zeros(1)
    for found in matches_at(node, _FUSED):
        only_result_is_read = graph.consumers(node) == graph.consumers(node.out())
        scale, offset, mean, variance = (t.node.value.astype(float) for t in node.inputs[1:])
        if only_result_is_read and scale.shape == offset.shape == mean.shape == variance.shape:
            gain = scale / np.sqrt(variance + node.attr("epsilon", 1e-4))
            return found["x"], gain, offset - mean * gain
    return None


def _fold(
    graph: Graph, node: Node, data: Tensor, gain: np.ndarray, shift: np.ndarray, outputs: set[Node]
) -> str | None:
    """Folds the node into its layer, or returns the reason why that cannot be done."""
    reshapes, normalised = [], data
    while next(matches_at(data.node, _DROPS_AXIS, _ADDS_AXIS), None) is not None:
        reshapes.append(data.node)
        data = data.inputs[0]
    found = next(matches_at(data.node, _BIASED_LAYER, _LAYER), None)
    if found is None or found["layer"].inputs[1].op != "Const":
        return "it does not follow a layer with constant weights"
    layer = found["layer"].node
    rescaled = dict.fromkeys([*reshapes, data.node, layer])
    if any(link in outputs or len(link.readers) > 1 for link in rescaled):
        return f"the result of {layer.name} is used elsewhere too"
    kernel = layer.inputs[1].node
    gains = _by_output_channel(layer, kernel.value.shape, gain)
    if gains is None or kernel.value.dtype != np.float32:
        return f"the weights of {layer.name} are not float32, or have other channels"
    if "bias" in found:
        if found["bias"].node.value.shape != gain.shape:
            return f"the bias of {layer.name} has other channels"
        shift = shift + found["bias"].node.value * gain
    for link in rescaled:
        mark_as_step(link, towards=node.out())

    def constant(name: str, value: np.ndarray) -> Tensor:
        tensor = graph.constant(f"{node.name}/{name}", value, np.float32)
        graph.connect(tensor.node, controls=kernel.controls)
        return tensor

    graph.set_input(layer, 1, constant("weights", kernel.value * gains.astype(np.float32)))
    biased = [layer.out(), constant("bias", np.broadcast_to(shift, gain.shape))]
    if reshapes:
        added = graph.add("BiasAdd", f"{node.name}/shift", biased)
        graph.set_input(reshapes[-1], 0, added)
        graph.become_identity(node, normalised)
    elif shift.any():
        graph.become(node, "BiasAdd", biased)
    else:
        graph.become_identity(node, layer.out())
    return None


def _by_output_channel(layer: Node, shape: tuple[int, ...], gain: np.ndarray) -> np.ndarray | None:
    if len(shape) < 2:
        return None
    if layer.op == "DepthwiseConv2dNative":
        channels = shape[-2:]
    elif "BackpropInput" in layer.op or layer.attr("transpose_b"):
        channels = (shape[-2], 1)
    else:
        channels = shape[-1:]
    return gain.reshape(channels) if gain.size == np.prod(channels) else None
