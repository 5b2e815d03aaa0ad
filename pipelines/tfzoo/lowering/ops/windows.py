"""Convolutions and pools with the paddings or windows that a converter lacks or gets wrong."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.graph.uses import follows_values
from tfzoo.lowering.rules import rule

_padding_rule = partial(
    rule, fix="explicit_padding", detail="Padded ahead, as the runtime gets this padding wrong."
)
_LOWEST = float(np.finfo(np.float32).min)
_SAFE_AVERAGE = 3  # XNNPACK averages a window of this length rightly over any input

Margins = Sequence[tuple[int | Term, int | Term]]


def _is_same(node: Node) -> bool:
    return node.attr("padding") == "SAME" and node.attr("data_format", "NHWC").endswith("C")


def _lengths(x: Term) -> list[int]:
    """Returns the sizes of the axes between the batch and the channels."""
    return (x.static_shape or [-1] * 4)[1:-1]


def _same_margins(x: Term, reaches: Sequence[int], strides: Sequence[int]) -> Margins:
    totals = [
        (reach - 1 - (x.shape[axis] - 1).pair("FloorMod", stride)).pair("Maximum", 0)
        for axis, (reach, stride) in enumerate(zip(reaches, strides, strict=True), 1)
    ]
    return [(total // 2, total - total // 2) for total in totals]


def _padded(x: Term, margins: Margins, fill: float = 0) -> Term:
    """Computed margins would hide the number of channels from the converter, so it is restated."""
    padded = x.padded((0, 0), *margins, (0, 0), fill=fill)
    channels = (x.static_shape or [-1])[-1]
    return padded if channels < 0 else padded.reshape(*padded.sizes(len(margins) + 1), channels)


def _valid(node: Node, x: Term, *operands: Term) -> Term:
    attrs = {name: value for name, value in node.attrs.items() if name[0] != "_"}
    attrs.pop("explicit_paddings", None)
    return x.op(node.op, *operands, **{**attrs, "padding": "VALID"})


@_padding_rule("Conv2D", "Conv3D", "DepthwiseConv2dNative", on=("onnx",))
def _convolution_of_open_size(node: Node, x: Term, kernel: Term) -> list[Term] | None:
    """ONNX Runtime's own SAME takes no dilation, and shifts a window far below its stride."""
    strides = np.array(node.attr("strides")[1:-1])
    rates = np.array(node.attr("dilations", [1] * (len(strides) + 2))[1:-1])
    if not _is_same(node) or (rates.max() == 1 and strides.max() < 3) or -1 not in _lengths(x):
        return None
    window = np.array((kernel.static_shape or [-1])[: len(strides)])
    reaches = (window - 1) * rates + 1
    if -1 in window or (rates.max() == 1 and (strides - reaches).max() < 2):
        return None
    return [_valid(node, _padded(x, _same_margins(x, reaches.tolist(), strides.tolist())), kernel)]


@_padding_rule("Conv3D", on=("openvino",))
def _strided_volume(node: Node, x: Term, kernel: Term) -> list[Term] | None:
    """The CPU plugin may read beyond an input that is narrower than the stride."""
    strides = node.attr("strides")[1:-1]
    if not _is_same(node) or strides[-1] == 1:
        return None
    width, window = _lengths(x)[-1], (kernel.static_shape or [-1])[:3]
    if -1 in window or width > min(strides[-1], window[-1]):
        return None
    result = _valid(node, _padded(x, _same_margins(x, window, strides)), kernel)
    if width != -1:  # a fixed padding is fused again, but with one window the stride is free
        result.tensor.node.set(strides=[1, *strides[:-1], 1, 1])
    return [result]


@rule("Conv2DBackpropInput", on=("openvino",))
def _pointwise_transposed(node: Node, shape: Term, kernel: Term, x: Term) -> list[Term] | None:
    """At an open size, the CPU plugin may never return from this plain mixing of channels."""
    weights = kernel.value if max(node.attr("strides")) == 1 else None
    if weights is None or weights.shape[:2] != (1, 1) or node.attr("padding") == "EXPLICIT":
        return None
    return [x.op("Conv2D", x.constant(weights.swapaxes(2, 3)), **node.attrs)]


@_padding_rule("Conv2DBackpropInput", on=("onnx",))
def _transposed_with_gaps(node: Node, shape: Term, kernel: Term, x: Term) -> list[Term] | None:
    """Pads the rows that no window reaches afterwards, as tf2onnx would crop by less than none."""
    strides, filters = node.attr("strides")[1:3], kernel.static_shape or [-1]
    is_plain = node.attr("padding") != "EXPLICIT" and node.attr("data_format", "NHWC") == "NHWC"
    if not is_plain or max(strides) == 1 or -1 in filters:
        return None
    if _is_same(node) and np.greater_equal(filters[:2], strides).all():
        return None
    given, wanted = _lengths(x), _lengths(Term(x.builder, node.out()))
    reached = [
        (n - 1) * step + size for n, step, size in zip(given, strides, filters, strict=False)
    ]
    if -1 not in given and reached == wanted:
        return None
    return [_covered_and_cut(node, shape, kernel, x, filters)]


