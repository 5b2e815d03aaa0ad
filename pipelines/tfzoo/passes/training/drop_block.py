"""Removes masks that are divided by their own sum, and so are one on average, as in DropBlock."""

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo.graph.randomness import Randomness
from tfzoo.graph.signal import history, reached_by_value
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import random_places
from tfzoo.passes.training.random_places import RandomPlaces


@Pass.define("drop_block", Phase.INFERENCE, exact=False)
def remove(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path()
    randomness = RandomPlaces(draft).randomness
    signal = randomness.numbers.signal
    random = reached_by_value((n for n in path if n.op in op_kinds.RANDOM), randomness.members)
    removed: list[Node] = []
    for total in path:
        if total.op not in ("Sum", "Mean") or total not in random or total in signal:
            continue
        mask = skip(total.inputs[0], op_kinds.IDENTITIES | {"Cast"})
        sources = [node for node in history(mask) if node.op in op_kinds.RANDOM]
        plain = all(randomness.sources(source.out()) for source in sources)
        if not sources or not plain or random_places.is_kept(draft, sources):
            continue
        if _masks_data(randomness, mask) and _divides(randomness, total):
            graph.redirect(mask, graph.add("OnesLike", f"{mask.node.name}/all", [mask]))
            for source in sources:
                random_places.hold(graph, source, 0)
            removed += [mask.node, *sources]
    report.fixed(removed, "removed")


def _readers_past(
    randomness: Randomness, node: Node, ops: frozenset[str]
) -> list[tuple[Tensor, Node]]:
    """Returns what reads the node, directly or by way of these ops on anything but data."""
    found = list(randomness.read_tensors(node))
    for _, reader in found:  # grows
        if reader.op in ops and reader not in randomness.numbers.signal:
            found += randomness.read_tensors(reader)
    return found


def _masks_data(randomness: Randomness, mask: Tensor) -> bool:
    passing = op_kinds.CARRIERS | op_kinds.RESHAPES | op_kinds.DIVISIONS | {"Cast", "Mul"}
    readers = _readers_past(randomness, mask.node, passing)
    return any(r.op == "Mul" and r in randomness.numbers.signal for _, r in readers)


def _divides(randomness: Randomness, total: Node) -> bool:
    passing = op_kinds.CARRIERS | op_kinds.DIVISIONS | op_kinds.ADDS | {"Cast", "Maximum"}
    readers = _readers_past(randomness, total, passing)
    return any(r.op in op_kinds.DIVISIONS and r.inputs[1] == tensor for tensor, r in readers)
