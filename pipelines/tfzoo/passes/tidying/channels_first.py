"""Runs NCHW layers as NHWC, the only layout that TensorFlow's CPU kernels take."""

from typing import Any

import numpy as np

from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading.functions import inline_all

_LAYOUTS = {"NCHW": "NHWC", "NCDHW": "NDHWC"}
_POOLS = op_kinds.named("MaxPool AvgPool MaxPool3D AvgPool3D")
_OPS = (
    op_kinds.CONVOLUTIONS | op_kinds.FUSED_BATCH_NORMS | _POOLS | {"DepthToSpace", "SpaceToDepth"}
)


@Pass.define("channels_first", Phase.FREEZING, exact=True)
def to_channels_last(draft: Draft, report: Report) -> None:
    report.fixed(transpose_layers(draft.graph), "computed channels-last, between transposes")


def transpose_layers(graph: Graph) -> list[Node]:
    """Returns the layers that had their channels first. A function that has one is inlined."""
    inner = (node for function in graph.functions.values() for node in function.node_def)
    if any(n.op in _OPS and _has_channels_first(n) for n in inner):
        inline_all(graph)
    layers = [node for node in graph.of_op(_OPS) if node.attr("data_format") in _LAYOUTS]
    for node in layers:
        _transpose_around(graph, node)
    return layers


def _has_channels_first(proto: Any) -> bool:
    return "data_format" in proto.attr and proto.attr["data_format"].s.decode() in _LAYOUTS


def _transpose_around(graph: Graph, node: Node) -> None:
    layout, name = node.attr("data_format"), node.name
    to_last = [0, *range(2, len(layout)), 1]
    inputs = list(node.inputs)
    data = 2 if "BackpropInput" in node.op else 0
    inputs[data] = Builder(graph, name, inputs[data])("Transpose", inputs[data], to_last)
    if data:
        inputs[0] = Builder(graph, name, inputs[0]).gather(inputs[0], to_last)
    attrs = {key: attr for key, attr in node.attrs.items() if not key.startswith("_")}
    layer = graph.add(node.op, f"{name}/channels_last", inputs, **attrs).node
    layer.set(data_format=_LAYOUTS[layout])
    for key in ("strides", "ksize", "dilations", "explicit_paddings"):
        if values := node.attr(key):
            layer.set(**{key: np.reshape(values, (len(layout), -1))[to_last].ravel().tolist()})
    for port in (1, 2):
        graph.redirect(node.out(port), layer.out(port))
    back = graph.constant(f"{name}/order", np.argsort(to_last), np.int32, beside=layer.out())
    graph.become(node, "Transpose", [layer.out(), back])
