"""Leads gradients around a detector's loops and suppression, without changing a value.

TensorFlow cannot differentiate a loaded TensorFlow 1 loop, and fails as soon as one lies between a
weight and an output. The pass `gradient_paths` takes these additions out again.
"""

from collections.abc import Sequence

import numpy as np

from tfzoo.detector.reading.stages import DetectorStage
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.tensor_arrays import is_array_op
from tfzoo.graph.walk import reachable

_FINITE = 1e9  # an infinite box would turn the zero that is added into NaN


def reached(
    graph: Graph, weights: Sequence[Node], ends: frozenset[Node] = frozenset()
) -> list[Node]:
    """Returns the nodes that a float leads to from the weights. It stops before `ends`."""

    def readers(node: Node) -> list[Node]:
        later = (reader for reader in node.readers if reader not in ends)
        return [r for r in later if any(t.node is node and t.dtype.is_float for t in r.inputs)]

    return reachable(weights, readers)


def detach_selections(
    graph: Graph, weights: Sequence[Node], stages: Sequence[DetectorStage]
) -> None:
    """Ends the gradient's path wherever it would enter a loop or a round of suppression."""
    ends = {
        node
        for node in graph
        if node.op in op_kinds.ENTERS | op_kinds.SUPPRESSIONS or is_array_op(node)
    }
    for stage in stages:
        before = set(graph.ancestors(graph[name] for name in stage.nodes))
        ends |= before & {*graph.consumers(stage.boxes), *graph.consumers(stage.scores)}
    trained = set(reached(graph, weights, frozenset(ends)))
    add = Builder(graph, "detached")
    for node in [node for node in graph if node in ends]:
        for index, tensor in enumerate(node.inputs):
            if tensor.node in trained and tensor.dtype == "float32":
                graph.set_input(node, index, _detached(add, tensor))


def _detached(add: Builder, tensor: Tensor) -> Tensor:
    """StopGradient would not do: TensorFlow looks for loops behind it, but not behind integers."""
    return add("Bitcast", add("Bitcast", tensor, type=np.int32), type=np.float32)


def bypass(graph: Graph, stage: DetectorStage) -> None:
    """Gives each detection the gradient of the candidate that it is, as its score shows."""
    if stage.settings.soft_sigma or not {"scores", "classes"} <= stage.results.keys():
        return
    add, scores, boxes = Builder(graph, "bypass"), stage.results["scores"], stage.results["boxes"]
    readers = {result: graph.consumers(result) for result in (scores, boxes)}
    classes = add.cast(stage.results["classes"], np.int32)
    batch_size = add.gather(add("Shape", classes), 0)
    batch = add.reshape(add("Range", 0, batch_size, 1), -1, 1)
    images = add("Add", add("ZerosLike", classes), batch)

    def picked(table: Tensor, *indices: Tensor) -> Tensor:
        places = add("Pack", images, *indices, axis=2)
        return add("GatherNd", table, places)

    rivals = picked(add("Transpose", stage.scores, [0, 2, 1]), classes)
    distances = add("Abs", add("Sub", rivals, add("ExpandDims", scores, 2)))
    candidates = add.cast(add("ArgMin", distances, 2), np.int32)
    own_score = picked(stage.scores, candidates, classes)
    own_box = picked(stage.boxes, candidates, add("Minimum", classes, stage.box_sets - 1))
    own_box = add("Maximum", add("Minimum", own_box, _FINITE), -_FINITE)
    for result, own in ((scores, own_score), (boxes, own_box)):
        fixed = add("StopGradient", own)
        # The slope is 0 for padding and for an edge clipped at 0, and else the change of unit.
        is_zero = add.cast(add("Less", add("Abs", fixed), 1 / _FINITE), np.float32)
        slope = add("RealDiv", result, add("Add", fixed, is_zero))
        if result is boxes and (stage.settings.relative or stage.settings.window == (1, 1)):
            slope = add("Mul", slope, add.cast(add("Less", result, 1.0), np.float32))
        same = add("Add", result, add("Mul", slope, add("Sub", own, fixed)))
        for reader in readers[result]:
            graph.connect(reader, [same if each == result else each for each in reader.inputs])
