"""What Python 3.8 lacks of the standard library."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

cache = lru_cache(maxsize=None)


def zip_equal(*iterables: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    """Returns `zip(*iterables, strict=True)`."""
    lists = list(map(list, iterables))
    if len(set(map(len, lists))) > 1:
        raise ValueError(f"Lists of {[len(each) for each in lists]} items cannot be paired.")
    return zip(*lists)
