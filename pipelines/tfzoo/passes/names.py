"""Find the tensor that a config names."""

from tfzoo.errors import TfzooError, did_you_mean
from tfzoo.graph import Tensor
from tfzoo.passes.work import Work
from tfzoo.ports import split_name


def find(work: Work, name: str) -> Tensor | None:
    """The first of "a|b" that the graph has. A family's names also match under one more scope."""
    choices = [split_name(choice.strip()) for choice in name.split("|")]
    for node, port in choices:
        if node in work.graph:
            return work.graph[node].out(port)
    for node, port in choices if work.config.family else ():
        scoped = [other for other in work.graph.nodes if other.endswith(f"/{node}")]
        depth = min((other.count("/") for other in scoped), default=0)
        outermost = [other for other in scoped if other.count("/") == depth]
        if len(outermost) == 1:
            return work.graph[outermost[0]].out(port)
    return None


def require(work: Work, name: str, key: str) -> Tensor:
    tensor = find(work, name)
    if tensor is None:
        wanted = split_name(name.split("|")[0].strip())[0]
        scoped = [other for other in work.graph.nodes if other.endswith(f"/{wanted}")]
        hint = f" Nearest: {scoped[0]}." if scoped else did_you_mean(wanted, work.graph.nodes)
        raise TfzooError(
            f"model.{key}: the graph has no tensor {name!r}.{hint} "
            "`tfzoo inspect` lists its inputs and outputs."
        )
    ports = len(tensor.node.attr("_output_shapes") or ())
    if 0 < ports <= tensor.port:
        raise TfzooError(
            f"model.{key}: {tensor.node.name} has no port {tensor.port}. Its last is :{ports - 1}."
        )
    return tensor
