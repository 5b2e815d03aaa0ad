"""Repairs that need shapes, made on what OpenVINO's frontend gives."""

from functools import partial

import numpy as np

from tfzoo.graph.openvino import (
    Node,
    Value,
    constant_input,
    create,
    floats,
    integers,
    is_constant,
    is_float,
    is_static,
    kind,
    rewrite,
    shape,
    walk,
)
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.openvino.layers import layer_pass
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.ov import ops

_WINDOWED = ("AvgPool", "Convolution", "GroupConvolution")
# The optimiser may move or remove these, which would bring a Pad and a window together.
_REMOVABLE = {
    *("Add", "Concat", "Convert", "Divide", "Multiply", "Reshape", "Slice", "Squeeze"),
    *("StridedSlice", "Subtract", "Transpose", "Unsqueeze"),
}


@Pass.define("openvino_same_padding", Phase.LOWERING, exact=True)
def keep_same_padding(draft: GraphDraft, report: Report) -> None:
    padded = rewrite(draft.model, dict.fromkeys(_WINDOWED, partial(_keep_same_padding, {})))
    report.fixed(padded, "SAME padding is protected from OpenVINO, which loses it behind a Pad.")


def _drop_axes_afterwards(node: Node) -> Value | None:
    """Splits a slice that drops axes into a slice and a step that drops them.

    The plugin prepares a slice of static shape only if its bounds are constants.
    """
    data, begin, end, *steps = node.input_values()
    masks = node.get_attributes()
    if is_constant(begin) or not is_static(node) or not any(masks["shrink_axis_mask"]):
        return None
    dropped = np.zeros(shape(begin), bool)
    dropped[np.flatnonzero(masks["shrink_axis_mask"])] = True
    dtype = begin.get_element_type().to_dtype()
    is_last = ops.logical_and(ops.constant(dropped), ops.equal(begin, ops.constant(dtype.type(-1))))
    # The plugin may select in float32, which would round int32's largest value past its range.
    end = ops.select(is_last, ops.constant(dtype.type(2**30)), end)
    masks["shrink_axis_mask"] = [0] * len(dropped)
    kept = create("StridedSlice", [data, begin, end, *steps], masks, opset=1)
    return ops.reshape(kept, integers(shape(node.output(0))), False).output(0)


@Pass.define("openvino_squeeze", Phase.LOWERING, exact=True)
def name_squeezed_axes(draft: GraphDraft, report: Report) -> None:
    """Tells each Squeeze which axes it drops.

    Each repair gives ranks to what follows, so there may be more to repair after it.
    """
    repaired: list[str] = []
    while any(map(_lacks_axes, walk(draft.model))):
        if not (names := rewrite(draft.model, {"Squeeze": _squeeze_known_ones})):
            break
        repaired += names
    detail = "Given its axes, which OpenVINO needs. An open dimension stays, also where it is 1."
    report.fixed(repaired, detail)


def _lacks_axes(node: Node) -> bool:
    if kind(node) != "Squeeze":
        return False
    axes = constant_input(node, 1)
    return node.get_input_size() == 1 or (axes is not None and not axes.size)


def _squeeze_known_ones(node: Node) -> Node | Value | None:
    dimensions = node.get_input_partial_shape(0)
    if not _lacks_axes(node) or dimensions.is_static or dimensions.rank.is_dynamic:
        return None
    axes = [axis for axis, each in enumerate(dimensions) if each.is_static and each == 1]
    return ops.squeeze(node.input_value(0), integers(axes)) if axes else node.input_value(0)


def _add_axes_afterwards(node: Node) -> Node | None:
    masks = node.get_attributes()
    if not any(masks["new_axis_mask"]) or not any(masks["shrink_axis_mask"]):
        return None
    count = node.get_input_shape(1)[0]
    masks = {name: [*bits, *[0] * count][:count] for name, bits in masks.items()}
    added = masks["new_axis_mask"]
    kept = [entry for entry in range(count) if not added[entry]]
    data, *bounds = node.input_values()
    bounds = [ops.gather(bound, integers(kept), integers(0)) for bound in bounds]
    fewer = {name: [bits[entry] for entry in kept] for name, bits in masks.items()}
    sliced = create("StridedSlice", [data, *bounds], fewer, opset=1)
    # After an ellipsis, only the position from the end is known.
    shown = [entry for entry in range(count) if not masks["shrink_axis_mask"][entry]]
    axes = [
        axis - len(shown) * any(masks["ellipsis_mask"][:entry])
        for axis, entry in enumerate(shown)
        if added[entry]
    ]
    return ops.unsqueeze(sliced, integers(axes))


