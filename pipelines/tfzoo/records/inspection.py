"""What `tfzoo inspect` tells of a checkpoint. Its `--json` prints these fields."""

from dataclasses import dataclass, field

from tfzoo.records.doubt import Doubt
from tfzoo.records.metadata import TrainedOn


@dataclass(frozen=True)
class _Ranked:
    tensor: str
    shape: list[int] | None
    dtype: str
    reason: str


@dataclass(frozen=True)
class RankedInput(_Ranked):
    """A tensor that could be fed, with the reason for its rank."""

    needed: bool
    trained_on: TrainedOn | None = None


@dataclass(frozen=True)
class RankedOutput(_Ranked):
    """A tensor that could be an output, with the reason for its rank."""

    chosen: bool


@dataclass(frozen=True)
class FoundNetwork:
    """One of the models in the graph, by the name that `model.network` takes."""

    name: str
    inputs: list[str]
    outputs: list[str]
    reason: str
    chosen: bool


@dataclass(frozen=True)
class ListedTensor:
    """A tensor that fits a pattern, with the part that it plays in the graph."""

    tensor: str
    shape: list[int] | None
    dtype: str
    op: str
    role: str


@dataclass(frozen=True)
class FlagValue:
    """A training flag or a rate, with the value that inference needs."""

    tensor: str
    role: str
    value: bool | int | float | str


@dataclass(frozen=True)
class UnknownOp:
    """An op that TensorFlow does not know."""

    op: str
    count: int
    needed: bool


@dataclass(frozen=True)
class ForeseenFix:
    """A fix that a conversion would make, with the number of its nodes."""

    name: str
    nodes: int
    changes_numbers: bool
    detail: str


@dataclass(frozen=True)
class SavedTensor:
    """A tensor of the checkpoint, with its role: a weight, or something that training kept."""

    name: str
    shape: list[int]
    dtype: str
    role: str


@dataclass
class Inspection:
    """All that is known of a checkpoint without converting it."""

    graph: str | None
    weights: str | None
    tensorflow_version: str | None = None
    graph_version: int | None = None
    nodes: int = 0
    inputs: list[RankedInput] = field(default_factory=list)
    outputs: list[RankedOutput] = field(default_factory=list)
    flags: list[FlagValue] = field(default_factory=list)
    unknown_ops: list[UnknownOp] = field(default_factory=list)
    fixes: list[ForeseenFix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outputs_are_clear: bool = False
    model_file: str | None = None
    parameters: int = 0
    values: dict[str, int] = field(default_factory=dict)  # their number, by role
    scopes: dict[str, dict[str, int]] = field(default_factory=dict)  # the same, by top scope
    variables: list[SavedTensor] = field(default_factory=list)
    family: str | None = None
    networks: list[FoundNetwork] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
