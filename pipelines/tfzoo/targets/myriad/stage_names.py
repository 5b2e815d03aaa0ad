"""Finds the layer that each stage of a blob computes, in the graph that the compiler writes."""

import re
from collections import defaultdict
from functools import cache

from tfzoo.graph import Graph
from tfzoo.graph.openvino import Node, kind, variable_inputs
from tfzoo.graph.walk import reachable
from tfzoo.lowering.myriad.engine.edits import source_name
from tfzoo.lowering.myriad.macs import multiplies
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.openvino.naming import WEIGHTED
from tfzoo_runtime.blob.by_layer import StageNames

# For each stage, and any that runs beside it, the compiler's name and type of its layer.
CompiledLayers = list[list[list[str]]]

# The label of GT/backend/dump_to_dot.cpp. A view has the number -1, and is no stage of the blob.
_LABEL = re.compile(
    r'label="\[(\d+) / -?\d+\] Stage (.*?)\\ltype = \w+\\l'
    r"(?:origLayer = \[\\l +name = (.*?)\\l +type = (\w+))?"
)
_PRODUCTS = ("Convolution", "Deconvolution", "FullyConnected")
# TensorFlow's ops, for the layers that come from nothing else.
_SOURCE_OPS = {
    "AvgPool": ("AvgPool",),
    "Interpolate": ("ResizeBilinear", "ResizeNearestNeighbor"),
    "MaxPool": ("MaxPool", "MaxPoolV2"),
    "ReduceMean": ("Mean",),
    "Sigmoid": ("Sigmoid",),
    "Softmax": ("Softmax",),
    "Tanh": ("Tanh",),
}


def read_graph(dot: str) -> CompiledLayers:
    stages = defaultdict(list)
    for number, stage, layer, layer_type in _LABEL.findall(dot):
        stages[number].append([layer or stage.partition("@")[0], layer_type])
    return list(stages.values())


def source_names(part: Part, compiled: CompiledLayers, graph: Graph) -> StageNames:
    nodes = {node.get_friendly_name(): node for node in part.nodes}

    @cache
    def name_of(layer: str, layer_type: str) -> str:
        # The compiler numbers the outputs of a split after a dot.
        found = (source_name(each, nodes) for each in (layer, layer.rpartition(".")[0]))
        if (node := next((nodes[name] for name in found if name in nodes), None)) is None:
            return layer
        return _in_source(_product_before(node) if layer_type in _PRODUCTS else node, graph)

    return [[name_of(*each) for each in stage] for stage in compiled]


def _product_before(node: Node) -> Node:
    """The compiler names a fused layer after its last part, such as a bias."""
    earlier = node
    while not multiplies(earlier) and len(inputs := variable_inputs(earlier)) == 1:
        earlier = inputs[0].get_node()
    return earlier if multiplies(earlier) else node


def _in_source(node: Node, graph: Graph) -> str:
    """A layer that lost its name is called after one before it. Where the source has only one
    such op between that and the next layers with weights, it is that one."""
    name = node.get_friendly_name()
    if (stem := source_name(name, graph.nodes)) == name or stem not in graph:
        return name
    if multiplies(node):
        return stem if graph[stem].op in WEIGHTED else name
    following = reachable(
        [graph[stem]], lambda each: (n for n in graph.consumers(each) if n.op not in WEIGHTED)
    )
    alike = [each.name for each in following if each.op in _SOURCE_OPS.get(kind(node), ())]
    return alike[0] if len(alike) == 1 else name
