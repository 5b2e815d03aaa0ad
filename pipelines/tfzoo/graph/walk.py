"""The one search for all that can be reached, in a graph of any kind."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def reachable(roots: Iterable[_Item], following: Callable[[_Item], Iterable[_Item]]) -> list[_Item]:
    """Returns the roots and all that `following` leads to, each once and the nearest first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for item in found:  # it grows
        for other in following(item):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
