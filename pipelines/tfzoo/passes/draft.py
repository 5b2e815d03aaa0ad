"""The model on its way from a training graph to a frozen one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tfzoo.config.model import InputConfig, ModelConfig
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
    config: ModelConfig  # as the user gave it; what passes decide goes into the fields below
    outputs: Sequence[Tensor] = ()
    inputs: Sequence[Input] = ()
    metadata: ModelMetadata = field(default_factory=ModelMetadata)
    detector: DetectorDescription | None = None
    has_inference_mode: bool = False  # the source has a training flag, a fed rate or a signature
    training_only: Collection[str] = ()  # random ops that run as a flag is left at training
    # These two stand in for `config.inputs` and `config.outputs`, once a pass has set them.
    input_settings: Sequence[InputConfig] | None = None
    output_names: Sequence[str] | None = None
    added_inputs: Sequence[InputConfig] = ()  # for tensors that passes have made placeholders
    inherent_random: Sequence[str] = ()  # as `config.keep_random`, for what the model cannot lack
    is_pinned_to_training: bool = False  # the user pinned the batch norms' flag so
    is_resized: bool = False  # an input has another shape than in the source

    @property
    def wanted_inputs(self) -> Sequence[InputConfig]:
        """The settings from which `inputs` are made: the user's, unless a pass chose others."""
        return self.config.inputs if self.input_settings is None else self.input_settings

    @property
    def wanted_outputs(self) -> Sequence[str]:
        """The names from which `outputs` are found. Without any, the graph decides."""
        return self.config.outputs if self.output_names is None else self.output_names

    @property
    def batch_norm(self) -> str:
        """The value of `config.batch_norm`, where a flag pinned to training settles `auto`."""
        is_settled = self.is_pinned_to_training and self.config.batch_norm == "auto"
        return "batch" if is_settled else self.config.batch_norm

    def with_inputs(self, settings: Sequence[InputConfig]) -> "Draft":
        """Returns the draft with these `wanted_inputs`."""
        return replace(self, input_settings=settings)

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
