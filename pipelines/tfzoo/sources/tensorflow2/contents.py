"""What a source holds, in the form of a TensorFlow 1 checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tfzoo.records.doubt import Doubt
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.weights import Entry, Weights
from tfzoo_runtime.ports import Input


class NoIndependentGraph(Exception):
    """Its text is the reason, as a clause."""


class OwnLoader(NamedTuple):
    """A second reading of a source whose graph tfzoo builds itself, by the source's own library."""

    name: str
    # Returns a GraphDef of constants with these inputs and outputs, or raises NoIndependentGraph.
    trace: Callable[[Sequence[Input], Sequence[str]], Any]


@dataclass(frozen=True)
class Contents:
    """A MetaGraphDef, the weights under its variables' names, and what to say of the reading."""

    meta: Any
    weights: Weights | None
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    own_loader: OwnLoader | None = None


class NamedWeights(Weights):
    """Tensors that are stored under other names, or in another format."""

    def __init__(self, entries: dict[str, Entry], read: Callable[[str], np.ndarray]) -> None:
        self.entries = entries
        self._reader = read

    def read(self, name: str) -> np.ndarray:
        return self._read(name)  # the reader reports damage itself

    def _read(self, name: str) -> np.ndarray:
        return self._reader(name)


def list_trainable(meta: Any, names: list[str]) -> None:
    """Puts the variables in the collection where TensorFlow 1 lists the trainable ones."""
    listed = meta.collection_def["trainable_variables"].bytes_list.value
    listed[:] = [
        protos.VariableDef(variable_name=f"{name}:0").SerializeToString() for name in names
    ]
