"""The model as it passes from fix to fix."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tfzoo.config.model import InputConfig, ModelConfig
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.evaluate import Evaluator
from tfzoo.graph.variables import Variables
from tfzoo.ports import Input
from tfzoo.records.fix import Fix
from tfzoo.sources.checkpoint.locate import Source


@dataclass
class Cut:
    """A tensor of the source graph that the caller feeds."""

    tensor: Tensor
    placeholder: Node
    config: InputConfig | None = None


@dataclass
class Work:
    graph: Graph
    meta: Any  # the MetaGraphDef, for its collections and signatures
    source: Source
    config: ModelConfig
    variables: Variables
    outputs: list[Tensor] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    fixes: list[Fix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    pinned: list[Node] = field(default_factory=list)
    frozen_variables: list[Node] = field(default_factory=list)
    baked: Graph | None = None

    def path(self, *, controls: bool = False) -> list[Node]:
        """What the outputs need, from the inputs on, producers first."""
        return self.graph.ancestors(self.outputs, controls=controls, stop=reads_data)

    def evaluator(self) -> Evaluator:
        return Evaluator(read_variable=self.variables.read)

    def report(
        self, name: str, nodes: Iterable[Node | str], changes_numbers: bool, detail: str
    ) -> None:
        """Record a fix for the manifest. One that touched no node is left out."""
        names = [node if isinstance(node, str) else node.name for node in nodes]
        if names:
            self.fixes.append(Fix(name, list(dict.fromkeys(names)), changes_numbers, detail))


def reads_data(node: Node) -> bool:
    """Queues and iterators are where the input pipeline ends and the model begins."""
    return node.op in op_kinds.READERS