@_padding_rule("Conv2DBackpropInput", "Conv3DBackpropInputV2", on=("openvino",))
def _transposed_to_fed_size(node: Node, shape: Term, kernel: Term, x: Term) -> list[Term] | None:
    """The CPU plugin takes no size that the inputs' values decide."""
    is_plain = node.attr("padding") != "EXPLICIT" and node.attr("data_format", "C").endswith("C")
    if not (follows_values(shape.tensor) and is_plain) or max(node.attr("dilations", [1])) > 1:
        return None
    filters = kernel.static_shape or [-1]
    return None if -1 in filters else [_covered_and_cut(node, shape, kernel, x, filters)]


def _covered_and_cut(node: Node, shape: Term, kernel: Term, x: Term, filters: list[int]) -> Term:
    """Computes all that a transposed convolution's windows reach, and pads or cuts it to size."""
    *window, channels, _ = filters
    given: Sequence[int | Term] = _lengths(x)
    if -1 in given:
        given = x.sizes(len(filters))[1:-1]
    steps = zip(given, node.attr("strides")[1:-1], window, strict=True)
    lengths = [(n - 1) * stride + size for n, stride, size in steps]
    covered = _valid(node, x.vector(x.shape[0], *lengths, channels), kernel, x)
    wanted = [shape.cast(np.int32)[1 + axis] for axis in range(len(window))]
    excess = [length - size for length, size in zip(lengths, wanted, strict=True)]
    padded = covered.padded((0, 0), *((0, (-n).pair("Maximum", 0)) for n in excess), (0, 0))
    starts = [n.pair("Maximum", 0) // 2 for n in excess]
    return padded.window([0, *starts, 0], [-1, *wanted, channels])


def _pool_of_padded(node: Node, x: Term) -> list[Term]:
    window, strides = node.attr("ksize")[1:-1], node.attr("strides")[1:-1]
    if max(window) == 1:
        return [_valid(node, x)]
    margins = _same_margins(x, window, strides)
    if node.op.startswith("Max"):
        return [_valid(node, _padded(x, margins, _LOWEST))]
    rank = len(window) + 2
    ones = x.window([0] * rank, [-1] * (rank - 1) + [1]).op("ZerosLike") + 1
    padded = _padded(x, margins)
    return [
        _valid(node, padded)
        / _valid(node, _padded(ones, margins).reshape(*padded.sizes(rank - 1), 1))
    ]


@_padding_rule("MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D", on=("onnx",))
def _pool_with_gaps(node: Node, x: Term) -> list[Term] | None:
    """At an open size, ONNX Runtime's padding turns negative for a window below its stride."""
    has_gaps = np.less(node.attr("ksize"), node.attr("strides")).any()
    return _pool_of_padded(node, x) if _is_same(node) and has_gaps and -1 in _lengths(x) else None


@_padding_rule("AvgPool", on=("tflite",))
def _wide_average(node: Node, x: Term) -> list[Term] | None:
    """XNNPACK misplaces a strided window that is longer than its input."""
    window = node.attr("ksize")[1:-1]
    if not _is_same(node) or max(window) <= _SAFE_AVERAGE or max(node.attr("strides")) == 1:
        return None
    return _pool_of_padded(node, x) if np.less(_lengths(x), window).any() else None


@rule("MaxPool", on=("tflite",))
def _pool_with_margins(node: Node, x: Term) -> list[Term] | None:
    if node.attr("padding") != "EXPLICIT":
        return None
    margins = np.reshape(node.attr("explicit_paddings"), (-1, 2))[1:-1].tolist()
    return [_valid(node, _padded(x, margins, _LOWEST))]


@rule("MaxPool")
def _pool_of_channels(node: Node, x: Term) -> list[Term] | None:
    """The converters drop the channels' window. TensorFlow allows it only as a maxout."""
    if (group := node.attr("ksize")[-1]) == 1 or node.attr("data_format", "NHWC") != "NHWC":
        return None
    *others, channels = x.sizes(4)
    return [x.reshape(*others, channels // group, group).op("Max", 4)]


@rule("MaxPoolV2")
def _pool_of_fixed_window(node: Node, x: Term, window: Term, strides: Term) -> list[Term] | None:
    if window.value is None or strides.value is None:
        return None
    return [
        x.op("MaxPool", ksize=window.value.tolist(), strides=strides.value.tolist(), **node.attrs)
    ]


@rule("MaxPool3D", "AvgPool3D", on=("tflite",))
def _pool_by_planes(node: Node, x: Term) -> list[Term] | None:
    """Pools each plane, and then across the planes."""
    if node.attr("data_format", "NDHWC") != "NDHWC":
        return None
    window, strides = node.attr("ksize"), node.attr("strides")
    pool = partial(Term.op, op=node.op.removesuffix("3D"), padding=node.attr("padding"))
    batch, depth, height, width, channels = x.sizes(5)
    planes = x.reshape(batch * depth, height, width, channels)
    planes = pool(planes, ksize=[1, *window[2:]], strides=[1, *strides[2:]])
    _, height, width, _ = planes.sizes(4)
    stacks = planes.reshape(batch, depth, height * width, channels)
    stacks = pool(stacks, ksize=[1, window[1], 1, 1], strides=[1, strides[1], 1, 1])
    return [stacks.reshape(batch, stacks.shape[1], height, width, channels)]


def _between(x: Term, begin: Sequence[int], end: Sequence[int], strides: Sequence[int]) -> Term:
    """Returns a slice whose ends count back from the end of their axes."""
    to_end = sum(1 << axis for axis, stop in enumerate(end) if not stop)
    return x.op("StridedSlice", begin, end, strides, end_mask=to_end)


def _shifted_copies(node: Node, x: Term, window: Sequence[int], fill: float) -> list[Term]:
    """Returns, for each place in the window, the values that lie there."""
    strides, rates = node.attr("strides"), node.attr("rates", [1] * 4)[1:-1]
    reaches = [(size - 1) * rate + 1 for size, rate in zip(window, rates, strict=True)]
    if node.attr("padding") == "SAME":
        x = _padded(x, _same_margins(x, reaches, strides[1:-1]), fill)
    starts = (np.multiply(place, rates) for place in product(*map(range, window)))
    return [_between(x, [0, *n, 0], [0, *(n + 1 - reaches), 0], strides) for n in starts]


@rule("MaxPool")
def _pool_of_integers(node: Node, x: Term) -> list[Term] | None:
    """TFLite lacks it. The others pool in float32, which rounds integers past 2^24."""
    is_plain = node.attr("data_format", "NHWC") == "NHWC" and node.attr("padding") != "EXPLICIT"
    if x.dtype not in (np.int32, np.int64) or not is_plain:
        return None
    copies = _shifted_copies(node, x, node.attr("ksize")[1:-1], np.iinfo(x.dtype).min)
    return [reduce(lambda a, b: a.pair("Less", b).choose(b, a), copies)]


@rule("ExtractImagePatches", on=("onnx", "tflite"))
def _patches(node: Node, x: Term) -> list[Term] | None:
    window = node.attr("ksizes")[1:-1]
    if window == node.attr("strides")[1:-1] == window[::-1] and node.attr("rates") == [1] * 4:
        if node.attr("padding") == "SAME":
            x = _padded(x, _same_margins(x, window, window))
        whole = (x.shape[axis] // window[0] * window[0] for axis in (1, 2))
        x = x.window([0] * 4, [-1, *whole, -1])
        return [x.op("SpaceToDepth", block_size=window[0]) if window[0] > 1 else x]
    first, *rest = _shifted_copies(node, x, window, 0)
    return [first.joined(*rest, axis=3) if rest else first]


@rule("MaxPoolWithArgmax", on=("tflite",))
def _pool_with_places(node: Node, x: Term) -> list[Term]:
    batch, height, width, channels = x.sizes(4)
    images = batch if node.attr("include_batch_in_index", False) else batch.constant(1)
    places = (images * height * width * channels).arange().reshape(images, height, width, channels)
    window = node.attr("ksize")[1:-1]
    values, numbers = (
        _shifted_copies(node, x, window, _LOWEST),
        _shifted_copies(node, places, window, 0),
    )
    best, place = values[0], numbers[0] + values[0].op("ZerosLike").cast(np.int32)
    for value, number in zip(values[1:], numbers[1:], strict=True):
        place, best = value.pair("Greater", best).choose(number, place), best.pair("Maximum", value)
    return [best, place.cast(node.out(1).dtype.numpy)]


@rule("MaxPoolWithArgmax", on=("openvino",))
def _overlapping_pool_with_places(node: Node, x: Term) -> Sequence[Term] | None:
    """The frontend takes the window's size for the stride."""
    return None if node.attr("ksize") == node.attr("strides") else _pool_with_places(node, x)


@rule("Dilation2D")
def _morphological_dilation(node: Node, x: Term, kernel: Term) -> list[Term] | None:
    if (weights := kernel.value) is None:
        return None
    copies = _shifted_copies(node, x, weights.shape[:2], _LOWEST)
    raised = (a + b for a, b in zip(copies, weights.reshape(len(copies), -1), strict=True))
    return [reduce(lambda a, b: a.pair("Maximum", b), raised)]


@rule("LRN", on=("openvino",), fix="openvino_lrn", detail="Decomposed, or OpenVINO gets it wrong.")
def _local_response(node: Node, x: Term) -> list[Term]:
    """The frontend rounds an odd radius down, and the CPU plugin's op has faults of its own."""
    radius = node.attr("depth_radius", 5)
    x = x.transpose(0, 3, 1, 2)  # as the layers beside it have it
    squares = (x * x).padded((0, 0), (radius, radius), (0, 0), (0, 0))
    first, *rest = (
        _between(squares, [0, n], [0, n - 2 * radius], [1, 1]) for n in range(2 * radius + 1)
    )
    base = sum(rest, first) * node.attr("alpha", 1.0) + node.attr("bias", 1.0)
    return [(x * base.pair("Pow", -node.attr("beta", 0.5))).transpose(0, 2, 3, 1)]
