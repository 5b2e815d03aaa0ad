"""Imports a graph into TensorFlow: into its library alone, or into its Python package."""

from collections.abc import Sequence
from typing import Any

from tfzoo.graph.graph import Graph
from tfzoo.graph.native import NativeGraph, op_definition
from tfzoo.graph.serialise import to_graph_def

WEIGHT_BYTES = 2**16  # no shape depends on the values of a float constant this large


def current_graph_def(graph: Graph, external: Sequence[Any] = ()) -> Any:
    """Returns a GraphDef without the attributes that TensorFlow has since dropped."""
    graph_def = to_graph_def(graph, external)
    for node in graph_def.node:
        if (definition := op_definition(node.op)) is not None:
            for name in set(node.attr).difference(attr.name for attr in definition.attr):
                del node.attr[name]
    return graph_def


def imported_natively(graph: Graph, external: Sequence[Any] = ()) -> NativeGraph:
    return NativeGraph(current_graph_def(graph, external).SerializeToString())


def imported(graph: Graph, external: Sequence[Any] = (), **options: Any) -> Any:
    """Returns the graph in TensorFlow's current default graph, under its own names."""
    from tfzoo_runtime.tf import explained, tf

    parse = tf.compat.v1.GraphDef.FromString
    graph_def = parse(current_graph_def(graph, external).SerializeToString())
    with explained("import the graph"):
        tf.import_graph_def(graph_def, name="", **options)
    return tf.compat.v1.get_default_graph()
