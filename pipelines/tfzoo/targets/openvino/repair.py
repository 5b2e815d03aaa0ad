"""A repair as the manifest lists it."""

from typing import Any, TypeAlias

Repair: TypeAlias = dict[str, Any]


def repair(name: str, nodes: list[str], detail: str) -> Repair:
    return {"name": name, "nodes": nodes, "changes_numbers": False, "detail": detail}
