"""The one quiet import of TensorFlow, and the import of a graph into it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from tfzoo.errors import TfzooError
from tfzoo.graph.graph import Graph
from tfzoo.graph.serialise import to_graph_def

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN announces itself before logging is set up, and varies the order of sums.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import tensorflow as tf

tf.get_logger().setLevel("ERROR")

_PREAMBLE = ("Graph execution error", "Detected at node", "Node: ")


@cache
def op_definition(op: str) -> Any:
    """Returns the installed TensorFlow's definition of the op, or None if it has none."""
    try:
        return tf.Graph().op_def_for_type(op)
    except (tf.errors.NotFoundError, RuntimeError):
        return None


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turns TensorFlow's complaints about a graph into a short message."""
    try:
        yield
    except (tf.errors.OpError, ValueError, TypeError) as error:
        text = getattr(error, "message", None) or str(error)
        node = getattr(getattr(error, "node_def", None), "name", "")
        lines = [line for line in text.splitlines() if line.strip() and not line.startswith(" ")]
        cause = next((line for line in lines if not line.startswith(_PREAMBLE)), text)
        raise TfzooError(
            f"TensorFlow cannot {doing}{f' at {node}' if node else ''}: {cause[:400].rstrip('. ')}"
            ". Check the shapes and values in model.inputs; `tfzoo inspect` shows the graph's own."
        ) from error


def current_graph_def(graph: Graph, external: Sequence[Any] = ()) -> Any:
    """Returns a GraphDef without the attributes that TensorFlow has since dropped."""
    graph_def = to_graph_def(graph, external)
    for node in graph_def.node:
        if (definition := op_definition(node.op)) is not None:
            for name in set(node.attr).difference(attr.name for attr in definition.attr):
                del node.attr[name]
    return graph_def


def imported(graph: Graph, external: Sequence[Any] = (), **options: Any) -> Any:
    """Returns the graph in TensorFlow's current default graph, under its own names."""
    serialised = current_graph_def(graph, external).SerializeToString()
    with explained("import the graph"):
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(serialised), name="", **options)
    return tf.compat.v1.get_default_graph()
