"""The part that each node of a graph plays, for people who look for a tensor."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from tfzoo.analysis.survey import Survey
from tfzoo.analysis.training import writes_variable
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.shapes import Shape, infer_shapes, recorded_shape
from tfzoo.graph.signatures import signature_of
from tfzoo.records.inspection import ListedTensor
from tfzoo_runtime.errors import TensorFlowError

INPUT, MODEL, UNUSED, LOSS, CONSTANT, TRAINING = ROLES = (
    "input",
    "model",
    "not needed",
    "loss",
    "weights and constants",
    "training",
)


def roles(survey: Survey, outputs: Sequence[Tensor]) -> dict[Node, str]:
    """Returns each node's role, for a model that ends at these outputs."""
    flow, split = survey.flow, survey.split
    needed = flow.upstream(outputs)
    fed = {source.node: flow.data(source) for source in flow.sources}
    before_layers = flow.upstream(flow.layer_nodes)

    def role(node: Node) -> str:
        data = fed.get(node) or flow.data(node.out())
        if node in needed:
            return INPUT if node in fed else MODEL if data else CONSTANT
        if node in flow.machinery or writes_variable(node):
            return TRAINING
        if node in split.loss or data & split.labels or (node in survey.trails and flow.trained):
            return LOSS if node in flow.scored or node in split.loss else UNUSED
        if not data:
            return CONSTANT
        return UNUSED if flow.layers.get(node) or node in before_layers else TRAINING

    return {node: role(node) for node in flow.graph}


def list_tensors(graph: Graph, role_of: dict[Node, str], pattern: str) -> list[ListedTensor]:
    """Returns the tensors whose name or op holds the pattern, in which * stands for anything."""
    wanted = f"*{pattern.lower()}*"
    tensors = [
        node.out(port)
        for node in graph
        for port in range(_port_count(node))
        if fnmatchcase(f"{node.name}:{port}".lower(), wanted) or node.op.lower() == pattern.lower()
    ]
    tensors.sort(key=lambda tensor: ROLES.index(role_of[tensor.node]))
    shapes = shapes_of(graph, [t for t in tensors if role_of[t.node] != TRAINING])
    return [
        ListedTensor(str(t), shapes.get(t, recorded_shape(t)), str(t.dtype), t.op, role_of[t.node])
        for t in tensors
    ]


def _port_count(node: Node) -> int:
    signature = signature_of(node.op)
    return len(list(signature.tensors(signature.outputs, node.attrs))) if signature else 1


def shapes_of(graph: Graph, tensors: list[Tensor]) -> dict[Tensor, Shape]:
    """Returns the recorded shapes or, as a frozen graph records none, what TensorFlow infers."""
    shapes = {tensor: recorded_shape(tensor) for tensor in tensors}
    declaring = op_kinds.PLACEHOLDERS | op_kinds.VARIABLES | {"Const"}
    computed = [tensor for tensor in tensors if tensor.op not in declaring]
    if computed and all(shapes[tensor] is None for tensor in computed):
        with suppress(TensorFlowError):  # as for an op that TensorFlow does not know
            inferred = infer_shapes(graph.copy(computed))
            shapes.update({tensor: inferred.get(str(tensor)) for tensor in computed})
    return shapes
