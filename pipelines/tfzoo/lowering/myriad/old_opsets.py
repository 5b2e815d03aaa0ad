"""Rewrites ops to versions that old releases read: 2021.4 for the device, 2022.3 for the host."""

import itertools

import numpy as np

from tfzoo.graph.openvino import (
    Model,
    Node,
    Rule,
    Value,
    constant_input,
    consumers,
    create,
    floats,
    fold_constants,
    integers,
    is_constant,
    is_float,
    is_static,
    kind,
    opset,
    redirect,
    rewrite,
    shape,
    walk,
)
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.myriad import cells, fused
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.ov import ops, ov

DEVICE_OPSET = 7
HOST_OPSET = 10


@Pass.define("old_opsets", Phase.LOWERING, exact=True)
def use(draft: Lowered, report: Report) -> None:
    fold_constants(draft.model)
    for model in (draft.model, *(s.op for s in draft.host_steps if not isinstance(s.op, str))):
        rewrite(model, cells.RULES)
        if rewrite(model, fused.RULES):
            fold_constants(model)
        rewrite(model, {name: _if_too_new(rule) for name, rule in _RULES.items()})
        rewrite(model, {"Loop": _size_arrays_beforehand, "Maximum": _keep_slope_below_one})


def too_new_for_host(model: Model) -> list[str]:
    """Returns the ops that OpenVINO 2022.3 cannot read."""
    return sorted({f"{kind(n)}-{opset(n)}" for n in walk(model) if opset(n) > HOST_OPSET})


def _if_too_new(rule: Rule) -> Rule:
    return lambda node: rule(node) if opset(node) > DEVICE_OPSET else None


def _size_arrays_beforehand(loop: Node) -> Node | None:
    """A TensorArray gets its shape in the loop's first iteration, which 2022.3 cannot load."""
    parameters, sized = loop.get_function().get_parameters(), None
    for link in loop.get_input_descriptions():
        array = parameters[link.body_parameter_index]
        users = consumers(array.output(0))
        if is_static(array) or list(map(kind, users)) != ["Broadcast"]:
            continue
        full = users[0].output(0)
        if full.get_partial_shape().is_static and is_constant(users[0].input_value(1)):
            start = ops.broadcast(loop.input_value(link.input_index), integers(shape(full)))
            loop.input(link.input_index).replace_source_output(start.output(0))
            array.set_partial_shape(full.get_partial_shape())
            redirect(full, array)
            sized = loop
    return sized


def _keep_slope_below_one(node: Node) -> Node | None:
    """2022.3 takes max(x, a * x) for a leaky ReLU, also where a is above 1."""
    for x, scaled in itertools.permutations(node.input_values()):
        product = scaled.get_node()
        if kind(product) == "Multiply" and x in product.input_values():
            slope = constant_input(product, 1 - product.input_values().index(x))
            if slope is not None and is_float(x) and (slope > 1).all():
                leaky = ops.maximum(x, ops.multiply(x, floats(1 / slope)))
                return ops.multiply(leaky, floats(slope))
    return None


def _same_inputs(node: Node, attributes: dict[str, object] | None = None) -> Node:
    return create(kind(node), node.input_values(), attributes or {}, opset=1)


def _pool(node: Node) -> Node | None:
    attributes = node.get_attributes()
    if any(step != 1 for step in attributes.pop("dilations", [])):
        return None
    if attributes["rounding_type"] == "ceil_torch" or any(map(consumers, node.outputs()[1:])):
        return None
    for dropped in ("index_element_type", "axis"):
        attributes.pop(dropped, None)
    return _same_inputs(node, attributes)


def _softmax(node: Node) -> Node | None:
    rank = node.get_input_partial_shape(0).rank
    if rank.is_dynamic:
        return None
    return ops.softmax(node.input_value(0), node.get_attributes()["axis"] % rank.get_length())


def _gather(node: Node) -> Node | None:
    """The old Gather takes no negative index, so only known indices are safe to hand it."""
    indices = constant_input(node, 1)
    if indices is None or (indices < 0).any() or node.get_attributes()["batch_dims"]:
        return None
    return _same_inputs(node)


def _pad(node: Node) -> Node:
    """The old Pad cannot crop, so negative amounts become a slice."""
    data, before, after, *fill = node.input_values()
    mode = node.get_attributes()["pad_mode"]
    amounts = [constant_input(node, 1), constant_input(node, 2)]
    fill = fill if mode == "constant" else []
    # Amounts known only at run time come from TensorFlow, which allows no negative one.
    if any(amount is None for amount in amounts) or np.min(amounts) >= 0:
        return ops.pad(data, before, after, mode, *fill)
    padded = ops.pad(data, *map(integers, np.maximum(amounts, 0)), mode, *fill)
    begin, end = np.minimum(amounts, 0)
    open_end = [int(amount == 0) for amount in end]
    steps = integers([1] * len(end))
    return ops.strided_slice(
        padded, integers(-begin), integers(end), steps, [0] * len(end), open_end
    )


def _interpolate(node: Node) -> Node | None:
    attributes = node.get_attributes()
    if "pillow" in attributes["mode"] or node.get_input_size() < 3:
        return None
    data, amounts, axes = node.input_values()
    count = axes.get_shape()[0]
    if attributes["shape_calculation_mode"] == "sizes":
        sizes, scales = amounts, floats([1] * count).output(0)
    else:
        sizes, scales = integers([1] * count).output(0), amounts
    return create("Interpolate", [data, sizes, scales, axes], attributes, opset=4)


def _top_k(node: Node) -> Node:
    attributes = node.get_attributes()
    return ops.topk(
        *node.input_values(),
        attributes["axis"],
        attributes["mode"],
        attributes["sort"],
        attributes["index_element_type"],
    )


def _squeeze(node: Node) -> Node | None:
    return None if node.get_attributes().get("allow_axis_skip") else _same_inputs(node)


def _scatter_nd(node: Node) -> Node | None:
    if node.get_attributes()["reduction"] != "none":
        return None
    return create(kind(node), node.input_values(), {}, opset=4)


def _scatter_elements(node: Node) -> Node | None:
    if node.get_attributes()["reduction"] != "none":
        return None
    return ops.scatter_elements_update(*node.input_values())


def _one_hot(node: Node) -> Node | None:
    attributes = node.get_attributes()
    if attributes["negative_indices_mode"] != "ignore_negative":
        return None
    return _same_inputs(node, {"axis": attributes["axis"]})


def _logical(name: str) -> Rule:
    def rule(node: Node) -> Node | None:
        is_boolean = node.get_output_element_type(0) == ov.Type.boolean
        return getattr(ops, name)(*node.input_values()) if is_boolean else None

    return rule


def _identity(node: Node) -> Value:
    return node.input_value(0)


_RULES: dict[str, Rule] = {
    "AvgPool": _pool,
    "BitwiseAnd": _logical("logical_and"),
    "BitwiseNot": _logical("logical_not"),
    "BitwiseOr": _logical("logical_or"),
    "BitwiseXor": _logical("logical_xor"),
    "Gather": _gather,
    "Identity": _identity,
    "Interpolate": _interpolate,
    "MaxPool": _pool,
    "OneHot": _one_hot,
    "Pad": _pad,
    "ScatterElementsUpdate": _scatter_elements,
    "ScatterNDUpdate": _scatter_nd,
    "Softmax": _softmax,
    "Squeeze": _squeeze,
    "TopK": _top_k,
}