def pads_before(node: Node, known: dict[Node, list[Node]] | None = None) -> list[Node]:
    """`known` keeps each node's answer, as many layers may follow one chain of residual sums."""
    known, chain = {} if known is None else known, []
    node = node.input_value(0).get_node()
    while node not in known and (kind(node) in _REMOVABLE or kind(node) == "Pad"):
        chain.append(node)
        node = node.input_value(0).get_node()
    pads = known.get(node, [])
    for each in reversed(chain):
        pads = known[each] = [each, *pads] if kind(each) == "Pad" else pads
    return pads


def _keep_same_padding(searched: dict[Node, list[Node]], node: Node) -> Node | None:
    attributes = node.get_attributes()
    if attributes["auto_pad"] != "same_upper" or not (pads := pads_before(node, searched)):
        return None
    strides = np.array(attributes["strides"])
    lengths = list(node.get_input_partial_shape(0))[2:]
    pairs = zip(lengths, strides, strict=True)
    if kind(node) == "AvgPool" or any(each.is_dynamic and step > 1 for each, step in pairs):
        for pad in pads:
            prevent_fusion(pad)
        return node
    kernel = [each.get_length() for each in node.get_input_partial_shape(1)][-len(strides) :]
    known = np.array([each.get_length() if each.is_static else 1 for each in lengths])
    reach = (np.array(kernel) - 1) * attributes["dilations"]
    total = np.maximum(reach - (known - 1) % strides, 0)
    attributes["auto_pad"] = "explicit"
    attributes["pads_begin"] = (total // 2).tolist()
    attributes["pads_end"] = (total - total // 2).tolist()
    return create(kind(node), node.input_values(), attributes, opset=1)


def prevent_fusion(pad: Node) -> None:
    """Keeps OpenVINO from fusing a Pad into the window that reads it.

    Only zeros are fused into a window's padding, and a tiny number is as good as zero.
    """
    fill = constant_input(pad, 3)
    if fill is not None and not fill.any() and is_float(pad.output(0)):
        pad.input(3).replace_source_output(floats(1e-25).output(0))


def _align_factor(node: Node) -> None:
    """Gives a vector of factors the rank of the tensor that it scales.

    A vector of factors may become a PRelu's slopes, which OpenVINO then takes along axis 1.
    """
    rank = node.get_output_partial_shape(0).rank
    for index in (0, 1):
        factor = constant_input(node, index)
        if factor is None or factor.ndim != 1 or factor.size == 1 or rank.is_dynamic:
            continue
        aligned = ops.constant(factor.reshape([1] * (rank.get_length() - 1) + [-1]))
        node.input(index).replace_source_output(aligned.output(0))


def _stay_behind_pool(node: Node) -> Node | None:
    """Puts a layer that changes nothing between a maximum pool and this activation.

    The CPU plugin moves an activation ahead of the pool, even one that reorders its inputs.
    """
    pooled = node.input_value(0)
    slopes = constant_input(node, 1) if kind(node) == "PRelu" else None
    if kind(pooled.get_node()) != "MaxPool" or (slopes is not None and slopes.min() >= 0):
        return None
    node.input(0).replace_source_output(ops.maximum(pooled, pooled).output(0))
    return node


stay_behind_pools = layer_pass(
    "openvino_pool_order",
    dict.fromkeys(("Abs", "Gelu", "HSwish", "Mish", "PRelu", "Swish"), _stay_behind_pool),
    "Kept behind the pool, ahead of which the CPU plugin would move it.",
)
add_axes_afterwards = layer_pass(
    "openvino_strided_slice",
    {"StridedSlice": _add_axes_afterwards},
    "New axes are added after the slice, or OpenVINO slices the wrong ones.",
)
align_factors = layer_pass("openvino_factors", {"Multiply": _align_factor})
drop_axes_afterwards = layer_pass(
    "openvino_computed_index",
    {"StridedSlice": _drop_axes_afterwards},
    "Sliced and then reshaped, or the CPU plugin cannot take an index known at run time.",
)
