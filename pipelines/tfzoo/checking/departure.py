"""Finds the first tensor of the source at which a result goes wrong.

The search halves the graph again and again. At each step the model is cut at one tensor, converted
like the whole, and compared with the source. So it works for every target, and it sees the faults
that only arise where a converter fuses layers.
"""

import time
from collections.abc import Callable, Iterable

from tfzoo.checking.cuts import comparable_tensors
from tfzoo.display import console
from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.provenance import counterpart
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.verification import Departure

# Returns the error of the model cut at a tensor, or None where the target cannot write that cut.
Trial = Callable[[Tensor], float | None]
_MOST_EARLIER = 4  # tensors that are measured for the error before the departure


class Limit:
    """A converter cannot be interrupted, so a trial begins only if it is likely to end in time."""

    def __init__(self, seconds: float, expected_of_a_trial: float = 0) -> None:
        self.seconds, self.ran_out = seconds, False
        self._deadline, self._expected = time.monotonic() + seconds, expected_of_a_trial
        self._durations: list[float] = []
        self._asked: float | None = None

    def allows_a_trial(self) -> bool:
        now = time.monotonic()
        if self._asked is not None:
            self._durations.append(now - self._asked)
        self._asked = now
        return now + max(self._durations, default=self._expected) < self._deadline


def first_departure(
    frozen: FrozenModel, wrong: Iterable[str], trial: Trial, tolerance: float, limit: Limit
) -> Departure | None:
    """Returns the first tensor that is off by more than the tolerance, on the way to the `wrong`
    outputs. Returns None where every tensor that could be tried agrees."""
    graph = frozen.graph
    suspects = comparable_tensors(frozen, [graph.tensor(name) for name in wrong])
    comparable = {tensor.node: tensor for tensor in suspects}
    errors: dict[Tensor, float] = {}
    culprit = None
    while suspects and limit.allows_a_trial():
        middle = suspects.pop(len(suspects) // 2)
        if (error := trial(middle)) is None:
            comparable.pop(middle.node, None)  # another of its outputs may have been tried
            continue
        errors[middle] = error
        earlier = set(graph.ancestors([middle]))
        is_wrong = error > tolerance
        culprit = middle if is_wrong else culprit
        suspects = [tensor for tensor in suspects if (tensor.node in earlier) == is_wrong]
        finding = "is wrong" if is_wrong else "agrees"
        console.say(f"  {counterpart(middle)} {finding}; {len(suspects)} tensors are left")
    limit.ran_out = bool(suspects)
    if culprit is None:
        return None

    before: list[tuple[float, str]] = []
    for tensor in _nearest_before(graph, culprit, comparable)[:_MOST_EARLIER]:
        known = tensor in errors or not limit.allows_a_trial()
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


def _nearest_before(graph: Graph, tensor: Tensor, comparable: dict[Node, Tensor]) -> list[Tensor]:
    def is_end(node: Node) -> bool:
        return node in comparable and node is not tensor.node

    return [comparable[node] for node in graph.ancestors([tensor], stop=is_end) if is_end(node)]


def _finite(error: float) -> float | None:
    return error if error < float("inf") else None
