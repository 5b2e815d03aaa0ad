"""Rewrites static ops into the plain forms that the device's compiler takes.

Norms are decomposed. The device's own MVN adds epsilon outside the root, unlike TensorFlow, and
a fused op would hide its squares from the FP16 check.
"""

from collections.abc import Mapping

import numpy as np

from tfzoo.graph.openvino import (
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
    reshaped,
    rewrite,
    shape,
    size,
    sliced,
    wants_host,
)
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.myriad import conv3d, padding
from tfzoo.lowering.myriad.support import ARITHMETIC, REDUCTIONS
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.ov import ops


@Pass.define("plain_layers", Phase.LOWERING, exact=True)
def simplify(draft: GraphDraft, report: Report) -> None:
    for rules in (_PADDINGS, _PLAIN_FORMS, _MERGES):
        rewrite(draft.model, for_device(rules))
        fold_constants(draft.model)


def for_device(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    """Returns the rules, limited to the nodes that could run on the device."""
    return {name: _if_static_float(rule) for name, rule in rules.items()}


def _if_static_float(rule: Rule) -> Rule:
    def guarded(node: Node) -> Node | Value | None:
        applies = is_static(node) and is_float(node.output(0)) and size(node.output(0))
        return rule(node) if applies else None

    return guarded


def _reshape(node: Node) -> Value:
    return reshaped(node.input_value(0), shape(node.output(0)))


def _sliced(node: Node, ranges: list[range]) -> Value | None:
    """A slice without masks, followed by a reshape for the axes that it adds or drops."""
    if any(span.step < 0 for span in ranges):
        return None
    return reshaped(sliced(node.input_value(0), ranges), shape(node.output(0)))


def _slice(node: Node) -> Value | None:
    arguments = [constant_input(node, index) for index in range(1, node.get_input_size())]
    if any(argument is None for argument in arguments):
        return None
    ranges = [range(length) for length in shape(node.input_value(0))]
    axes = arguments[3] if len(arguments) > 3 else range(len(arguments[0]))
    for axis, begin, end, step in zip(axes, *arguments[:3], strict=True):
        ranges[axis] = ranges[axis][int(begin) : int(end) : int(step)]
    return _sliced(node, ranges)


def _strided_slice(node: Node) -> Value | None:
    begin, end, steps = (constant_input(node, index) for index in (1, 2, 3))
    if begin is None or end is None or steps is None:
        return None
    masks = {
        name.removesuffix("_mask"): {i for i, bit in enumerate(bits[: len(begin)]) if bit}
        for name, bits in node.get_attributes().items()
    }
    ranges = [range(length) for length in shape(node.input_value(0))]
    axis = 0
    for i in range(len(begin)):
        if i in masks["ellipsis"]:
            axis += len(ranges) - (len(begin) - len(masks["new_axis"]) - 1)
        elif i not in masks["new_axis"]:
            if i in masks["shrink_axis"]:
                index = 0 if i in masks["begin"] else ranges[axis][int(begin[i])]
                ranges[axis] = range(index, index + 1)
            else:
                first = None if i in masks["begin"] else int(begin[i])
                last = None if i in masks["end"] else int(end[i])
                ranges[axis] = ranges[axis][first : last : int(steps[i])]
            axis += 1
    return _sliced(node, ranges)


def _gather(node: Node) -> Value | None:
    index, axis = constant_input(node, 1), constant_input(node, 2)
    if index is None or axis is None or index.size != 1:
        return None
    ranges = [range(length) for length in shape(node.input_value(0))]
    chosen = ranges[axis.item()][index.item()]
    ranges[axis.item()] = range(chosen, chosen + 1)
    return _sliced(node, ranges)


def _interpolate(node: Node) -> Node | None:
    """The device resizes the last two axes only."""
    data, before, after = node.input_value(0), shape(node.input_value(0)), shape(node.output(0))
    attributes = node.get_attributes()
    if opset(node) != 4 or len(before) != 4 or attributes["shape_calculation_mode"] != "sizes":
        return None

    def resize(source: Node | Value, old: list[int], new: list[int]) -> Node:
        arguments = [source, integers(new), floats(np.divide(new, old)), integers([2, 3])]
        return create("Interpolate", arguments, attributes, opset=4)

    if before[:2] == after[:2]:
        return resize(data, before[2:], after[2:])
    if (before[0], before[3]) != (after[0], after[3]):
        return None
    planar = resize(ops.transpose(data, integers([0, 3, 1, 2])), before[1:3], after[1:3])
    return ops.transpose(planar, integers([0, 2, 3, 1]))


def _normalised_by_variance(node: Node) -> Node | None:
    if opset(node) != 6:
        return None
    data, axes = node.input_values()
    attributes = node.get_attributes()
    centred = ops.subtract(data, ops.reduce_mean(data, axes, True))
    if not attributes["normalize_variance"]:
        return centred
    variance = ops.reduce_mean(ops.multiply(centred, centred), axes, True)
    epsilon = floats(attributes["eps"])
    if attributes["eps_mode"].lower() == "inside_sqrt":
        return ops.multiply(centred, ops.power(ops.add(variance, epsilon), floats(-0.5)))
    return ops.divide(centred, ops.add(ops.sqrt(variance), epsilon))


def _normalised_by_length(node: Node) -> Node:
    data, axes = node.input_values()
    attributes = node.get_attributes()
    guard = ops.add if attributes["eps_mode"] == "add" else ops.maximum
    squares = guard(ops.reduce_sum(ops.multiply(data, data), axes, True), floats(attributes["eps"]))
    return ops.multiply(data, ops.power(squares, floats(-0.5)))


def _squared_difference(node: Node) -> Node:
    difference = ops.subtract(*node.input_values())
    return ops.multiply(difference, difference)


def _power(node: Node) -> Node | None:
    """The compiler would fuse a norm that squares with Power back into an MVN."""
    base, exponent = node.input_value(0), constant_input(node, 1)
    if exponent is None or (exponent != 2).any() or shape(base) != shape(node.output(0)):
        return None
    return ops.multiply(base, base)


def _fake_quantize(node: Node) -> Node | None:
    limits = [constant_input(node, index) for index in range(1, 5)]
    if any(limit is None for limit in limits) or (limits[0] >= limits[1]).any():
        return None
    low, high, out_low, out_high = limits
    steps = node.get_attributes()["levels"] - 1
    scaled = ops.multiply(node.input_value(0), floats(steps / (high - low)))
    level = ops.clamp(ops.add(scaled, floats(-low * steps / (high - low))), 0, steps)
    rounded = ops.round(level, "half_to_even")
    return ops.add(ops.multiply(rounded, floats((out_high - out_low) / steps)), floats(out_low))


def _lift_scalars(node: Node) -> None:
    """A blob takes no scalar, so give it an axis before the arithmetic that needs it."""
    for target in node.inputs():
        value = target.get_source_output()
        if shape(node.output(0)) and not shape(value) and not is_constant(value):
            target.replace_source_output(reshaped(value, [1]))


def _reduce_to_scalar(node: Node) -> Value | None:
    if shape(node.output(0)) or not shape(node.input_value(0)):
        return None
    return reshaped(create(kind(node), node.input_values(), {"keep_dims": True}, opset=1), [])


def _selu(node: Node) -> Node | None:
    alpha = constant_input(node, 1)
    if alpha is None:
        return None
    return ops.multiply(ops.elu(node.input_value(0), alpha.item()), node.input_value(2))


def _absolute(node: Node) -> Node:
    data = node.input_value(0)
    return ops.maximum(data, ops.multiply(data, floats(-1)))


def _softsign(node: Node) -> Node:
    data = node.input_value(0)
    return ops.divide(data, ops.add(_absolute(node), floats(1)))


def _mergeable_producer(node: Node, op: str) -> Node | None:
    producer = node.input_value(0).get_node()
    alike = kind(producer) == op and wants_host(producer) == wants_host(node)
    return producer if alike and is_static(producer) else None


def _merge_reshapes(node: Node) -> Value | None:
    first = _mergeable_producer(node, "Reshape")
    return None if first is None else reshaped(first.input_value(0), shape(node.output(0)))


def _merge_transposes(node: Node) -> Node | Value | None:
    first = _mergeable_producer(node, "Transpose")
    if first is None or any(constant_input(each, 1) is None for each in (first, node)):
        return None
    order = constant_input(first, 1)[constant_input(node, 1)]
    if list(order) == sorted(order):
        return first.input_value(0)
    return ops.transpose(first.input_value(0), integers(order))


def _merge_clamps(node: Node) -> Node | None:
    """The hardware engine takes one activation, and a second would need a stage of its own."""
    first = _mergeable_producer(node, "Clamp") or _mergeable_producer(node, "Relu")
    if first is None:
        return None
    inner = first.get_attributes() or {"min": 0.0, "max": np.inf}
    outer = node.get_attributes()
    low, high = max(inner["min"], outer["min"]), min(inner["max"], outer["max"])
    return ops.clamp(first.input_value(0), low, high) if low < high else None


def _slice_before_transpose(node: Node) -> Node | None:
    """Brings the transposes on both sides of a slice together, where they cancel."""
    first = _mergeable_producer(node, "Transpose")
    if first is None or "Transpose" not in map(kind, consumers(node.output(0))):
        return None
    order, bounds = constant_input(first, 1), [constant_input(node, i) for i in (1, 2, 3)]
    plain = not any(map(any, node.get_attributes().values()))
    if order is None or not plain or any(b is None or len(b) != len(order) for b in bounds):
        return None
    sizes = shape(first.output(0))
    ranges = [range(n)[b:e:s] for n, b, e, s in zip(sizes, *bounds, strict=True)]
    if any(span.step < 0 for span in ranges):
        return None
    moved = sliced(first.input_value(0), [ranges[axis] for axis in np.argsort(order)])
    return ops.transpose(moved, integers(order))


_PADDINGS = dict.fromkeys(("Convolution", "GroupConvolution"), padding.into_convolution)
_PLAIN_FORMS: dict[str, Rule] = {
    **dict.fromkeys(ARITHMETIC, _lift_scalars),
    **dict.fromkeys(REDUCTIONS, _reduce_to_scalar),
    "Abs": _absolute,
    "Convolution": conv3d.as_2d,
    "FakeQuantize": _fake_quantize,
    "Gather": _gather,
    "Interpolate": _interpolate,
    "MVN": _normalised_by_variance,
    "NormalizeL2": _normalised_by_length,
    "Pad": padding.as_four_axes,
    "Power": _power,
    "Reshape": _reshape,
    "Selu": _selu,
    "Slice": _slice,
    "SoftSign": _softsign,
    "SquaredDifference": _squared_difference,
    "Squeeze": _reshape,
    "StridedSlice": _strided_slice,
    "Transpose": lambda node: None if shape(node.output(0)) else node.input_value(0),
    "Unsqueeze": _reshape,
}
_MERGES: dict[str, Rule] = {
    "Clamp": _merge_clamps,
    "Reshape": _merge_reshapes,
    "StridedSlice": _slice_before_transpose,
    "Transpose": _merge_transposes,
}
