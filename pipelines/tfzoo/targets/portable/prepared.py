"""A frozen model, made easy for a converter."""

from dataclasses import dataclass, field, replace
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.detector import reports
from tfzoo.detector.description import describe
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.tensorflow.assembly import loop_free
from tfzoo.graph import Graph, Tensor
from tfzoo.graph.node import Origin
from tfzoo.graph.shapes import infer_shapes, set_input_shape
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Fix
from tfzoo.targets.base import Artifact
from tfzoo.targets.portable.options import ShapeOptions
from tfzoo.targets.portable.shapes import fold_known_shapes, inputs_for, is_open, with_known_ranks
from tfzoo_runtime.ports import Input


@dataclass
class Prepared:
    """A graph of the target's own, which it may edit, with what the manifest says of it."""

    graph: Graph
    inputs: list[Input]  # with the shapes that the graph takes
    outputs: list[str]
    fixes: list[Fix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ends(self) -> list[Tensor]:
        return [self.graph.tensor(name) for name in self.outputs]

    def prune(self) -> None:
        self.graph.prune([*self.ends, *(self.graph[port.placeholder] for port in self.inputs)])

    def artifact(self, runtime: dict[str, Any]) -> Artifact:
        fixes = [fix for fix in self.fixes if fix.nodes]
        return Artifact(runtime, self.inputs, fixes=fixes, notes=self.notes)


def prepare(frozen: FrozenModel, config: Config, *, class_by_class: bool = False) -> Prepared:
    """Returns a detector without its loops, and any other model with its known sizes folded.

    `class_by_class` is for a runtime whose suppression op takes a single class.
    """
    inputs, notes = with_known_ranks(frozen, config, inputs_for(frozen, config)), []
    if frozen.detector:
        try:
            return _detector(frozen, inputs, class_by_class)
        except NotUnderstood as reason:
            if ShapeOptions.of(config.target).static_shapes:
                raise reports.no_static_detector(reason) from reason
            notes.append(reports.kept_as_it_is(reason))
    prepared = Prepared(frozen.graph.copy(), inputs, frozen.output_names, notes=notes)
    for port in inputs:
        set_input_shape(prepared.graph[port.placeholder], port.shape)
    fold_known_shapes(prepared.graph, prepared.ends)
    return prepared


def _detector(frozen: FrozenModel, inputs: list[Input], class_by_class: bool) -> Prepared:
    detector = describe(frozen.graph, inputs, frozen.output_names)
    graph = loop_free(detector, class_by_class)
    for node in graph:  # the search for a wrong layer reads their origins
        is_old = node.name in frozen.graph and node.name in detector.network.graph
        node.origin = frozen.graph[node.name].origin if is_old else Origin(intermediate=True)
    return Prepared(
        graph,
        [detector.image],
        frozen.output_names,
        [reports.preprocessing_fix(detector), *map(reports.suppression_fix, detector.rounds)],
        reports.notes_on_size(detector, inputs[0]),
    )


def as_static_model(frozen: FrozenModel, config: Config) -> FrozenModel:
    """Returns the model with fixed inputs, the outputs' shapes, and no loop if it is a detector."""
    prepared = prepare(frozen, config)
    shapes = infer_shapes(prepared.graph)
    outputs = [replace(port, shape=shapes[port.tensor]) for port in frozen.outputs]
    still_open = [port.tensor for port in outputs if is_open(port)]
    return replace(
        frozen,
        graph=prepared.graph,
        inputs=prepared.inputs,
        outputs=outputs,
        fixes=[*frozen.fixes, *prepared.fixes],
        notes=[*frozen.notes, *prepared.notes, *reports.notes_on_open_sizes(still_open)],
    )
