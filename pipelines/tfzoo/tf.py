"""The one way that a graph is run with TensorFlow, and all that other modules take from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfzoo.graph import Graph
from tfzoo.graph.importing import current_graph_def, imported
from tfzoo.graph.serialise import called_functions, large_constants
from tfzoo_runtime.errors import TensorFlowError
from tfzoo_runtime.tf import HUGE_BYTES, aligned, explained, require_harmless_nodes, tf

__all__ = ["NeverEnds", "Session", "current_graph_def", "imported", "run_graph", "tf"]


class NeverEnds(TensorFlowError):
    """A run was stopped at its time limit."""


def require_harmless(graph: Graph) -> None:
    """Refuses a graph that does more than compute, as a checkpoint is a stranger's program."""
    inner = [node for function in called_functions(graph) for node in function.node_def]
    require_harmless_nodes([*graph, *inner])


class Session:
    """A graph loaded into TensorFlow, which rewrites it for speed only with `optimise`."""

    def __init__(self, graph: Graph, *, optimise: bool = False) -> None:
        require_harmless(graph)
        external = large_constants(graph, HUGE_BYTES) if optimise else large_constants(graph)
        self._weights = {str(node.out()): node.value for node in external}
        options = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
        if not optimise:
            options.graph_options.rewrite_options.disable_meta_optimizer = True
            options.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        with tf.Graph().as_default():
            self._session = tf.compat.v1.Session(graph=imported(graph, external), config=options)

    def run(
        self, fetches: Sequence[str], feeds: Mapping[str, Any], seconds: float | None = None
    ) -> dict[str, np.ndarray]:
        """Returns the fetched values by tensor name. After `seconds`, it raises `NeverEnds`."""
        self._weights = {name: aligned(value) for name, value in self._weights.items()}
        limit = tf.compat.v1.RunOptions(timeout_in_ms=int(1000 * seconds)) if seconds else None
        with explained("run the graph"):
            try:
                values = self._session.run(list(fetches), {**self._weights, **feeds}, limit)
            except tf.errors.DeadlineExceededError as error:
                raise NeverEnds(f"A loop did not end within {seconds:.0f} s.") from error
        return {name: np.asarray(value) for name, value in zip(fetches, values, strict=True)}


def run_graph(
    graph: Graph, fetches: Sequence[str], feeds: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Returns the fetched values by tensor name. Only what the fetches need is imported."""
    needed = graph.copy(graph.tensor(name) for name in fetches)
    used = {name: value for name, value in feeds.items() if graph.tensor(name).node.name in needed}
    return Session(needed).run(fetches, used)
