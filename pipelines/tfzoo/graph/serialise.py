"""Converts between a GraphDef and the editable graph."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import UInt64Value

from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node
from tfzoo.graph.validation import damaged_graph
from tfzoo.graph.walk import reachable
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.tensors import fill_shape_proto, to_proto
from tfzoo_runtime.ports import split_name

ALIGNMENT = 64  # TensorFlow and OpenVINO share memory only when it is aligned so
# Hints for the machine that trained the model; stale ones make an import fail.
_TRAINING_HINTS = ("_output_shapes", "_class", "_handle_dtypes", "_handle_shapes")


def from_graph_def(graph_def: Any) -> Graph:
    functions = {function.signature.name: function for function in graph_def.library.function}
    graph = Graph(graph_def.versions.producer, functions)
    nodes = graph.nodes
    for proto in graph_def.node:
        if proto.name in nodes:
            raise damaged_graph(f"two nodes are named {proto.name!r}")
        nodes[proto.name] = Node(proto.name, proto.op, dict(proto.attr), proto.device)
    for proto, node in zip(graph_def.node, nodes.values(), strict=True):
        inputs, controls = [], []
        try:
            for name in proto.input:
                if name.startswith("^"):
                    controls.append(nodes[name[1:]])
                else:
                    producer, port = split_name(name)
                    inputs.append(nodes[producer].out(port))
        except KeyError as error:
            raise damaged_graph(f"{node.name} reads {error}, which is not in it") from error
        if node.op == "Const" and "value" not in node.attrs:
            raise damaged_graph(f"the constant {node.name} has no value")
        graph.connect(node, inputs, controls)
    return graph


def large_constants(graph: Graph, least_bytes: int) -> list[Node]:
    """Returns the constants that are better handed over as memory than through a protobuf."""
    return [
        node
        for node in graph.of_op("Const")
        if not node.controls and node.attr("dtype").is_float and node.value.nbytes >= least_bytes
    ]


def to_graph_def(graph: Graph, external: Collection[Node] = ()) -> Any:
    """Returns the GraphDef, in which the `external` constants are Placeholders."""
    graph_def = protos.GraphDef()
    graph_def.versions.producer = graph.producer
    left_out = set(external)
    for node in graph:
        proto = graph_def.node.add(name=node.name, op=node.op)
        proto.input.extend(str(t) if t.port else t.node.name for t in node.inputs)
        proto.input.extend(f"^{control.name}" for control in node.controls)
        for name, attr in node.attrs.items():
            if name not in _TRAINING_HINTS and not (name == "value" and node in left_out):
                proto.attr[name].CopyFrom(attr)
        if node in left_out:
            proto.op = "Placeholder"
            fill_shape_proto(proto.attr["shape"].shape, node.value_shape)
        elif node.op == "Const" and "value" not in node.attrs:
            proto.attr["value"].tensor.CopyFrom(to_proto(node.value))
    graph_def.library.function.extend(called_functions(graph))
    return graph_def


def constant_as_graph_def(node: Node) -> tuple[bytes, memoryview]:
    """Returns a serialised GraphDef of one constant, in two pieces so as not to copy it.

    Serialised GraphDefs, written one after the other, read as one.
    """
    values, dtype = np.ascontiguousarray(node.value), node.attr("dtype").number
    tensor = protos.TensorProto(dtype=dtype)
    fill_shape_proto(tensor.tensor_shape, values.shape)
    proto = protos.GraphDef().node.add(name=node.name, op="Const", attr={"dtype": {"type": dtype}})
    # From the inside out: each message's other fields, and the number of the one that goes on.
    nesting = (
        (tensor.SerializeToString(), 4),  # TensorProto.tensor_content
        (b"", 8),  # AttrValue.tensor
        (b"\n\x05value", 2),  # the map's key, then its value
        (proto.SerializeToString(), 5),  # NodeDef.attr
        (b"", 1),  # GraphDef.node
    )
    head = b""
    for fields, number in nesting:
        length = UInt64Value(value=len(head) + values.nbytes).SerializeToString()[1:]  # a varint
        head = fields + bytes([number << 3 | 2]) + length + head
    return head, values.reshape(-1).view(np.uint8).data  # bfloat16 has no buffer format


def called_functions(graph: Graph) -> list[Any]:
    """Returns the functions that the graph's nodes reach, directly or through each other."""
    if not graph.functions:
        return []

    def callees(name: str) -> list[str]:
        inner = graph.functions[name].node_def if name in graph.functions else ()
        return [each for node in inner for each in _callees(node.op, node.attr.values())]

    first = (name for node in graph for name in _callees(node.op, node.attrs.values()))
    return [graph.functions[n] for n in sorted(graph.functions.keys() & reachable(first, callees))]


def _callees(op: str, attrs: Iterable[Any]) -> list[str]:
    return [op, *(f.name for attr in attrs for f in (attr.func, *attr.list.func) if f.name)]
