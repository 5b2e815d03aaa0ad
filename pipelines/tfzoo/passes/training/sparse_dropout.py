"""Removes the dropout of a sparse tensor, which picks entries where the usual kind masks them.

Only a mask that keeps every entry is removed, as it is once its rate is pinned. The number of
entries, which such a model is fed for the mask's shape, is then no input any more.
"""

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.match import Op, matches_at
from tfzoo.graph.randomness import Randomness
from tfzoo.graph.trial import Numbers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_KEPT = Op("Reshape", Op("Where", "mask"), "flat")
_RETAINED = (Op("Gather", "entries", _KEPT), Op("GatherV2", "entries", _KEPT, "axis"))


@Pass.define("sparse_dropout", Phase.INFERENCE, exact=True)
def remove(draft: Draft, report: Report) -> None:
    path = draft.path()
    if not any(node.op in op_kinds.RANDOM for node in path):
        return
    values = draft.interpreter()
    # The mask's shape is fed, which must not make its values count as data.
    randomness = Randomness(set(path), Numbers(values, set()))
    removed: list[Node] = []
    for node in path:
        found = next(matches_at(node, *_RETAINED), None)
        if found is None or not (sources := randomness.sources(found["mask"])):
            continue
        along_rows = "axis" not in found or values.scalar(found["axis"]) == 0
        cases = randomness.cases(sources)
        if along_rows and cases.is_sure and randomness.values(found["mask"], cases).all():
            draft.graph.become_identity(node, found["entries"])
            removed.append(node)
    report.fixed(removed, "removed")
