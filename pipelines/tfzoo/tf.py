"""The one way that a graph is run with TensorFlow, and all that other modules take from it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.graph import Graph, op_kinds
from tfzoo.graph.importing import current_graph_def, explained, imported, op_definition, tf
from tfzoo.graph.serialise import ALIGNMENT, called_functions, large_constants

__all__ = ["Session", "current_graph_def", "explained", "imported", "run_graph", "tf"]

# Stateful ops whose state lives and dies within one run.
_HARMLESS_STATE = re.compile(
    r"TensorArray.*|Stack(Push|Pop|Close)?(V2)?|(Destroy)?TemporaryVariable|Assert|CheckNumerics.*|"
    r"If|While|Case|StatefulPartitionedCall"
)
_HUGE_BYTES = 2**27  # TensorFlow's rewrites would copy a larger constant several times


def require_harmless(graph: Graph) -> None:
    """Refuses a graph that does more than compute, as a checkpoint is a stranger's program."""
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


class Session:
    """A graph loaded into TensorFlow, which rewrites it for speed only with `optimise`."""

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
    """Returns the array in aligned memory, as TensorFlow copies any other on each run."""
    if array.ctypes.data % ALIGNMENT == 0 and array.flags.c_contiguous:
        return array
    room = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % ALIGNMENT)
    copy[...] = array
    return copy


def run_graph(
    graph: Graph, fetches: Sequence[str], feeds: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Returns the fetched values by tensor name. Only what the fetches need is imported."""
    needed = graph.copy(graph.tensor(name) for name in fetches)
    used = {name: value for name, value in feeds.items() if graph.tensor(name).node.name in needed}
    return Session(needed).run(fetches, used)
