"""Small tools for reading and editing an `ov.Model`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfzoo.graph.walk import reachable
from tfzoo_runtime.ov import ops, ov

Model: TypeAlias = Any
Node: TypeAlias = Any
Value: TypeAlias = Any  # one output of a node
# Returns what stands in for the node, or None to leave it.
Rule: TypeAlias = Callable[[Node], Node | Value | None]

CONVOLUTIONS = {
    "Convolution",
    "ConvolutionBackpropData",
    "GroupConvolution",
    "GroupConvolutionBackpropData",
}
_PLACE = "tfzoo_place"


def kind(node: Node) -> str:
    return node.get_type_name()


def opset(node: Node) -> int:
    """Returns the operation set that brought in this version of the op."""
    return int(node.get_type_info().version_id.removeprefix("opset"))


def is_constant(value: Value) -> bool:
    return kind(value.get_node()) == "Constant"


def constant_input(node: Node, index: int) -> Any:
    """Returns the input's array, not copied, or None where it is absent or not a constant."""
    if index >= node.get_input_size() or not is_constant(node.input_value(index)):
        return None
    return node.input_value(index).get_node().data


def variable_inputs(node: Node) -> list[Value]:
    return [value for value in node.input_values() if not is_constant(value)]


def consumers(value: Value) -> list[Node]:
    return [target.get_node() for target in value.get_target_inputs()]


def producers(node: Node) -> list[Node]:
    return [value.get_node() for value in node.input_values()]


def users(node: Node) -> list[Node]:
    return [user for value in node.outputs() for user in consumers(value)]


def is_static(node: Node) -> bool:
    values = (*node.input_values(), *node.outputs())
    return all(value.get_partial_shape().is_static for value in values)


def shape(value: Value) -> list[int]:
    sizes = value.get_shape()
    return [sizes[axis] for axis in range(len(sizes))]  # iterating ends in a slow C++ exception


def size(value: Value) -> int:
    return math.prod(shape(value))


def is_float(value: Value) -> bool:
    return value.get_element_type() == ov.Type.f32


def constant(array: np.ndarray) -> Node:
    if array.size:
        # ops.constant would go through a Python list of the values.
        return ov.op.Constant(np.require(array, requirements=["C", "W"]))
    return ov.op.Constant(ov.Tensor(ov.Type(array.dtype), list(array.shape)))


def integers(values: Any) -> Node:
    return constant(np.asarray(values, np.int64))


def floats(values: Any) -> Node:
    return constant(np.asarray(values, np.float32))


def as_value(source: Node | Value) -> Value:
    return source.output(0) if isinstance(source, ov.Node) else source


def redirect(old: Node | Value, new: Node | Value) -> None:
    """Makes every reader of `old` read `new`."""
    for target in as_value(old).get_target_inputs():
        target.replace_source_output(as_value(new))


def create(
    name: str, inputs: Sequence[Node | Value], attributes: dict[str, Any], *, opset: int
) -> Node:
    """Returns a node from attributes as `get_attributes` gives them."""
    factory = ov.utils.node_factory.NodeFactory(f"opset{opset}")
    return factory.create(name, [as_value(source) for source in inputs], attributes)


def reshaped(source: Node | Value, dimensions: Sequence[int]) -> Value:
    value = as_value(source)
    if shape(value) == list(dimensions):
        return value
    return ops.reshape(value, integers(dimensions), False).output(0)


def sliced(value: Value, ranges: Sequence[range]) -> Value:
    """Returns a slice with no masks, which every release reads alike. The ranges run forwards."""
    if [len(span) for span in ranges] == shape(value):
        return value
    bounds = zip(*((span.start, span[-1] + 1, span.step) for span in ranges), strict=True)
    unmasked = [0] * len(ranges)
    return ops.strided_slice(value, *map(integers, bounds), unmasked, unmasked).output(0)


def picked(value: Value, axis: int, indices: np.ndarray) -> Value:
    """Returns those positions along the axis. An index beyond an end is clamped to it."""
    inside = indices.clip(0, shape(value)[axis] - 1).astype(np.int32)
    arguments = [value, constant(inside), constant(np.array(axis, np.int32))]
    return create("Gather", arguments, {}, opset=1).output(0)


def given_name(node: Node) -> str:
    """Returns the node's name, or its op if all it has is one of OpenVINO's running numbers."""
    name = node.get_friendly_name()
    return kind(node) if name == node.get_name() else name


def wants_host(node: Node) -> bool:
    info = node.get_rt_info()
    return _PLACE in info and info[_PLACE].astype(str) == "host"


def keep_on_host(node: Node) -> Node:
    node.get_rt_info()[_PLACE] = "host"
    return node


def bodies(node: Node) -> list[Model]:
    if kind(node) in ("Loop", "TensorIterator"):
        return [node.get_function()]
    return [node.get_then_body(), node.get_else_body()] if kind(node) == "If" else []


def walk(model: Model) -> Iterator[Node]:
    """Yields every node, producers first, also inside loops and branches."""
    for node in model.get_ordered_ops():
        for body in bodies(node):
            yield from walk(body)
        yield node


def rewrite(model: Model, rules: Mapping[str, Rule]) -> list[str]:
    """Applies each op's rule in one sweep, and returns the names of the nodes replaced."""
    replaced = []
    pending = list(walk(model))[::-1]
    while pending:  # popped, so that a replaced node is freed and stops counting as a consumer
        node = pending.pop()
        rule = rules.get(kind(node))
        if rule is None:
            continue
        node.validate_and_infer_types()
        newest = floats(0).get_instance_id()
        substitute = rule(node)
        if substitute is not None:
            _substitute(node, substitute, newest)
            replaced.append(node.get_friendly_name())
    if replaced:
        model.validate_nodes_and_infer_types()
    return replaced


def _substitute(node: Node, substitute: Node | Value, newest: int) -> None:
    """Puts the replacement where the old node was.

    Nodes made after `newest` take the old node's name, for messages, and its place.
    """

    def is_new(made: Node) -> bool:
        return made.get_instance_id() > newest

    values = substitute.outputs() if isinstance(substitute, ov.Node) else [substitute]
    last = values[0].get_node()
    for made in reachable([last], lambda each: producers(each) if is_new(each) else ()):
        if is_new(made):
            made.set_friendly_name(given_name(node) + ("" if made is last else f"/{kind(made)}"))
            if wants_host(node):
                keep_on_host(made)
    for old, new in zip(node.outputs(), values, strict=False):
        redirect(old, new)


def fold_constants(model: Model) -> None:
    from openvino import passes

    manager = passes.Manager()
    manager.register_pass(passes.ConstantFolding())
    manager.run_passes(model)
