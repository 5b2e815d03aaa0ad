"""The model on its way from a training graph to a frozen one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tfzoo.config.model import ModelConfig
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.variables import Variables
from tfzoo.records.detector import DetectorDescription
from tfzoo.records.metadata import ModelMetadata
from tfzoo.sources.checkpoint.locate import Source
from tfzoo_runtime.ports import Input


@dataclass(frozen=True)
class Draft:
    """The model as it stands. A pass edits its graph in place, and else returns a changed copy."""

    graph: Graph
    source: Source
    meta_graph: Any  # the source's MetaGraphDef, for its collections and signatures
    variables: Variables
    config: ModelConfig
    outputs: Sequence[Tensor] = ()
    inputs: Sequence[Input] = ()
    metadata: ModelMetadata = field(default_factory=ModelMetadata)
    detector: DetectorDescription | None = None
    has_inference_mode: bool = False  # the source has a training flag, a fed rate or a signature

    def path(self, *, controls: bool = False) -> list[Node]:
        """Returns the nodes that the outputs need, from the inputs on, producers first."""
        walks, key = self.graph.walks, (*self.outputs, controls)
        if key not in walks:  # most passes change nothing, and each asks for it
            walks[key] = self.graph.ancestors(self.outputs, controls=controls, stop=reads_data)
        return list(walks[key])

    def interpreter(self) -> Interpreter:
        """Returns an interpreter that takes each variable for its saved value."""
        return Interpreter(read_variable=self.variables.read)


def reads_data(node: Node) -> bool:
    """Returns whether the node is a queue's or an iterator's end, where the model begins."""
    return node.op in op_kinds.READERS
