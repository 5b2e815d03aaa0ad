"""The frozen model that every target starts from, and its form in the stage cache."""

import gc
import json
import mmap
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.graph import Graph
from tfzoo.graph.node import Origin
from tfzoo.graph.serialise import ALIGNMENT, from_graph_def, large_constants, to_graph_def
from tfzoo.records.detector import DetectorDescription
from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Declined, Fix
from tfzoo.records.metadata import ModelMetadata
from tfzoo.records.plain import from_json
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.ports import Input, Port, split_name

_GRAPHS = ("graph", "reference", "unresized_reference", "independent")
_WORTH_COLLECTING_BYTES = 2**26  # as a collection takes a fifth of a second
_MAPPED_BYTES = 4096
# The mean and the scale stay in the metadata, as an input's `range` goes before them.
_FRAMING = ("channels", "size", "crop", "fit")


@dataclass
class FrozenModel:
    """A model ready for inference. `graph.provenance` traces its nodes to the source's tensors."""

    graph: Graph  # tidied, with constants and batch norms folded
    reference: Graph  # the source with only the fixes that inference needs
    inputs: list[Input]
    outputs: list[Port]
    fixes: list[Fix] = field(default_factory=list)
    declined: list[Declined] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    metadata: ModelMetadata = field(default_factory=ModelMetadata)
    detector: DetectorDescription | None = None
    variables: dict[str, bool] = field(default_factory=dict)  # in `reference`; True if trainable
    parameters: int = 0
    # `reference` at the source's own batch size, where that changed.
    unresized_reference: Graph | None = None
    # The outputs as the source's own library computes them, where tfzoo built `reference` itself.
    independent: Graph | None = None
    reference_name: str = "the source's graph, run by TensorFlow"
    fitting_guesses: dict[str, int] = field(default_factory=dict)  # which synthetic inputs ran
    uncut: "FrozenModel | None" = None  # the whole model, where a target has cut off its decoding
    meanwhile: Callable[[list[Input]], None] | None = None  # see `use_idle_core`
    mapping: mmap.mmap | None = None  # of the weights' file, once it is opened from the cache

    def __post_init__(self) -> None:
        if self.independent is not None:  # it is of no use once a target has moved the ports
            fed = {node.name for node in self.independent.of_op("Placeholder")}
            given = (split_name(name)[0] in self.independent for name in self.output_names)
            if not (all(given) and fed == {port.placeholder for port in self.inputs}):
                self.independent, self.reference_name = None, "tfzoo's rebuild of the layers"

    @property
    def output_names(self) -> list[str]:
        return [port.tensor for port in self.outputs]

    def graph_with_defaults(self) -> Graph:
        """Returns a copy of the graph whose state and optional inputs need not be fed."""
        state = {entry["input"]: entry["initial"] for entry in self.metadata.state}
        values = self.metadata.defaults | state
        graph = self.graph.copy()
        for port in self.inputs:
            if port.tensor in values:
                node = graph[port.placeholder]
                default = graph.constant(f"{node.name}/default", values[port.tensor], port.dtype)
                kept = {name: node.attrs[name] for name in ("dtype", "shape")}
                graph.become(node, "PlaceholderWithDefault", [default], **kept)
        return graph

    def fitted(self, config: Config) -> Config:
        """Returns the job's config, with the options for pictures that the source settles.

        It loses its task if that turned out not to be this model's.
        """
        if not self.metadata.without_task:
            settled = {k: v for k, v in self.metadata.source_options.items() if k in _FRAMING}
            options = settled | config.model.processing_options
            return replace(config, model=replace(config.model, processing_options=options))
        plain = replace(config.model, task=None, processing=None, processing_options={})
        return replace(config, model=plain)

    def use_idle_core(self, inputs: list[Input]) -> None:
        """A writer calls this before long work on one core, with the inputs of its result."""
        if self.meanwhile:
            self.meanwhile(inputs)

    def release_weights(self) -> None:
        """Gives their memory back until they are next read.

        It also frees the copies that converters have left in reference cycles.
        """
        if self.mapping is None:
            return
        if len(self.mapping) >= _WORTH_COLLECTING_BYTES:
            gc.collect()
        if hasattr(mmap, "MADV_DONTNEED"):
            self.mapping.madvise(mmap.MADV_DONTNEED)

    def save(self, folder: Path) -> None:
        """Writes the model. Weights go into one flat file, once, however many graphs hold them."""
        folder.mkdir(parents=True, exist_ok=True)
        offsets: dict[int, int] = {}
        placed: dict[str, dict[str, int]] = {}
        origins: dict[str, dict[str, Origin]] = {}
        with (folder / "weights.bin").open("wb") as weights:
            for name in _GRAPHS:
                if (graph := getattr(self, name)) is None:
                    continue
                mapped = large_constants(graph, _MAPPED_BYTES)
                for node in mapped:
                    if id(node.value) not in offsets:
                        weights.write(bytes(-weights.tell() % ALIGNMENT))
                        offsets[id(node.value)] = weights.tell()
                        weights.write(np.ascontiguousarray(node.value).data)
                placed[name] = {node.name: offsets[id(node.value)] for node in mapped}
                origins[name] = {node.name: node.origin for node in graph if node.origin}
                serialised = to_graph_def(graph, mapped).SerializeToString(deterministic=True)
                (folder / f"{name}.pb").write_bytes(serialised)
        described = {name: value for name, value in vars(self).items() if name not in _GRAPHS}
        text = json.dumps({**described, "offsets": placed, "origins": origins}, default=asdict)
        (folder / "frozen.json").write_text(text, encoding="utf-8")

    @classmethod
    def open(cls, folder: Path) -> "FrozenModel":
        stored = json.loads((folder / "frozen.json").read_text(encoding="utf-8"))
        placed, origins, kinds = stored.pop("offsets"), stored.pop("origins"), get_type_hints(cls)
        fields: dict[str, Any] = {
            name: None if value is None else from_json(kinds[name], value)
            for name, value in stored.items()
        }
        weights = np.empty(0, np.uint8)
        if any(placed.values()):
            with (folder / "weights.bin").open("rb") as file:
                fields["mapping"] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            weights = np.frombuffer(fields["mapping"], np.uint8)
        for name, offsets in placed.items():
            graph = from_graph_def(protos.GraphDef.FromString((folder / f"{name}.pb").read_bytes()))
            for node_name, offset in offsets.items():
                node = graph[node_name]
                array = np.ndarray(node.attr("shape"), node.attr("dtype").numpy, weights, offset)
                graph.become_constant(node, array)
            for node_name, (sources, passes, intermediate) in origins[name].items():
                graph[node_name].origin = Origin(tuple(sources), tuple(passes), intermediate)
            graph.take_edits()  # putting the weights back changed nothing
            fields[name] = graph
        return cls(**fields)
