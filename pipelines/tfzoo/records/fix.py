"""The record of one change to a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fix:
    """A change that a pass or a target made, as the manifest lists it under `fixes`."""

    name: str
    nodes: list[str]
    changes_numbers: bool
    detail: str


@dataclass(frozen=True)
class Declined:
    """A node that resembles a pass's idiom, and the reason why the pass left it as it is."""

    pass_name: str
    node: str
    reason: str
