"""What a pass is, and how it tells what it did."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from tfzoo.graph import Graph, Node
from tfzoo.passes.journal import Journal, Note
from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Declined, Fix


class Phase(Enum):
    """When a pass runs, which decides what it can rely on."""

    READING = auto()  # on the whole graph, before anything is known of its outputs
    PREPARING = auto()  # a task adds what its models lack, and then the outputs are settled
    INFERENCE = auto()  # before any pruning, as moving statistics are no ancestors of an output
    FREEZING = auto()  # the graph after this phase is verification's reference
    TIDYING = auto()  # exact rewrites, which verification checks against the reference
    ADAPTING = auto()  # a target changes the model, and the reference with it
    LOWERING = auto()  # a target makes its own copy of the graph fit its back end


# Takes a `Draft`, or in the last two phases one of `tfzoo.lowering.draft`.
Rewrite = Callable[[Any, "Report"], Any]


@dataclass(frozen=True)
class Pass:
    """One rewrite of the draft. It is `exact` if it never changes the numbers.

    `rewrite` returns a new draft if it changes more than the graph, and otherwise None.
    """

    name: str
    phase: Phase
    exact: bool
    rewrite: Rewrite

    def __post_init__(self) -> None:
        if self.phase is Phase.TIDYING and not self.exact:
            raise ValueError(f"The pass {self.name} must be exact, as it follows the reference.")

    @classmethod
    def define(cls, name: str, phase: Phase, *, exact: bool) -> Callable[[Rewrite], "Pass"]:
        """Returns a decorator that makes a pass of its rewriting function."""
        return lambda rewrite: cls(name, phase, exact, rewrite)


class Report:
    """A pass's way to write to the journal. No pass can read it, so none can signal through it."""

    def __init__(self, author: Pass, journal: Journal) -> None:
        self._author = author
        self._journal = journal

    def fixed(
        self, nodes: Iterable[Node | str], detail: str, *, name: str = "", exact: bool = False
    ) -> None:
        """Records a fix, unless it touched no node. A node may be given by its name.

        The fix has the pass's name unless it is given another. With `exact`, a pass that can
        change the numbers says that this fix does not.
        """
        if names := list(dict.fromkeys(n if isinstance(n, str) else n.name for n in nodes)):
            changes_numbers = not (exact or self._author.exact)
            fix = Fix(name or self._author.name, names, changes_numbers, detail)
            self._journal.fixes.append(fix)

    def fixed_if_needed(self, nodes: Iterable[Node], detail: str) -> None:
        """Records a fix for those of the nodes that the outputs, once known, turn out to need."""
        if names := [node.name for node in nodes]:
            fix = Fix(self._author.name, names, not self._author.exact, detail)
            self._journal.tentative_fixes.append(fix)

    def declined(self, node: Node | str, reason: str) -> None:
        """Records why a node that resembles the pass's idiom was left as it is."""
        name = node if isinstance(node, str) else node.name
        self._journal.declined.append(Declined(self._author.name, name, reason))

    def note(self, text: str) -> None:
        """Records something that the user should know."""
        self._journal.notes.append(Note(text))

    def chose(self, text: str) -> None:
        """Records a choice that the pass made for the user."""
        self._journal.notes.append(Note(text, is_choice=True))

    def ask(self, doubt: Doubt) -> None:
        """Records a choice that changes the numbers or the tensors, and that nothing settles."""
        self._journal.doubts.append(doubt)

    def unverified(self, what: str) -> None:
        """Records a part of the result that verification cannot compare with the source."""
        self._journal.unverified.append(what)

    def fork(self) -> "Report":
        """Returns a report for a trial, whose entries count only once it is included."""
        return Report(self._author, Journal())

    def include(self, other: "Journal | Report") -> None:
        """Records what was done in a trial, or by passes that this one ran on a part."""
        inner = other._journal if isinstance(other, Report) else other
        self._journal.fixes += inner.fixes
        self._journal.declined += inner.declined
        self._journal.notes += inner.notes
        self._journal.doubts += inner.doubts

    def keep_unresized(self, graph: Graph) -> None:
        """Keeps the graph from before a change of batch size, for verification to check that."""
        self._journal.unresized_reference = graph
