"""What the source graph computes."""

import time
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfzoo.analysis.cost import Meter
from tfzoo.data.synthetic.solver import time_limit
from tfzoo.graph import Graph, op_kinds
from tfzoo.graph.contexts import Contexts, is_branch
from tfzoo.graph.match import skip
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tf import NeverEnds, Session
from tfzoo_runtime.errors import TfzooError

Arrays = dict[str, np.ndarray]
Side = tuple[str, bool]  # a predicate's tensor, and one of its two values
_CHOOSES_BY_FIRST_INPUT = op_kinds.SELECTS | {"If", "StatelessIf"}


class Answer(NamedTuple):
    """One run of the source."""

    outputs: Arrays
    sides: set[Side]  # that it took
    macs: int
    seconds: float


class Source:
    """Runs the source, and watches what each run costs and which branches it takes."""

    def __init__(self, frozen: FrozenModel) -> None:
        self._outputs, self._limit = frozen.output_names, time_limit(frozen)
        graph = self._graph = (frozen.independent or frozen.reference).copy()
        order = graph.ancestors(map(graph.tensor, self._outputs))
        contexts = Contexts(order)
        self.looped_nodes = sum(bool(contexts.running(node)) for node in order)
        fed = graph.descendants(graph[port.placeholder] for port in frozen.inputs)
        predicates = (
            skip(node.inputs[int(is_branch(node))])
            for node in order
            if (node.op in _CHOOSES_BY_FIRST_INPUT or is_branch(node))
            and not contexts.running(node)
        )
        self._predicates = list(dict.fromkeys(str(each) for each in predicates if each.node in fed))
        self.sides = {(name, side) for name in self._predicates for side in (False, True)}
        self._meter = Meter(graph, order, contexts)
        self._known: list[tuple[Arrays, Answer]] = []
        self.timeouts = 0

    @cached_property
    def _session(self) -> Session:
        return Session(self._graph)

    def run(self, feeds: Arrays, patience: float = 1) -> Answer:
        """`patience` multiplies the time after which a loop counts as endless."""
        for place, (fed, _) in enumerate(self._known):
            if fed.keys() == feeds.keys() and all(np.array_equal(fed[n], feeds[n]) for n in fed):
                return self._known.pop(place)[1]
        try:
            return self._run(feeds, patience)
        except NeverEnds:
            self.timeouts += 1
            raise

    def run_ahead(self, feeds: Arrays) -> None:
        """Keeps the answer for a later `run` on the same feeds."""
        self._known.append((feeds, self._run(feeds, 1)))

    def _run(self, feeds: Arrays, patience: float) -> Answer:
        session, started = self._session, time.perf_counter()
        fetches = list(dict.fromkeys([*self._outputs, *self._predicates, *self._meter.fetches]))
        values = session.run(fetches, feeds, self._limit and self._limit * patience)
        return Answer(
            {name: values[name] for name in self._outputs},
            {(name, side) for name, side in self.sides if np.any(values[name] == side)},
            self._meter.total(values),
            time.perf_counter() - started,
        )

    def close(self) -> None:
        """Frees the session's memory, until the next run."""
        vars(self).pop("_session", None)


def run_reference(frozen: FrozenModel, feeds: list[Arrays]) -> list[Arrays]:
    return _run(frozen.reference, frozen.output_names, feeds)


def _run(graph: Graph, outputs: list[str], feeds: list[Arrays]) -> list[Arrays]:
    session = Session(graph)
    return [session.run(outputs, feed) for feed in feeds]


def run_at_source_batch(
    frozen: FrozenModel, feeds: Arrays, actual: Arrays
) -> tuple[Arrays, Arrays]:
    """Returns the source's outputs at its own batch size, and the result's, cut to the samples
    that both have. The reference has had its batch size freed, so it cannot vouch for that fix."""
    unresized = frozen.unresized_reference
    assert unresized is not None
    shapes = {port.tensor: unresized[port.placeholder].attr("shape") for port in frozen.inputs}
    rows = {name: (shape[0], len(feeds[name])) for name, shape in shapes.items() if shape}
    changes = {pair for pair in rows.values() if pair[0] not in (-1, pair[1])}
    old_size, new_size = next(iter(changes), (1, 1))
    repeated = dict(feeds)
    for name, (declared, given) in rows.items():
        if declared != -1 or given == new_size:  # an open batch follows the fixed one
            count = old_size if declared == -1 else declared
            repeated[name] = feeds[name][np.arange(count) % given]
    (expected,) = _run(unresized, frozen.output_names, [repeated])
    wanted, got = {}, {}
    for name, value in expected.items():
        lengths = list(zip(value.shape, actual[name].shape, strict=False))
        follows_the_batch = all(a == b or a * new_size == b * old_size for a, b in lengths)
        if len(changes) <= 1 and follows_the_batch:
            shared = tuple(slice(min(pair)) for pair in lengths)
            wanted[name], got[name] = value[shared], actual[name][shared]
        elif len(changes) == 1 and value.size * new_size == actual[name].size * old_size:
            wanted[name], got[name] = value, actual[name]  # misshapen, which the comparison fails
        else:
            raise TfzooError(f"{name} has no batch axis to compare along")
    return wanted, got
