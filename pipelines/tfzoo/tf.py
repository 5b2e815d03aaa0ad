"""The one quiet import of TensorFlow, and the one way that a graph is run with it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.graph import DType, Graph, Node, Tensor, op_kinds
from tfzoo.graph.serialise import ALIGNMENT, called_functions, large_constants, to_graph_def

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN announces itself before logging is set up, and varies the order of sums.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

tf.get_logger().setLevel("ERROR")

# Stateful ops whose state lives and dies within one run.
_HARMLESS_STATE = re.compile(
    r"TensorArray.*|Stack(Push|Pop|Close)?(V2)?|(Destroy)?TemporaryVariable|Assert|CheckNumerics.*|"
    r"If|While|Case|StatefulPartitionedCall"
)
_HUGE_BYTES = 2**27  # TensorFlow's rewrites would copy a larger constant several times
_PREAMBLE = ("Graph execution error", "Detected at node", "Node: ")


def op_definition(op: str) -> Any:
    return op_def_registry.get(op)


def output_arguments(node: Node) -> list[Any]:
    """For each of the node's ports, the output of its op's definition that it belongs to."""
    definition = op_definition(node.op)
    return [
        arg
        for arg in (definition.output_arg if definition else ())
        for _ in node.attr(arg.type_list_attr, range(node.attr(arg.number_attr, 1)))
    ]


def output_dtype(tensor: Tensor) -> str:
    node, arguments = tensor.node, output_arguments(tensor.node)
    if tensor.port >= len(arguments):
        raise TfzooError(f"{node} has no port {tensor.port}. Name one that it has.")
    arg = arguments[tensor.port]
    if arg.type_list_attr:
        return str(node.attr(arg.type_list_attr)[tensor.port - arguments.index(arg)])
    defaults = {attr.name: attr.default_value.type for attr in op_definition(node.op).attr}
    return str(node.attr(arg.type_attr) or DType.from_number(arg.type or defaults[arg.type_attr]))


def require_harmless(graph: Graph) -> None:
    """A checkpoint is a stranger's program: it may compute, and do nothing else."""
    inner = [node for function in called_functions(graph) for node in function.node_def]
    for node in [*graph, *inner]:
        definition = op_definition(node.op)
        stateful = definition is not None and definition.is_stateful
        harmless = node.op in op_kinds.RANDOM or _HARMLESS_STATE.fullmatch(node.op)
        if op_kinds.touches_outside_world(node.op) or (stateful and not harmless):
            raise TfzooError(
                f"{node.name} ({node.op}) can reach outside the graph or keeps state, so it is not "
                "run. Cut the graph after it with model.inputs, or before it with model.outputs."
            )


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn TensorFlow's complaints about a graph into a short message."""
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
    """A GraphDef without the attributes that TensorFlow has since dropped."""
    graph_def = to_graph_def(graph, external)
    for node in graph_def.node:
        if (definition := op_definition(node.op)) is not None:
            for name in set(node.attr).difference(attr.name for attr in definition.attr):
                del node.attr[name]
    return graph_def


def imported(graph: Graph, external: Sequence[Any] = (), **options: Any) -> Any:
    """The graph in TensorFlow's current default graph, under its own names."""
    serialised = current_graph_def(graph, external).SerializeToString()
    with explained("import the graph"):
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(serialised), name="", **options)
    return tf.compat.v1.get_default_graph()


def infer_shapes(graph: Graph) -> dict[str, list[int] | None]:
    """Every tensor's static shape, by name."""
    with tf.Graph().as_default():
        operations = imported(graph, large_constants(graph, 2**16)).get_operations()
    return {
        tensor.name: None
        if tensor.shape.rank is None
        else [-1 if size is None else size for size in tensor.shape.as_list()]
        for operation in operations
        for tensor in operation.outputs
    }


class Session:
    """`optimise=False` runs the graph as it is written, without TensorFlow's own rewrites."""

    def __init__(self, graph: Graph, *, optimise: bool = False) -> None:
        require_harmless(graph)
        external = large_constants(graph, _HUGE_BYTES) if optimise else large_constants(graph)
        self._weights = {str(node.out()): node.value for node in external}
        options = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
        if not optimise:
            options.graph_options.rewrite_options.disable_meta_optimizer = True
            options.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        with tf.Graph().as_default():
            self._session = tf.compat.v1.Session(graph=imported(graph, external), config=options)

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> dict[str, np.ndarray]:
        self._weights = {name: _aligned(value) for name, value in self._weights.items()}
        with explained("run the graph"):
            values = self._session.run(list(fetches), {**self._weights, **feeds})
        return {name: np.asarray(value) for name, value in zip(fetches, values, strict=True)}


def _aligned(array: np.ndarray) -> np.ndarray:
    """TensorFlow copies any other array each time that it is fed."""
    if array.ctypes.data % ALIGNMENT == 0 and array.flags.c_contiguous:
        return array
    room = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % ALIGNMENT)
    copy[...] = array
    return copy


def run_graph(
    graph: Graph, fetches: Sequence[str], feeds: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Values by tensor name, with ports. Only what the fetches need is imported."""
    needed = graph.copy(graph.tensor(name) for name in fetches)
    used = {name: value for name, value in feeds.items() if graph.tensor(name).node.name in needed}
    return Session(needed).run(fetches, used)
