"""What lowering passes work on, and how a target runs them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from tfzoo.config.schema import Config
from tfzoo.detector.description import Detector
from tfzoo.graph import Graph, Node, Tensor
from tfzoo.lowering.recurrent_cell import Cell
from tfzoo.passes.base import Pass, Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.ports import Input, split_name

_PRUNED = "pruned"  # kept among a graph's walks, which any edit clears


@dataclass
class GraphDraft:
    """A back end's own copy of a graph. Passes edit it in place, and may set its fields."""

    graph: Graph
    inputs: list[Input]  # with the shapes that the result takes
    outputs: list[str]
    # OpenVINO's model, once a pass has converted the graph. Later passes edit only this.
    model: Any = field(default=None, kw_only=True)
    cells: list[Cell] = field(default_factory=list, kw_only=True)  # the graph has their stand-ins

    @property
    def ends(self) -> list[Tensor]:
        return [self.graph.tensor(name) for name in self.outputs]

    def path(self, *, controls: bool = False) -> list[Node]:
        """Returns the nodes that the outputs need, producers first."""
        return [] if self.model else self.graph.ancestors(self.ends, controls=controls)

    def prune(self) -> None:
        """Drops the nodes that neither the outputs nor the names of the inputs need."""
        if self.model is None and _PRUNED not in self.graph.walks:
            fed = (name for p in self.inputs for name in (p.placeholder, split_name(p.tensor)[0]))
            self.graph.prune([*self.ends, *(self.graph[n] for n in fed if n in self.graph)])
            self.graph.walks[_PRUNED] = []


class HostStep(NamedTuple):
    """A step that `tfzoo.load` runs after the converted model."""

    op: str | Any  # one of `tfzoo_runtime.host_steps`, or an OpenVINO model
    inputs: list[str]  # tensors
    outputs: dict[str, str]  # for each tensor that it gives, a name that no other value has
    options: dict[str, Any]


@dataclass
class Lowered(GraphDraft):
    """A whole model on its way to a target's writer."""

    frozen: FrozenModel  # which `graph` began as a copy of
    config: Config
    runtime: dict[str, Any] = field(default_factory=dict)  # JSON for the target's engine
    detector: Detector | None = None  # set by the pass that rebuilds one without its loops
    host_steps: list[HostStep] = field(default_factory=list)

    def restart_from(self, frozen: FrozenModel) -> None:
        """Puts another frozen model in the place of the one that the draft began as."""
        self.frozen, self.graph = frozen, frozen.graph.copy()
        self.inputs, self.outputs = frozen.inputs, frozen.output_names


_Draft = TypeVar("_Draft", bound=GraphDraft)


def run(passes: Iterable[Pass], draft: _Draft) -> Conversion[_Draft]:
    """Runs the passes, and prunes the graph after each."""
    conversion = Conversion(draft)
    for each in passes:
        conversion.run([each])
        draft.prune()
    return conversion


def lower(passes: Iterable[Pass], frozen: FrozenModel, config: Config) -> Conversion[Lowered]:
    """Runs those of a target's passes that come before writing, on a copy of the graph."""
    draft = Lowered(frozen.graph.copy(), frozen.inputs, frozen.output_names, frozen, config)
    return run((each for each in passes if each.phase is Phase.LOWERING), draft)


def adapt(passes: Iterable[Pass], frozen: FrozenModel, config: Config) -> FrozenModel:
    """Runs those of a target's passes that also change what its result is verified against."""
    draft = Lowered(frozen.graph.copy(), frozen.inputs, frozen.output_names, frozen, config)
    journal = run((each for each in passes if each.phase is Phase.ADAPTING), draft).journal
    return replace(
        draft.frozen,
        graph=draft.graph,
        inputs=draft.inputs,
        fixes=[*frozen.fixes, *journal.fixes],
        notes=[*frozen.notes, *(note.text for note in journal.notes)],
        doubts=[*frozen.doubts, *journal.doubts],
    )
