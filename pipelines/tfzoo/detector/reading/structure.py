"""Splits a frozen detector, for one image size, into preprocessing, network and suppression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.loops import straighten
from tfzoo.detector.reading.preprocessing import Preprocessing, read_preprocessing
from tfzoo.detector.reading.suppression import Suppression, first_suppression
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.graph import Graph, Tensor
from tfzoo.graph.interpreter import Traced, unknown
from tfzoo_runtime.ports import Input


@dataclass(frozen=True)
class Structure:
    """A detector's parts. In `tracer.graph`, each suppression's results are Placeholders."""

    tracer: Tracer
    preprocessing: Preprocessing
    suppressions: list[Suppression]


def one_image(inputs: Sequence[Input]) -> tuple[Input, tuple[int, ...]]:
    """Returns a detector's only input, with its height and width."""
    image, *others = inputs
    shape = image.device_shape or image.shape or []
    if others or len(shape) != 4 or shape[0] > 1 or shape[3] != 3 or min(shape[1:]) < 1:
        raise NotUnderstood("its input is not one colour image of a known size")
    return image, tuple(shape[1:3])


def read_structure(
    source: Graph,
    image: str,
    size: tuple[int, ...],
    outputs: list[str],
    *,
    allow_peaks: bool = False,
) -> Structure:
    """Returns the parts of a copy of `source`, or raises NotUnderstood.

    With `allow_peaks`, a detector that lists a heat map's best peaks needs no suppression.
    """
    graph = source.copy(source.tensor(name) for name in outputs)
    ends = [graph.tensor(name) for name in outputs]
    straighten(graph, ends)
    tracer = Tracer(graph, {graph.tensor(image): unknown((1, *size, 3))})
    preprocessing = read_preprocessing(tracer, graph.tensor(image))
    found = []
    while suppression := first_suppression(tracer):
        given = _cut_out(graph, suppression)
        found.append(suppression)
        graph.prune([*ends, *(tensor for each in found for tensor in each.inputs)])
        tracer = tracer.with_given(given)
    if not found and not (allow_peaks and graph.of_op("TopKV2")):
        raise NotUnderstood("no non-maximum suppression leads to the outputs")
    return Structure(tracer, preprocessing, found)


def _cut_out(graph: Graph, suppression: Suppression) -> dict[Tensor, Traced]:
    """Puts Placeholders in place of the results, and returns what a tracer may know of them."""
    total = suppression.settings.total
    shapes = {"boxes": (1, total, 4), "scores": (1, total), "classes": (1, total), "count": (1,)}
    given = {}
    for role, old in suppression.results.items():
        result = unknown(shapes[role], np.int32 if role == "count" else np.float32)
        new = placeholder_like(graph, f"suppressed_{role}", result.array)
        graph.redirect(old, new)
        suppression.source_results[role] = str(old)
        suppression.results[role], given[new] = new, result
    return given


def placeholder_like(graph: Graph, name: str, like: np.ndarray) -> Tensor:
    return graph.placeholder(name, like.dtype, like.shape)
