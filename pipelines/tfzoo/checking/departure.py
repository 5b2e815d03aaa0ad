"""Finds the first tensor of the source at which a result goes wrong.

The search halves the graph again and again. At each step the model is cut at one tensor, converted
like the whole, and compared with the source. So it works for every target, and it sees the faults
that only arise where a converter fuses layers.
"""

import time
from collections.abc import Callable, Iterable

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.provenance import counterpart
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.verification import Departure

# Returns the error of the model cut at a tensor, or None where the target cannot write that cut.
Trial = Callable[[Tensor], float | None]
_MOST_EARLIER = 4  # tensors that are measured for the error before the departure


def first_departure(
    frozen: FrozenModel, wrong: Iterable[str], trial: Trial, tolerance: float, seconds: float
) -> Departure | None:
    """Returns the first tensor that is off by more than the tolerance, on the way to the `wrong`
    outputs. Returns None where every tensor that could be tried agrees."""
    graph, deadline = frozen.graph, time.monotonic() + seconds
    suspects = _comparable_tensors(frozen, [graph.tensor(name) for name in wrong])
    comparable = {tensor.node: tensor for tensor in suspects}
    errors: dict[Tensor, float] = {}
    culprit = None
    while suspects and time.monotonic() < deadline:
        middle = suspects.pop(len(suspects) // 2)
        if (error := trial(middle)) is None:
            comparable.pop(middle.node, None)  # another of its outputs may have been tried
            continue
        errors[middle] = error
        earlier = set(graph.ancestors([middle]))
        is_wrong = error > tolerance
        culprit = middle if is_wrong else culprit
        suspects = [tensor for tensor in suspects if (tensor.node in earlier) == is_wrong]
    if culprit is None:
        return None

    before: list[tuple[float, str]] = []
    for tensor in _nearest_before(graph, culprit, comparable)[:_MOST_EARLIER]:
        known = tensor in errors or time.monotonic() > deadline
        if (error := errors.get(tensor) if known else trial(tensor)) is not None:
            before.append((error, str(counterpart(tensor))))
    error_before, tensor_before = max(before, default=(0.0, None))
    name = str(counterpart(culprit))
    return Departure(
        tensor=name,
        op=frozen.reference.tensor(name).op,
        error=_finite(errors[culprit]),
        before=tensor_before,
        error_before=_finite(error_before),
        is_first=not suspects,
    )


def _comparable_tensors(frozen: FrozenModel, outputs: list[Tensor]) -> list[Tensor]:
    """Returns, producers first, the computed tensors that have a twin in the source and can be
    fetched from both."""
    graph, reference = frozen.graph, frozen.reference
    path = graph.ancestors(outputs)
    contexts = Contexts(path)
    placeholders = [graph[port.placeholder] for port in frozen.inputs]
    computed = graph.descendants(placeholders).difference(placeholders)
    computed -= graph.descendants(graph.of_op(op_kinds.RANDOM))
    read = {tensor for node in path for tensor in node.inputs if _is_float(tensor)} | set(outputs)

    def has_twin(tensor: Tensor) -> bool:
        name = counterpart(tensor)
        return name is not None and name.rpartition(":")[0] in reference

    position = {node: index for index, node in enumerate(path)}
    found = (
        tensor
        for tensor in read
        if tensor.node in computed and not contexts.of(tensor) and has_twin(tensor)
    )
    return sorted(found, key=lambda tensor: (position[tensor.node], tensor.port))


def _is_float(tensor: Tensor) -> bool:
    """A TensorArray's flow is typed as a float, but only orders the steps."""
    is_flow = tensor.op.startswith("TensorArray") and tensor.op != "TensorArrayGatherV3"
    return str(tensor.dtype).startswith("float") and not is_flow and tensor.op not in op_kinds.EXITS


def _nearest_before(graph: Graph, tensor: Tensor, comparable: dict[Node, Tensor]) -> list[Tensor]:
    def is_end(node: Node) -> bool:
        return node in comparable and node is not tensor.node

    return [comparable[node] for node in graph.ancestors([tensor], stop=is_end) if is_end(node)]


def _finite(error: float) -> float | None:
    return error if error < float("inf") else None
