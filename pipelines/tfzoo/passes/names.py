"""Finds the tensor that a config names."""

from tfzoo.graph import Tensor
from tfzoo.graph.node import RECORDED_SHAPES, Node
from tfzoo.graph.signatures import signature_of
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import TfzooError, did_you_mean
from tfzoo_runtime.ports import split_name


def find(draft: Draft, name: str) -> Tensor | None:
    """Returns the first of "a|b" that the graph has. A family's names may be a scope deeper."""
    choices = [split_name(choice.strip()) for choice in name.split("|")]
    for node, port in choices:
        if node in draft.graph:
            return draft.graph[node].out(port)
    for node, port in choices if draft.config.family else ():
        scoped = [other for other in draft.graph.nodes if other.endswith(f"/{node}")]
        depth = min((other.count("/") for other in scoped), default=0)
        outermost = [other for other in scoped if other.count("/") == depth]
        if len(outermost) == 1:
            return draft.graph[outermost[0]].out(port)
    return None


def require(draft: Draft, name: str, key: str) -> Tensor:
    tensor = find(draft, name)
    if tensor is None:
        wanted = split_name(name.split("|")[0].strip())[0]
        scoped = [other for other in draft.graph.nodes if other.endswith(f"/{wanted}")]
        hint = f" Nearest: {scoped[0]}." if scoped else did_you_mean(wanted, draft.graph.nodes)
        raise TfzooError(
            f"model.{key}: the graph has no tensor {name!r}.{hint} "
            "`tfzoo inspect` lists its inputs and outputs."
        )
    ports = _port_count(tensor.node)
    if ports is not None and ports <= tensor.port:
        cure = f"Its last is :{ports - 1}." if ports else "It gives no tensor: name another node."
        raise TfzooError(f"model.{key}: {tensor.node.name} has no port {tensor.port}. {cure}")
    return tensor


def _port_count(node: Node) -> int | None:
    if signature := signature_of(node.op):
        return sum(1 for _ in signature.tensors(signature.outputs, node.attrs))
    return len(node.attr(RECORDED_SHAPES) or ()) or None
