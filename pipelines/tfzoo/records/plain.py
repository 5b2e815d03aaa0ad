"""Reads a flat record back from JSON.

pydantic would do it, but importing it would add 0.1 s to every job's worker process.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")
Json = dict[str, Any]  # a JSON object, on its way to or from a file


def from_json(kind: type[Record], data: Mapping[str, Any]) -> Record:
    """Returns the dataclass with these values. Keys that a later release added are left out."""
    return kind(**{field.name: data[field.name] for field in fields(kind) if field.name in data})
