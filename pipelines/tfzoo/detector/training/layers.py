"""Finds the network inside a training graph, among its input queues, losses and gradients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tfzoo.detector.training.pipeline import unsupported
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip, variable_behind
from tfzoo.graph.shapes import forget_recorded_shapes

_WEIGHTED = op_kinds.named("Conv2D DepthwiseConv2dNative MatMul")
_PLAIN = op_kinds.IDENTITIES | {"Cast"}
_REARRANGING = (
    _PLAIN
    | op_kinds.RESHAPES
    | op_kinds.named("ConcatV2 Gather GatherV2 Pack Slice StridedSlice Transpose Unpack")
)
_CLASS_LOSSES = op_kinds.named("Softmax SoftmaxCrossEntropyWithLogits Sigmoid GreaterEqual")


@dataclass(frozen=True)
class HeadTensors:
    """The last layers' results, before any reshape, in the order of the feature maps."""

    boxes: list[Tensor]
    classes: list[Tensor]
    masks: list[Tensor]


def is_layer(node: Node) -> bool:
    return node.op in _WEIGHTED and variable_behind(node.inputs[1]) is not None


def network_entry(graph: Graph) -> Tensor:
    """Returns the batch of preprocessed images; with several towers, the first one's."""
    layers = graph.of_op(_WEIGHTED)
    later = graph.descendants(reader for node in layers for reader in graph.consumers(node))
    first = next((node for node in layers if node not in later), None)
    if first is None:
        raise unsupported("it has no convolution")
    tensor = first.inputs[0]
    while tensor.op in _PLAIN | {"Pad"} or _pads_by_concatenation(tensor):
        tensor = tensor.inputs[0]
    return tensor


def normalises_before_resizing(graph_def: Any) -> bool:
    """Returns whether a subtraction precedes the resize, in the graph or in its dataset."""
    passed = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Unpack"}
    for body in (graph_def.node, *(function.node_def for function in graph_def.library.function)):
        nodes = {node.name: node for node in body}
        for node in (node for node in body if node.op in op_kinds.RESIZES):
            for _ in body:  # bounds the walk
                node = nodes.get(node.input[0].partition(":")[0]) if node.input else None
                if node is None or node.op not in passed:
                    break
            if node is not None and node.op == "Sub":
                return True
    return False


def _pads_by_concatenation(tensor: Tensor) -> bool:
    return tensor.op == "ConcatV2" and evaluate(tensor.inputs[-1]) in (1, 2)


def forward_pass(graph: Graph, start: Tensor) -> set[Node]:
    """Returns what follows from `start` alone, without the ground truth that losses need."""
    return graph.descendants([start]) - graph.descendants(graph.of_op(op_kinds.READERS))


def predictions(graph: Graph, forward: set[Node]) -> HeadTensors:
    layers = [node for node in graph if node in forward and is_layer(node)]
    hidden = set(graph.ancestors((node.inputs[0] for node in layers), controls=False))
    ends = [_finished(graph, node.out(), forward) for node in layers if node not in hidden]
    # A backbone may go on past the last map that is used. Those layers reach no loss.
    ends = [end for end in ends if not graph.descendants([end]) <= forward]
    ends.sort(key=lambda end: _place_in_concatenation(graph, end))
    masks = [end for end in ends if any(n.op == "Transpose" for n in graph.consumers(end))]
    classes = [end for end in ends if end not in masks and _feeds_class_loss(graph, end)]
    boxes = [end for end in ends if end not in masks + classes]
    if not boxes or len(boxes) != len(classes):
        raise unsupported("its last layers are not pairs of box and class predictors")
    return HeadTensors(boxes, classes, masks)


def _finished(graph: Graph, tensor: Tensor, forward: set[Node]) -> Tensor:
    """Returns a layer's result after its bias, and the clipping that some predictors apply."""
    kinds = _PLAIN | op_kinds.ADDS | op_kinds.named("BiasAdd Minimum Maximum ClipByValue")
    while steps := [n for n in graph.consumers(tensor) if n.op in kinds and n in forward]:
        tensor = steps[0].out()
    return tensor


def _place_in_concatenation(graph: Graph, end: Tensor) -> int:
    for node in graph.descendants(
        [end], through=lambda node: node.op in op_kinds.RESHAPES | _PLAIN
    ):
        for reader in graph.consumers(node):
            if reader.op == "ConcatV2":
                return reader.inputs.index(node.out())
    return 0


def _feeds_class_loss(graph: Graph, end: Tensor) -> bool:
    near = graph.descendants(
        [end], through=lambda node: node.op in _REARRANGING | op_kinds.DIVISIONS
    )
    return any(user.op in _CLASS_LOSSES for node in near for user in graph.consumers(node))


def crops(graph: Graph, forward: set[Node]) -> tuple[Node, Tensor]:
    """Returns the op that crops the proposals, and its result as the layers take it."""
    found = [node for node in graph.of_op("CropAndResize") if node.inputs[0].node in forward]
    if len(found) != 1:
        raise unsupported("its second stage does not start with one CropAndResize")
    tensor = found[0].out()
    while steps := [node for node in graph.consumers(tensor) if node.op in _PLAIN | {"Reshape"}]:
        tensor = steps[0].out()
    return found[0], tensor


def between(graph: Graph, start: Tensor, ends: list[Tensor]) -> list[Node]:
    """Returns the nodes after `start` that the ends need, producers first."""
    after = graph.descendants([start]) - {start.node}
    return [node for node in graph.ancestors(ends) if node in after]


def duplicate(graph: Graph, start: Tensor, end: Tensor, new_start: Tensor) -> Tensor:
    """Repeats the layers from `start` to `end` on `new_start`, and returns the new end."""
    twins = {start.node: new_start.node}
    for node in between(graph, start, [end]):
        inputs = [twins.get(tensor.node, tensor.node).out(tensor.port) for tensor in node.inputs]
        twins[node] = graph.add(node.op, node.name, inputs, **node.attrs).node
    return twins[end.node].out()


def set_batch(graph: Graph, start: Tensor, ends: list[Tensor], batch: int) -> None:
    """Replaces the training batch where a reshape holds it as a constant."""
    for node in between(graph, start, ends):
        forget_recorded_shapes(node)
        if node.op != "Reshape":
            continue
        shape = skip(node.inputs[1])
        if (value := evaluate(shape)) is not None and value.size > 1 and value[0] > 0:
            graph.set_input(node, 1, graph.constant(node.name, [batch, *value[1:]], np.int32))
        elif shape.op == "Pack" and (evaluate(shape.inputs[0]) or 0) > 0:
            sizes = [graph.constant(node.name, batch, np.int32), *shape.inputs[1:]]
            graph.set_input(node, 1, graph.add("Pack", node.name, sizes, **shape.node.attrs))
