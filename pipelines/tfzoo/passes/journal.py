"""The record of what the passes did to a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tfzoo.graph import Graph, Node
from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Declined, Fix
from tfzoo.sources.tensorflow2.contents import OwnLoader


class Note(NamedTuple):
    """A sentence or two for the user."""

    text: str
    is_choice: bool = False  # it tells what was chosen for the user, who could have configured it


@dataclass
class Journal:
    """Passes write here through a `Report`, which says what each entry means. Stages read it."""

    fixes: list[Fix] = field(default_factory=list)
    tentative_fixes: list[Fix] = field(default_factory=list)
    declined: list[Declined] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    unresized_reference: Graph | None = None
    own_loader: OwnLoader | None = None

    def confirm_fixes(self, needed: Iterable[Node]) -> None:
        """Moves the tentative fixes to `fixes`, each with only those nodes that are needed."""
        names = [node.name for node in needed]
        for fix in self.tentative_fixes:
            touched = set(fix.nodes)
            if nodes := [name for name in names if name in touched]:
                self.fixes.append(replace(fix, nodes=nodes))
        self.tentative_fixes.clear()
