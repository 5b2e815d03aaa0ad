"""What a job is doing in native code, so that the message of a crash can name it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

SKIP_TRIALS = "Set verify.search_seconds=0 to do without such trials."


class Activity(NamedTuple):
    clause: str  # as in "it crashed while ..."
    cure: str = ""
    finding: str = ""  # what is known already, and would otherwise be lost


listeners: list[Callable[[list[Activity]], None]] = []
_current: list[Activity] = []


@contextmanager
def during(clause: str, cure: str = "", finding: str = "") -> Iterator[None]:
    """Tells the listeners the activities that are under way, outermost first."""
    _current.append(Activity(clause, cure, finding))
    _announce()
    try:
        yield
    finally:
        _current.pop()
        _announce()


def _announce() -> None:
    for listener in listeners:
        listener(_current)
