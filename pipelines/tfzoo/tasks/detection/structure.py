"""Split a frozen detector, for one image size, into preprocessing, network and suppression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.ports import Input
from tfzoo.tasks.detection.errors import NotUnderstood
from tfzoo.tasks.detection.loops import straighten
from tfzoo.tasks.detection.preprocessing import Preprocessing, read_preprocessing
from tfzoo.tasks.detection.suppression import Stage, first_stage
from tfzoo.tasks.detection.tracer import Missing, Traced, Tracer, unknown


@dataclass(frozen=True)
class Structure:
    """In `tracer.graph`, each stage's results have become Placeholders."""

    tracer: Tracer
    preprocessing: Preprocessing
    stages: list[Stage]


def read_structure(
    source: Graph, image: str, size: tuple[int, ...], outputs: list[str]
) -> Structure:
    """`source` stays as it is."""
    graph = source.copy(source.tensor(name) for name in outputs)
    ends = [graph.tensor(name) for name in outputs]
    straighten(graph, ends)
    tracer = Tracer(graph, {graph.tensor(image): unknown((1, *size, 3))})
    preprocessing = read_preprocessing(tracer, graph.tensor(image))
    stages = []
    while stage := first_stage(tracer):
        stage, given = _cut_out(graph, stage)
        stages.append(stage)
        graph.prune([*ends, *(tensor for stage in stages for tensor in stage_inputs(stage))])
        tracer = tracer.with_given(given)
    if not stages:
        raise NotUnderstood("no non-maximum suppression leads to the outputs")
    return Structure(tracer, preprocessing, stages)


def stage_inputs(stage: Stage) -> list[Tensor]:
    return [stage.boxes, stage.scores, *([stage.valid] if stage.valid else [])]


def _cut_out(graph: Graph, stage: Stage) -> tuple[Stage, dict[Tensor, Traced]]:
    total = stage.settings.total
    shapes = {"boxes": (1, total, 4), "scores": (1, total), "classes": (1, total), "count": (1,)}
    given = {}
    for role, old in stage.results.items():
        result = unknown(shapes[role], np.int32 if role == "count" else np.float32)
        new = _placeholder(graph, f"suppressed_{role}", result.array)
        graph.redirect(old, new)
        stage.results[role], given[new] = new, result
    return stage, given


def _placeholder(graph: Graph, name: str, like: np.ndarray) -> Tensor:
    return graph.add("Placeholder", name, dtype=like.dtype, shape=shape_attr(like.shape))


class Network(NamedTuple):
    graph: Graph
    inputs: dict[Tensor, Input]  # by the structure's tensor that each stands for
    outputs: list[str]


def static_network(structure: Structure, outputs: list[Tensor]) -> Network:
    """What computes `outputs` from the preprocessed image and the stages' results, with no shape
    arithmetic or conditions left."""
    tracer = structure.tracer
    starts = {structure.preprocessing.result}
    starts.update(tensor for stage in structure.stages for tensor in stage.results.values())
    graph = Graph(tracer.graph.producer, tracer.graph.functions)
    inputs: dict[Tensor, Input] = {}
    twins: dict[Tensor, Tensor] = {}

    def twin(tensor: Tensor) -> Tensor:
        while tensor not in starts and tensor.op in op_kinds.SWITCHES | op_kinds.MERGES:
            tracer.shape(tensor)  # declines where the image's content picks the arm
            tensor = next(t for t in tensor.inputs if tracer(t) is not Missing.UNTAKEN)
        if not tracer.varies(tensor):
            name = tensor.node.name + (f"/part_{tensor.port}" if tensor.port else "")
            return twins.get(tensor) or twins.setdefault(
                tensor, graph.constant(name, tracer.value(tensor))
            )
        return twins[tensor.node.out()].node.out(tensor.port)

    def is_start(node: Node) -> bool:
        fixed = node.op not in op_kinds.SWITCHES and not tracer.varies(node.out())
        return fixed or node.out() in starts

    for node in tracer.graph.ancestors(outputs, controls=False, stop=is_start):
        tensor = node.out()
        if tensor in starts:
            like = unknown(tracer.shape(tensor), tensor.dtype.numpy).array
            twins[tensor] = made = _placeholder(graph, node.name, like)
            shape = list(like.shape)
            inputs[tensor] = Input(str(made), like.dtype.name, shape, placeholder=made.node.name)
        elif not is_start(node) and node.op not in op_kinds.SWITCHES | op_kinds.MERGES:
            attrs = {name: attr for name, attr in node.attrs.items() if not name.startswith("_")}
            twins[tensor] = graph.add(node.op, node.name, [twin(t) for t in node.inputs], **attrs)
    return Network(graph, inputs, [str(twin(tensor)) for tensor in outputs])
