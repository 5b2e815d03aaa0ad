"""Turns SpaceToBatchND, a convolution and BatchToSpaceND into one dilated convolution.

That is how TensorFlow 1 writes dilation. A device would unroll the batch that it makes.
"""

import numpy as np

from tfzoo.graph import DType, Graph, Node, Tensor
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report

_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")


@Pass.define("dilated_convolution", Phase.LOWERING, exact=True)
def merge(draft: GraphDraft, report: Report) -> None:
    merged = [node for node in draft.graph.of_op("BatchToSpaceND") if _merge(draft.graph, node)]
    report.fixed(merged, "SpaceToBatchND and BatchToSpaceND became a rate.")


def _merge(graph: Graph, end: Node) -> bool:
    chain = [end.inputs[0].node]
    while chain[-1].op in ("BiasAdd", "ExpandDims", "Identity", "Squeeze", *_CONVOLUTIONS):
        chain.append(chain[-1].inputs[0].node)
    start = chain[-1]
    if start.op != "SpaceToBatchND" or any(len(graph.consumers(node)) > 1 for node in chain):
        return False
    convolutions = [node for node in chain if node.op in _CONVOLUTIONS]
    blocks = [node.inputs[1].node for node in (start, end)]
    if len(convolutions) != 1 or any(block.op != "Const" for block in blocks):
        return False
    rates = _rates(chain, convolutions[0], blocks[0].value.tolist())
    if rates is None or not np.array_equal(blocks[0].value, blocks[1].value):
        return False
    padding = _net_padding(graph, start, end, len(rates) - _is_1d(chain))
    if padding is None:
        return False
    data = start.inputs[0]
    graph.become(start, "Pad", [data, padding])
    convolutions[0].set(dilations=rates)
    graph.become_identity(end, end.inputs[0])
    return True


def _is_1d(chain: list[Node]) -> bool:
    return any(node.op == "ExpandDims" for node in chain)


def _rates(chain: list[Node], convolution: Node, block: list[int]) -> list[int] | None:
    """Returns the rate along each axis of the convolution's input, or None if it is not plain."""
    steps = [*convolution.attr("strides"), *convolution.attr("dilations", [])]
    if convolution.attr("padding") != "VALID" or any(step != 1 for step in steps):
        return None
    rates = [1, *block]
    rates += [1] * (len(convolution.attr("strides")) - _is_1d(chain) - len(rates))
    shaping = [node for node in chain if node.op in ("ExpandDims", "Squeeze", *_CONVOLUTIONS)]
    if len(shaping) > 1:
        if [node.op for node in shaping] != ["Squeeze", convolution.op, "ExpandDims"]:
            return None
        added = shaping[2].inputs[1].node
        if added.op != "Const":
            return None
        axis = added.value.item() % (len(rates) + 1)
        dropped = [each % (len(rates) + 1) for each in shaping[0].attr("squeeze_dims", [])]
        if axis == 0 or dropped != [axis]:
            return None
        rates.insert(axis, 1)
    channels = 1 if convolution.attr("data_format", "NHWC").startswith("NC") else -1
    return rates if rates[channels] == 1 else None


def _net_padding(graph: Graph, start: Node, end: Node, rank: int) -> Tensor | None:
    """Returns the padding that is left once the crops are taken off it.

    What is padded only to fill a block is cropped again, so neither need happen.
    """
    paddings, crops = start.inputs[2], end.inputs[2]
    other_axes = [(1, rank - 1 - start.inputs[1].node.value.size), (0, 0)]
    name, index = f"{start.name}/padding", DType("int32")
    if paddings.op == crops.op == "Const":
        net = np.pad(paddings.node.value - crops.node.value, other_axes)
        return graph.constant(name, net, np.int32) if net.min() >= 0 else None
    if {paddings.dtype, crops.dtype} != {index} or start in graph.ancestors([crops]):
        return None
    difference = graph.add("Sub", name, [paddings, crops])
    around = graph.constant(name, other_axes, np.int32)
    return graph.add("Pad", name, [difference, around])
