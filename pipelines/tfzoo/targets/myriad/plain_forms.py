"""Finds the layers on whose rewrite for the hardware engine the compiler fails."""

from collections.abc import Callable

from tfzoo.graph.openvino import Node

_MOST_SEARCHES = 3  # each costs several compiles


def at_fault(
    rewritten: list[Node], works_with_plain: Callable[[list[Node]], bool]
) -> list[Node] | None:
    """Returns a few layers with whose plain forms the part works, or None if there are many.

    The part must fail as it is, and work with all of them plain.
    """
    found: list[Node] = []
    good = 0  # so many of the first layers are known to do no harm
    for _ in range(_MOST_SEARCHES):
        bad = len(rewritten)
        while bad - good > 1:
            middle = (good + bad) // 2
            if works_with_plain(found + rewritten[middle:]):
                good = middle
            else:
                bad = middle
        found.append(rewritten[good])
        if works_with_plain(found):
            return found
        if (good := good + 1) == len(rewritten):
            break
    return None
