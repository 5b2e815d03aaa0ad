"""Rewrites the layers that Intel's compiler takes without complaint, and then gets wrong.

The manual has a table of these faults. Every rewrite here is exact.
"""

import numpy as np

from tfzoo.graph.openvino import Node, constant_input, create, floats, kind, shape, variable_inputs
from tfzoo.lowering.myriad import pools, resize
from tfzoo.lowering.myriad.axis import spread_out
from tfzoo.lowering.myriad.extract import rounded
from tfzoo.lowering.myriad.simplify import for_device
from tfzoo.lowering.myriad.support import LONGEST_KERNEL, POOLS, TRANSPOSED
from tfzoo.lowering.openvino.layers import layer_pass
from tfzoo_runtime.ov import ops

_LEAST_MERGED_SLOPE = 2.0**-8
_LEAST_ADDEND = 1.01e-5
_FOLDED_INTO_WEIGHTS = {"Add", "Divide", "Multiply", "Subtract"}


def _decompose_prelu(node: Node) -> Node | None:
    """The compiler reads the first slopes only, one for each position on the axis that it calls
    the channels'. It merges a single slope into a convolution as the integer 1 / slope, which
    holds neither a negative slope nor a tiny one."""
    data, slopes = node.input_value(0), constant_input(node, 1)
    if slopes is None:
        return None
    dimensions = shape(data)
    per_channel = [1, *dimensions[1:2], *[1] * (len(dimensions) - 2)]
    if slopes.ndim == 1 and [slopes.size] == dimensions[1:2]:
        slopes = slopes.reshape(per_channel)  # OpenVINO's rule for a vector of that length
    aligned = [1] * (len(dimensions) - slopes.ndim) + list(slopes.shape)
    if slopes.size == 1:
        is_safe = slopes.item() == 0 or slopes.item() >= _LEAST_MERGED_SLOPE
    else:
        is_safe = len(dimensions) in (2, 4) and aligned == per_channel
    if is_safe:
        return None
    # No release of the compiler fuses this form back into a PReLU.
    negative = ops.minimum(data, floats(np.zeros([1] * len(dimensions))))
    return ops.add(ops.relu(data), ops.multiply(negative, floats(slopes.reshape(aligned))))


def keep_relu(node: Node) -> Node | None:
    """The compiler merges a ReLU into a transposed convolution, and forgets it if that layer then
    runs on the shaves (its passes `mergeHwStages` and `swDeconvAdaptation`)."""
    layer = weighted_layer_before(node)
    if kind(layer) not in TRANSPOSED or compiler_converts(layer):
        return None
    data = node.input_value(0)
    return ops.maximum(data, floats(np.zeros([1] * len(shape(data)))))


def weighted_layer_before(activation: Node) -> Node:
    """Returns the layer before it, past any bias or factor."""
    layer = activation.input_value(0).get_node()
    while kind(layer) in _FOLDED_INTO_WEIGHTS and len(variable_inputs(layer)) == 1:
        layer = variable_inputs(layer)[0].get_node()
    return layer


def compiler_converts(transposed: Node) -> bool:
    """Returns whether the compiler's pass `replaceDeconvByConv` brings it onto the engine."""
    attributes, kernel = transposed.get_attributes(), shape(transposed.input_value(1))[2:]
    return (
        kind(transposed) == "ConvolutionBackpropData"
        and len(kernel) == 2
        and attributes["pads_begin"] == attributes["pads_end"]
        and not any(attributes["output_padding"])
        and max(attributes["dilations"]) == 1
        and all(
            stride <= size <= LONGEST_KERNEL
            for stride, size in zip(attributes["strides"], kernel, strict=True)
        )
    )


def without_dilation(transposed: Node) -> Node | None:
    """The compiler ignores a transposed convolution's dilation, so the kernel gets its zeros."""
    data, _, *rest = transposed.input_values()
    attributes, kernel = transposed.get_attributes(), constant_input(transposed, 1)
    if len(rates := attributes["dilations"]) != 2 or max(rates) == 1:
        return None
    inputs = [data, floats(spread_out(kernel, rates)), *rest]
    return create(kind(transposed), inputs, attributes | {"dilations": [1, 1]}, opset=1)


def keep_tiny_addend(node: Node) -> Node | None:
    """The compiler drops the addition of a number below 1e-5. That is often the epsilon which
    keeps a norm of constant data from dividing by zero, so a clamp makes it anew on the device."""
    for index in (0, 1):
        addend, data = constant_input(node, index), node.input_value(1 - index)
        if addend is not None and addend.size == 1 and 0 < abs(addend.item()) < _LEAST_ADDEND:
            if shape(data) != shape(node.output(0)):
                return None
            tiny = float(rounded(addend).item())
            return ops.add(data, ops.clamp(data, *sorted((tiny, tiny * (1 + 2.0**-12)))))
    return None


PASSES = (
    layer_pass("myriad_planar_pools", for_device(dict.fromkeys(POOLS, pools.as_planar))),
    layer_pass(
        "myriad_average_pool",
        for_device({"AvgPool": pools.counting_padding}),
        "The device's average counts its padding, so the borders are scaled back up.",
    ),
    layer_pass(
        "myriad_prelu",
        for_device({"PRelu": _decompose_prelu}),
        "Decomposed, as the device's PReLU takes one slope for each channel of an image.",
    ),
    layer_pass(
        "myriad_resize",
        for_device({"Interpolate": resize.as_exact}),
        "Done by picking rows and columns, as the device would resize in another mode.",
    ),
    layer_pass("myriad_pool_padding", for_device(dict.fromkeys(POOLS, pools.keep_padding_apart))),
)
