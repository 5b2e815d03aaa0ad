"""Moves a selection of a tensor's entries towards the inputs, as far as it saves work."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.terms import Term
from tfzoo.lowering.speedups.editor import ONE, Editor

_BY_ELEMENT = op_kinds.ADDS | op_kinds.named(
    "Identity BiasAdd Sub Mul RealDiv Pow Maximum Minimum SquaredDifference Neg Square Sqrt Rsqrt "
    "Relu Relu6 LeakyRelu Elu Selu Sigmoid Tanh Softplus Erf Erfc"
)
_MOST_NODES = 64  # between a selection and the layers that it reaches


@dataclass(frozen=True)
class Selection:
    """A part of a tensor. Its axes count from the end, as broadcasting does."""

    axes: tuple[int, ...]
    take: Callable[[Term], Term] | None  # None where only a layer can leave the rest out
    # Returns a layer's result at these places, given its input at them; None to leave the layer.
    layer: Callable[[Node], "Step | None"]
    of_constant: Callable[[np.ndarray], np.ndarray]


# The inputs of a node that are selected in their turn, and the node's result from its new inputs.
Step = tuple[list[int], Callable[..., Term]]


def part_of_input(
    editor: Editor, reader: Node, selection: Selection, readers: list[Node] | None = None
) -> Term | None:
    """Returns the selected part of the reader's input, or None if no layer would do less for it."""
    start = reader.inputs[0]
    steps: dict[Node, Step] = {}
    # A node may change only once all its readers have, and all want the selection of it.
    wanting: dict[Node, set[Node]] = {start.node: set(readers or [reader])}
    pending = [start]
    while pending and len(steps) < _MOST_NODES:
        node = pending.pop().node
        is_free = wanting[node] >= node.readers.keys() and not editor.is_output(node)
        if node in steps or not (is_free and editor.may_change(node)):
            continue
        if step := selection.layer(node) or _through(editor, node, selection):
            steps[node] = step
            for tensor in (node.inputs[place] for place in step[0]):
                wanting.setdefault(tensor.node, set()).add(node)
                pending.append(tensor)
    at_the_edge = [node for node in wanting if node not in steps and node.op != "Const"]
    if not any(node.op in op_kinds.LAYERS for node in steps) or (
        at_the_edge and not selection.take
    ):
        return None

    @cache
    def part_of(tensor: Tensor) -> Term:
        node, whole = tensor.node, editor.term(tensor, tensor.node)
        if node.op == "Const":
            return whole.constant(selection.of_constant(_with_axes(node.value, selection)))
        if node not in steps:
            assert selection.take
            return selection.take(whole)
        places, compute = steps[node]
        parts = (part_of(t).tensor if n in places else t for n, t in enumerate(node.inputs))
        return compute(*(editor.term(part, node) for part in parts))

    return part_of(start)


def _through(editor: Editor, node: Node, selection: Selection) -> Step | None:
    """Returns the step of a node that treats the selected axes' entries apart."""
    if node.op == "Mean" and node.attr("keep_dims"):
        shape, axes = editor.shape(node.inputs[0]), evaluate(node.inputs[1])
        if shape is None or axes is None:
            return None
        is_apart = {*(np.ravel(axes) % len(shape) - len(shape))}.isdisjoint(selection.axes)
        return ([0], again(node)) if is_apart else None
    if node.op not in _BY_ELEMENT or node.attr("data_format", "NHWC") != "NHWC":
        return None
    places, whole = [], editor.shape(node.out())
    for place, tensor in enumerate(node.inputs):
        if whole is None or (shape := editor.shape(tensor)) is None:
            return None
        sizes = [shape[axis] if -axis <= len(shape) else ONE for axis in selection.axes]
        if any(size != ONE for size in sizes):  # otherwise it is broadcast along them
            if tensor.op != "Const" and len(shape) != len(whole):
                return None
            places.append(place)
    return places, again(node)


def _with_axes(value: np.ndarray, selection: Selection) -> np.ndarray:
    return value.reshape((1,) * (-min(selection.axes) - value.ndim) + value.shape)


def again(node: Node) -> Callable[..., Term]:
    """Returns a function that applies the node's op to other inputs."""
    attrs = {key: value for key, value in node.attrs.items() if not key.startswith("_")}
    return lambda first, *rest: first.op(node.op, *rest, **attrs)
