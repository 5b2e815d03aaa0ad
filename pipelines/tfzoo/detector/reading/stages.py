"""The tensors of a detector that a loss is built on, for each round of suppression."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfzoo.detector.reading.heads import encodings_before
from tfzoo.detector.reading.structure import one_image, read_structure
from tfzoo.detector.reading.suppression import Settings, Suppression
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.graph import Graph, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo_runtime.ports import Input

_MOVES = op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Slice", "StridedSlice", "Cast"}


@dataclass(frozen=True)
class DetectorStage:
    """One pair of box and class heads, and the suppression that follows. An SSD has one stage."""

    encodings: Tensor  # four numbers for each of `boxes`, in any shape
    logits: Tensor  # a row for each candidate, in any shape
    boxes: Tensor  # [batch, candidates, box_sets, 4]
    box_sets: int  # 1, or the number of classes where each has its own box
    scores: Tensor  # [batch, candidates, classes]
    results: dict[str, Tensor]  # as in `Suppression`
    settings: Settings
    nodes: list[str]  # the suppression ops


@dataclass(frozen=True)
class Stages:
    """A detector's stages, in the order in which they run, and the image that its layers take."""

    preprocessed: Tensor
    stages: list[DetectorStage]


def read_stages(graph: Graph, inputs: Sequence[Input], outputs: list[str]) -> Stages:
    """Returns tensors of this very graph, loops and all, or raises NotUnderstood."""
    image, size = one_image(inputs)
    structure = read_structure(graph, image.placeholder, size, outputs)
    stages = [_stage(graph, structure.tracer, each) for each in structure.suppressions]
    return Stages(graph.tensor(structure.preprocessing.result), stages)


def logits_of(scores: Tensor) -> Tensor | None:
    """Returns the input of the sigmoid or softmax from which the scores are cut."""
    converted = skip(scores, _MOVES)
    return converted.inputs[0] if converted.op in ("Sigmoid", "Softmax") else None


def _stage(graph: Graph, tracer: Tracer, suppression: Suppression) -> DetectorStage:
    _, candidates, box_sets, _ = tracer.shape(suppression.boxes)
    encodings = encodings_before(tracer, suppression.boxes, candidates * box_sets)
    scores = graph.tensor(str(suppression.scores))
    return DetectorStage(
        encodings=graph.tensor(str(encodings)),
        logits=logits_of(scores) or skip(scores, _MOVES),
        boxes=graph.tensor(str(suppression.boxes)),
        box_sets=box_sets,
        scores=scores,
        results={role: graph.tensor(name) for role, name in suppression.source_results.items()},
        settings=suppression.settings,
        nodes=suppression.nodes,
    )
