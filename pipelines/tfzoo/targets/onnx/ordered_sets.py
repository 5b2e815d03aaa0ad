"""Makes tf2onnx write the same file for the same graph.

It visits nodes in the order of sets, which differs from one process to the next. That order
decides the numbers in new names, and which of two equal nodes stays.
"""

import sys
from collections.abc import Iterable, Iterator, MutableSet
from contextlib import contextmanager
from typing import Any


class OrderedSet(MutableSet[Any]):
    """A set that iterates in the order of insertion, with the methods that tf2onnx calls."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._items = dict.fromkeys(items)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def add(self, value: Any) -> None:
        self._items[value] = None

    def discard(self, value: Any) -> None:
        self._items.pop(value, None)

    def pop(self) -> Any:
        return self._items.popitem()[0]

    def update(self, items: Iterable[Any]) -> None:
        self._items.update(dict.fromkeys(items))

    def union(self, items: Iterable[Any]) -> "OrderedSet":
        return OrderedSet([*self, *items])

    def intersection(self, items: Iterable[Any]) -> "OrderedSet":
        return OrderedSet(item for item in items if item in self)

    def issubset(self, other: "OrderedSet") -> bool:
        return self <= other


@contextmanager
def in_tf2onnx() -> Iterator[None]:
    """Within the block, `set` means `OrderedSet` in each imported module of tf2onnx."""
    scopes = [vars(each) for name, each in list(sys.modules.items()) if name.startswith("tf2onnx.")]
    for scope in scopes:
        scope["set"] = OrderedSet
    try:
        yield
    finally:
        for scope in scopes:
            scope.pop("set", None)
