"""Builds a detector's description into one TensorFlow graph without loops or conditions."""

from dataclasses import replace

import numpy as np

from tfzoo.detector.description import Candidates, Detector
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.tensorflow import selection
from tfzoo.detector.tensorflow.image import preprocessed
from tfzoo.graph import Graph, Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.shapes import infer_shapes
from tfzoo_runtime.ports import split_name


def loop_free(detector: Detector, select: selection.Selector) -> Graph:
    """Returns the whole detector, with the source's names for its input and outputs."""
    shapes = infer_shapes(detector.network.graph)
    graph = with_preprocessing(detector)
    add = Builder(graph, "suppression")
    for each in detector.rounds:
        reads = each.reads
        assert isinstance(reads, Candidates)
        if (shape := shapes[reads.boxes]) is None or -1 in shape:
            raise NotUnderstood(f"the shape of {reads.boxes} could not be worked out")
        _, number, box_sets, _ = shape
        candidates = selection.ImageCandidates(
            graph.tensor(reads.boxes),
            graph.tensor(reads.scores),
            number,
            each.classes,
            box_sets == 1,
        )
        valid = graph.tensor(reads.valid) if reads.valid else None
        made = selection.suppressed(add, candidates, valid, each.settings, select)
        for role, fed in each.feeds.items():
            graph.become_identity(graph.tensor(fed).node, made[role])
    graph.prune([_named(graph, name, own) for name, own in detector.outputs.items()])
    return graph


def with_preprocessing(detector: Detector) -> Graph:
    """Returns a copy of the network that starts at the caller's image."""
    graph, port = detector.network.graph.copy(), detector.image
    start = graph.tensor(detector.preprocessed).node
    if start.name == port.placeholder:
        graph.rename(start, "preprocessing/result")
    image = graph.placeholder(port.placeholder, np.dtype(port.dtype), port.shape)
    steps = detector.preprocessing
    if tuple(port.shape or ())[1:3] == tuple(steps.resized):
        steps = replace(steps, resize=None)
    add = Builder(graph, "preprocessing")
    graph.become_identity(start, preprocessed(add, image, steps))
    return graph


def _named(graph: Graph, name: str, own_name: str) -> Tensor:
    """Returns the network's tensor under the name that the source gives it."""
    tensor = graph.tensor(own_name)
    if own_name == name:
        return tensor
    node_name, port = split_name(name)
    if port or node_name in graph:
        raise NotUnderstood(f"the output {name} would lose its name")
    return graph.add("Identity", node_name, [tensor])
