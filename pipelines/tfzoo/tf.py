"""The one way that a graph is run with TensorFlow, and all that other modules take from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfzoo.graph import Graph
from tfzoo.graph.importing import WEIGHT_BYTES, current_graph_def, imported, imported_natively
from tfzoo.graph.native import Fed, NativeSession, NeverEnds, op_definition
from tfzoo.graph.serialise import called_functions, large_constants
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.op_safety import require_harmless_ops

__all__ = ["NeverEnds", "Session", "current_graph_def", "imported", "run_graph"]


def __getattr__(name: str) -> Any:
    """Gives the Python package as `tf`. It loads only then, as running a graph does not need it."""
    if name != "tf":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tfzoo_runtime.tf import tf

    return tf


def require_harmless(graph: Graph) -> None:
    """Refuses a graph that does more than compute, as a checkpoint is a stranger's program."""
    inner = [node for function in called_functions(graph) for node in function.node_def]
    require_harmless_ops([*graph, *inner], op_definition)


class Session:
    """A graph loaded into TensorFlow, which runs it as it stands, on weights that it shares."""

    def __init__(self, graph: Graph) -> None:
        require_harmless(graph)
        external = large_constants(graph, WEIGHT_BYTES)
        self._graph = imported_natively(graph, external)
        self._weights = self._fed({str(node.out()): node.value for node in external})
        config = protos.ConfigProto(device_count={"GPU": 0})
        options = config.graph_options
        options.rewrite_options.disable_meta_optimizer = True
        options.optimizer_options.opt_level = options.optimizer_options.L0
        self._session = NativeSession(self._graph, config)

    def run(
        self, fetches: Sequence[str], feeds: Mapping[str, Any], seconds: float | None = None
    ) -> dict[str, np.ndarray]:
        """Returns the fetched values by tensor name. After `seconds`, it raises `NeverEnds`."""
        limit = protos.RunOptions(timeout_in_ms=int(1000 * (seconds or 0)))
        try:
            return self._session.run(fetches, self._weights | self._fed(feeds), limit)
        except NeverEnds as error:
            raise NeverEnds(f"A loop did not end within {seconds or 0:.0f} s.") from error

    def _fed(self, values: Mapping[str, Any]) -> dict[str, Fed]:
        return {name: Fed(self._graph, name, value) for name, value in values.items()}


def run_graph(
    graph: Graph, fetches: Sequence[str], feeds: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Returns the fetched values by tensor name. Only what the fetches need is imported."""
    needed = graph.copy(graph.tensor(name) for name in fetches)
    used = {name: value for name, value in feeds.items() if graph.tensor(name).node.name in needed}
    return Session(needed).run(fetches, used)
