"""Which saved tensor belongs to each variable of the graph."""

import re
from copy import copy
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from tfzoo.config.model import ModelConfig
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.updates import averaged
from tfzoo.graph.validation import damaged_graph
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.weights import Entry, Weights
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import split_name

_SHADOW = re.compile(r"(.*)/ExponentialMovingAverage")
_MASTER = re.compile(r".*?master[-_]copy/(.*)", re.IGNORECASE)


class Saved(NamedTuple):
    """The place of a variable's value in the checkpoint."""

    key: str
    region: tuple[slice, ...] = ()  # for one part of a partitioned variable


def restored_as(tensor: Tensor) -> Saved | None:
    """Returns what a saver's Restore op reads for this tensor."""
    tensor = skip(tensor, op_kinds.IDENTITIES | {"Cast", "Reshape"})
    if tensor.op not in op_kinds.RESTORES:
        return None
    texts = [evaluate(operand) for operand in tensor.inputs[1:3]]
    if any(text is None or text.size <= tensor.port for text in texts):
        return None
    key, *extents = [t.flat[tensor.port].decode(errors="replace") for t in texts if t is not None]
    region = []
    for start, length in re.findall(r"(\d+),(\d+)|-", "".join(extents)):
        region.append(slice(int(start), int(start) + int(length)) if start else slice(None))
    return Saved(key, tuple(region))


def collection_variables(meta: Any, collection: str) -> set[str]:
    """Returns the node names in one of the graph's variable collections."""
    if collection not in meta.collection_def:
        return set()
    listed = meta.collection_def[collection]
    try:
        names = [
            protos.VariableDef.FromString(raw).variable_name for raw in listed.bytes_list.value
        ]
    except DecodeError as error:
        raise damaged_graph(f"its collection {collection!r} cannot be read") from error
    return {split_name(name)[0] for name in [*names, *listed.node_list.value]}


class Variables:
    """The link from a graph's variables to the checkpoint's tensors, which it reads on demand."""

    def __init__(
        self, graph: Graph, meta: Any, weights: Weights | None, config: ModelConfig
    ) -> None:
        self.weights = weights
        self.entries: dict[str, Entry] = weights.entries if weights else {}
        self._config = config
        self.choice = config.weights  # which copy of each weight is read
        self._values: dict[str, np.ndarray] = {}
        # Fixes rewrite the assignments, so they are read now.
        assignments = graph.of_op(op_kinds.ASSIGNMENTS)
        self._table = _saver_table(graph, meta, assignments)
        self.shadows = _shadows(assignments)

    def choosing(self, weights: Literal["raw", "ema"]) -> "Variables":
        """Returns the same link, but to this copy of each weight."""
        chosen = copy(self)
        chosen.choice = weights
        return chosen

    def saved(self, variable: Node) -> Saved:
        """Returns the tensor to load, which the checkpoint may lack."""
        plain = self.plain(variable)
        if self.choice == "ema":
            return plain._replace(key=self.ema_key(variable) or plain.key)
        if self.choice == "master":
            return plain._replace(key=self._masters.get(plain.key, plain.key))
        return plain

    def plain(self, variable: Node) -> Saved:
        saved = self._table.get(variable, Saved(variable.name))
        name = saved.key if saved.region else variable.name
        mapped = self.mapped(name)
        if mapped != name:
            return saved._replace(key=mapped)
        return saved if saved.key in self.entries or saved.region else Saved(name)

    def mapped(self, name: str) -> str:
        for rule in self._config.scope_map:
            try:
                renamed = re.sub(rule.graph, rule.checkpoint, name)
            except re.error as error:
                raise TfzooError(
                    f"model.scope_map: {rule.graph!r} to {rule.checkpoint!r} is no valid "
                    f"substitution ({error}). Write it as for Python's re.sub."
                ) from error
            if not rule.optional or renamed in self.entries:
                name = renamed
        return name

    def ema_key(self, variable: Node) -> str | None:
        if variable in self.shadows:
            key = self.plain(self.shadows[variable]).key
            if key in self.entries:
                return key
        return self._shadows_by_name.get(self.plain(variable).key)

    def read(self, variable: Node) -> np.ndarray | None:
        """Returns the variable's saved value, or None if the checkpoint lacks it."""
        saved = self.saved(variable)
        value = self.tensor(saved.key)
        if value is None or not saved.region:
            return value
        return value[saved.region] if len(saved.region) == value.ndim else value

    def tensor(self, key: str) -> np.ndarray | None:
        if self.weights is None or key not in self.entries:
            return None
        if key not in self._values:
            self._values[key] = self.weights.read(key)
        return self._values[key]

    @cached_property
    def _masters(self) -> dict[str, str]:
        return {found[1]: key for key in self.entries if (found := _MASTER.fullmatch(key))}

    @cached_property
    def _shadows_by_name(self) -> dict[str, str]:
        """Maps each variable to its shadow, which has its name behind whatever scope was open."""
        shadows = {}
        for key in self.entries:
            parts = found[1].split("/") if (found := _SHADOW.fullmatch(key)) else []
            tails = ("/".join(parts[start:]) for start in range(len(parts)))
            if owner := next((tail for tail in tails if tail in self.entries), None):
                shadows[owner] = key
        return shadows


def _saver_table(graph: Graph, meta: Any, assignments: list[Node]) -> dict[Node, Saved]:
    """Returns each variable's saved tensor, by the saver that wrote the checkpoint."""
    restore_op = meta.saver_def.restore_op_name
    own = set(graph.ancestors([graph[restore_op]])) if restore_op in graph else None
    table: dict[Node, Saved] = {}
    for node in assignments:
        if own is not None and node not in own:
            continue
        variable, saved = variable_behind(node.inputs[0]), restored_as(node.inputs[1])
        if variable is None or saved is None:
            continue
        # Of unnamed savers, one that renames may be loading pretrained weights from elsewhere.
        if variable not in table or saved.key == variable.name:
            table[variable] = saved
    return table


def _shadows(assignments: list[Node]) -> dict[Node, Node]:
    """Returns each variable's exponential moving average, where the graph keeps one."""
    shadows = {}
    for update in assignments:
        if (shadow := variable_behind(update.inputs[0])) is None:
            continue

        def same_shape(tensor: Tensor, shadow: Node = shadow) -> bool:
            return tensor.op in op_kinds.VARIABLES and recorded_shape(tensor) == shadow.attr(
                "shape"
            )

        decays = update.op.startswith("AssignSub") and skip(update.inputs[1]).op == "Mul"
        if decays and (tracked := averaged(update, same_shape)):
            shadows[tracked.node] = shadow
    return shadows
