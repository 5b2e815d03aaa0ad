"""Reads records back from JSON. pydantic loads with the first one, so `--help` does without it."""

from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Record = TypeVar("Record")
Json = dict[str, Any]  # a JSON object, on its way to or from a file


def from_json(kind: type[Record], data: object) -> Record:
    """Returns the record, or raises ValueError. Keys that a later release added are left out."""
    return _adapter(kind).validate_python(data)  # type: ignore[arg-type]


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
