"""What a tensor is for, where its name tells."""

from __future__ import annotations

from collections.abc import Iterable

from tfzoo_runtime.ports import split_name


def role_of(tensor: str) -> str:
    """Returns the name without its scopes and port: `tower_0/scores:0` has the role `scores`."""
    node, _ = split_name(tensor)
    return node.rpartition("/")[2]


def by_role(tensors: Iterable[str]) -> dict[str, str]:
    """Returns the tensors' names, keyed by their roles."""
    return {role_of(tensor): tensor for tensor in tensors}
