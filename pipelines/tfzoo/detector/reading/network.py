"""Cuts the layers out of a detector, as a graph in which every shape is known."""

from typing import NamedTuple

from tfzoo.detector.reading.structure import Structure, placeholder_like
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Missing, unknown
from tfzoo_runtime.ports import Input


class PlainNetwork(NamedTuple):
    """A graph without loops, conditions or shape arithmetic, and its ends."""

    graph: Graph
    inputs: list[Input]
    outputs: list[str]


def static_network(structure: Structure, wanted: list[str]) -> tuple[PlainNetwork, dict[str, str]]:
    """Returns what computes these tensors from the preprocessed image and the rounds' results.

    With it comes the network's name for each of its ends, keyed by the name in the structure.
    """
    tracer = structure.tracer
    outputs = [tracer.graph.tensor(name) for name in wanted]
    starts = {tracer.graph.tensor(structure.preprocessing.result)}
    starts.update(tensor for each in structure.suppressions for tensor in each.results.values())
    graph = Graph(tracer.graph.producer, tracer.graph.functions)
    inputs: dict[Tensor, Input] = {}
    twins: dict[Tensor, Tensor] = {}

    def twin(tensor: Tensor) -> Tensor:
        """Returns the network's tensor for one of the structure's."""
        while tensor not in starts and tensor.op in op_kinds.SWITCHES | op_kinds.MERGES:
            tracer.shape(tensor)  # declines where the image's content picks the arm
            tensor = next(t for t in tensor.inputs if tracer(t) is not Missing.UNTAKEN)
        if not tracer.varies(tensor):
            name = tensor.node.name + (f"/part_{tensor.port}" if tensor.port else "")
            return twins.get(tensor) or twins.setdefault(
                tensor, graph.constant(name, tracer.value(tensor))
            )
        return twins[tensor.node.out()].node.out(tensor.port)

    def is_start(node: Node) -> bool:
        fixed = node.op not in op_kinds.SWITCHES and not tracer.varies(node.out())
        return fixed or node.out() in starts

    for node in tracer.graph.ancestors(outputs, controls=False, stop=is_start):
        tensor = node.out()
        if tensor in starts:
            like = unknown(tracer.shape(tensor), tensor.dtype.numpy).array
            twins[tensor] = made = placeholder_like(graph, node.name, like)
            shape = list(like.shape)
            inputs[tensor] = Input(str(made), like.dtype.name, shape, placeholder=made.node.name)
        elif not is_start(node) and node.op not in op_kinds.SWITCHES | op_kinds.MERGES:
            attrs = {name: attr for name, attr in node.attrs.items() if not name.startswith("_")}
            twins[tensor] = graph.add(node.op, node.name, [twin(t) for t in node.inputs], **attrs)
    ends = [str(twin(tensor)) for tensor in outputs]
    names = {str(tensor): port.tensor for tensor, port in inputs.items()}
    return PlainNetwork(graph, list(inputs.values()), ends), names | dict(
        zip(wanted, ends, strict=True)
    )
