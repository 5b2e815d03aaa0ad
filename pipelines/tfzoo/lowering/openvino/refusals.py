"""The messages for a graph that OpenVINO does not convert. Each has a cure that can be applied."""

from collections.abc import Sequence

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.cuts import Cuts
from tfzoo.graph.provenance import source_tensors
from tfzoo_runtime.errors import BackendError, listing
from tfzoo_runtime.openvino import reason_of
from tfzoo_runtime.ports import Input, split_name

_OTHER_TARGETS = "use target=frozen_pb or target=saved_model, which TensorFlow runs"


class Unconverted(Exception):
    """OpenVINO's frontend has left the nodes of these names as they were."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self.names = names


def of_nodes(graph: Graph, outputs: Sequence[Tensor], names: Sequence[str]) -> BackendError:
    """`graph` is the one from before any lowering, in whose names the user can cut."""
    nodes = list(dict.fromkeys(node for name in names if (node := _node_behind(graph, name))))
    cures = Cuts(graph, outputs).advice(nodes) if nodes else []
    if any(node.op in op_kinds.NORMAL_RANDOM for node in nodes):
        cures.insert(0, "set model.sampling to mean or input")
    shown = [f"{split_name(source_tensors(node.out())[0])[0]} ({node.op})" for node in nodes]
    cure = ", or ".join([*cures, _OTHER_TARGETS])
    return BackendError(
        f"OpenVINO cannot convert {listing(shown or names)}. {cure[0].upper()}{cure[1:]}."
    )


def _node_behind(graph: Graph, name: str) -> Node | None:
    """A node that a lowering adds is named under the one that it replaces."""
    while name and name not in graph:
        name = name.rpartition("/")[0]
    return graph[name] if name else None


def of_graph(inputs: Sequence[Input], error: Exception) -> BackendError:
    shapes = [f"{port.tensor} {port.shape or ''}".strip() for port in inputs]
    unsized = [port.tensor for port in inputs if port.shape is None or -1 in port.shape]
    if unsized:
        cure = f"Give the whole shape of {listing(unsized)} in model.inputs"
    else:
        cure = f"Check that the model takes {listing(shapes)}"
    return BackendError(
        f"OpenVINO cannot convert this graph: {reason_of(error)} {cure}, or {_OTHER_TARGETS}."
    )
