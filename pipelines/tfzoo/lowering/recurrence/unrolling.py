"""Unrolls a recurrence, in the graph that it was lifted from."""

from tfzoo.graph import Graph
from tfzoo.graph.builder import Builder
from tfzoo.lowering.recurrence.body import copy_subgraph
from tfzoo.lowering.recurrence.record import Recurrence

UNROLLED = "Laid out iteration by iteration."


def unroll(graph: Graph, recurrence: Recurrence) -> None:
    """Copies the step for each of a known number of iterations. The copies share its constants."""
    add, iterations = Builder(graph, recurrence.name), recurrence.iterations or 0
    splits = {
        feed.inner: add("Split", 0, feed.outer, num_split=iterations).node
        for feed in recurrence.sliced
    }
    given = {feed.inner: feed.outer for feed in recurrence.fixed}
    currents = [state.current for state in recurrence.states]
    values = [state.initial for state in recurrence.states]
    rows = []
    for iteration in range(iterations):
        given |= {inner: split.out(iteration) for inner, split in splits.items()}
        given |= dict(zip(currents, values, strict=True))
        made = copy_subgraph(
            recurrence.step, recurrence.step_outputs, graph, given, f"@{iteration}"
        )
        values = made[: len(currents)]
        rows.append(made[len(currents) :])
    stacked = [add.concat(list(each), 0) for each in zip(*rows, strict=True)]
    for stand_in, value in zip(recurrence.outer_outputs, values + stacked, strict=True):
        graph.become_identity(stand_in.node, value)
