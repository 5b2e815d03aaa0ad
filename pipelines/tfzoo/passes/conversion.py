"""Runs passes on a draft, and keeps its journal and its nodes' origins."""

import sys
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from tfzoo.graph import Graph, Node
from tfzoo.graph.graph import CycleError
from tfzoo.graph.provenance import trace_edits
from tfzoo.graph.validation import first_broken_link, first_flaw
from tfzoo.passes.base import Pass, Report
from tfzoo.passes.journal import Journal
from tfzoo_runtime.errors import debugging


class BrokenGraph(Exception):
    """A pass left the graph malformed, which is a fault of tfzoo's own."""


class Editable(Protocol):
    """What the runner needs of a draft."""

    @property
    def graph(self) -> Graph: ...

    @property
    def outputs(self) -> Sized: ...

    def path(self, *, controls: bool = False) -> list[Node]: ...


_Draft = TypeVar("_Draft", bound=Editable)


@dataclass
class Conversion(Generic[_Draft]):
    """A draft and the journal of what was done to it. Restore, fix and freeze hand it on."""

    draft: _Draft
    journal: Journal = field(default_factory=Journal)

    def run(self, passes: Iterable[Pass]) -> None:
        for each in passes:
            if self.journal.tentative_fixes and self.draft.outputs:
                self.journal.confirm_fixes(self.draft.path())
            declined_before = len(self.journal.declined)
            try:
                self.draft = each.rewrite(self.draft, Report(each, self.journal)) or self.draft
            except Exception as error:
                error.add_note(f"This happened in the pass {each.name}.")
                raise
            trace_edits(self.draft.graph, each.name)
            if debugging():
                for entry in self.journal.declined[declined_before:]:
                    print(f"{each.name} left {entry.node} alone: {entry.reason}.", file=sys.stderr)
                if flaw := _flaw(self.draft):
                    raise BrokenGraph(f"The pass {each.name} broke the graph: {flaw}.")


def _flaw(draft: Editable) -> str | None:
    """Returns what is wrong with the nodes that matter. The rest are left for pruning."""
    graph = draft.graph
    try:
        nodes = draft.path(controls=True) if draft.outputs else graph.ancestors(graph)
    except CycleError as cycle:
        return str(cycle)
    return first_broken_link(graph, nodes) or first_flaw(nodes)
