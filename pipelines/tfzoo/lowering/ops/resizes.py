"""The resizes that converters lack, or compute otherwise than TensorFlow. Each axis goes alone."""

from collections.abc import Callable
from functools import partial
from operator import truediv

import numpy as np

from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.ops.integers import exact_ratio
from tfzoo.lowering.rules import rule

_TABLE_STEPS = 1024  # TensorFlow looks the cubic's weights up in a table of this many steps
_SPATIAL_SLICES = ([[1], [3], [1]], [[1], [-1], [1]])
_nearest_rule = partial(
    rule,
    "ResizeNearestNeighbor",
    fix="nearest_as_gathers",
    detail="Picks the pixels as TensorFlow does, also where two are equally near.",
)

_Division = Callable[[Term, Term], Term]


def _step(node: Node, old: Term, new: Term, divide: _Division = truediv) -> Term:
    """Returns the distance, in old pixels, between two new ones."""
    old, new = old.cast(np.float32), new.cast(np.float32)
    if not node.attr("align_corners"):
        return divide(old, new)
    corner = new.flag("Greater", 1)
    return divide(old - corner, new - corner)


def _nearest_pixels(node: Node, step: Term, old: Term, new: Term) -> Term:
    """Returns the old pixel of each new one, with each of TensorFlow's roundings."""
    numbers = new.arange().cast(np.float32)
    places = (numbers + 0.5 if node.attr("half_pixel_centers") else numbers) * step
    pixels = places.op("Floor")
    if node.attr("align_corners"):
        pixels += (places - pixels).flag("GreaterEqual", 0.5)
    return pixels.cast(np.int32).pair("Minimum", old - 1)


def _is_free_of_ties(node: Node, old: int, new: int) -> bool:
    """Returns whether every way to compute the places picks the same pixels."""
    corner = bool(node.attr("align_corners")) and new > 1
    if old <= 0 or new <= 0:
        return False
    if new % old == 0 and not corner:
        return _repeats_exactly(new // old)
    numbers = np.arange(new) + 0.5 * bool(node.attr("half_pixel_centers"))
    places = numbers * (old - corner) / (new - corner) + 0.5 * corner
    return bool((np.abs(places - places.round())[places > 0] > 1e-6 * old).all())


def _repeats_exactly(factor: int) -> bool:
    """In float32, some factors times their reciprocal fall short of 1."""
    return factor > 0 and float(np.float32(1) / np.float32(factor)) * factor >= 1


def _is_whole_multiple(images: Term, size: Term) -> bool:
    """Returns whether the size is `tf.shape(images)[1:3]` times integers that repeat exactly."""
    product = skip(size.tensor)
    if product.op != "Mul" or (factors := evaluate(product.inputs[1])) is None:
        return False
    sizes = skip(product.inputs[0])
    if sizes.op != "StridedSlice" or sizes.inputs[0].op != "Shape":
        return False
    shape, *bounds = sizes.inputs
    is_own = skip(shape.inputs[0]) == skip(images.tensor)
    is_spatial = any(all(map(equals, bounds, each)) for each in _SPATIAL_SLICES)
    return is_own and is_spatial and all(map(_repeats_exactly, factors.ravel().tolist()))


def _nearest_by_gathers(
    node: Node, images: Term, size: Term, divide: _Division = truediv
) -> list[Term]:
    known, measured = images.static_shape or [-1] * 4, images.shape
    for axis in (2, 1):
        new = size[axis - 1]
        if known[axis] > 0 and new.value is not None:
            old = measured.constant(known[axis])
            pixels = old.constant(_nearest_pixels(node, _step(node, old, new), old, new).value)
        else:
            old = measured[axis]
            pixels = _nearest_pixels(node, _step(node, old, new, divide), old, new)
        images = images.take(pixels, axis)
    return [images]


def _nearest_at_ties(divide: _Division, node: Node, images: Term, size: Term) -> list[Term] | None:
    """Each runtime rounds the places in its own way, which decides between two pixels at a tie."""
    if not node.attr("align_corners") and _is_whole_multiple(images, size):
        return None
    if (new := size.value) is not None:
        old = (images.static_shape or [-1] * 4)[1:3]
        if all(_is_free_of_ties(node, *pair) for pair in zip(old, new.tolist(), strict=True)):
            return None
    return _nearest_by_gathers(node, images, size, divide)


@_nearest_rule(on=("onnx",))
def _nearest_for_onnx(node: Node, images: Term, size: Term) -> list[Term] | None:
    return _nearest_at_ties(truediv, node, images, size)


@_nearest_rule(on=("openvino",))
def _nearest_for_openvino(node: Node, images: Term, size: Term) -> list[Term] | None:
    return _nearest_at_ties(exact_ratio, node, images, size)


@rule("ResizeNearestNeighbor", on=("tflite",))
def _nearest_of_integers(node: Node, images: Term, size: Term) -> list[Term] | None:
    return _nearest_by_gathers(node, images, size) if images.dtype.kind in "iu" else None


@rule("ResizeBilinear", on=("onnx", "tflite"))
def _bilinear_of_integers(node: Node, images: Term, size: Term) -> list[Term] | None:
    """TensorFlow gives float32 for any images, where the converters keep their dtype."""
    if images.dtype.kind not in "iu":
        return None
    return [images.cast(np.float32).op(node.op, size, **{**node.attrs, "T": np.float32})]


def _cubic_weights(share: Term, sharpness: float) -> list[Term]:
    """Returns the weights of four pixels, for a point that far from the second to the third."""

    def near(x: Term) -> Term:
        return (x * (sharpness + 2) - (sharpness + 3)) * x * x + 1

    def far(x: Term) -> Term:
        return (((x - 5) * x + 8) * x - 4) * sharpness

    return [far(share + 1), near(share), near(1 - share), far(2 - share)]


def _cubic_along(node: Node, images: Term, axis: int, new: Term) -> Term:
    old, centred = images.shape[axis], node.attr("half_pixel_centers")
    step, numbers = _step(node, old, new), new.arange().cast(np.float32)
    points = (numbers + 0.5) * step - 0.5 if centred else numbers * step
    before = points.op("Floor")
    share = ((points - before) * _TABLE_STEPS).op("Round") / _TABLE_STEPS
    weights = _cubic_weights(share, -0.5 if centred else -0.75)
    wanted = [before.cast(np.int32) + offset for offset in range(-1, 3)]
    pixels = [each.clip(0, old - 1) for each in wanted]
    if centred:  # this form leaves out the pixels beyond the edge
        inside = (a.flag("Equal", b, np.float32) for a, b in zip(pixels, wanted, strict=True))
        weights = [weight * flag for weight, flag in zip(weights, inside, strict=True)]
        total = sum(weights[1:], weights[0])
        weights = [weight / total for weight in weights]
    along_axis = [-1 if each == axis else 1 for each in range(4)]
    first, *rest = (
        images.take(pixel, axis) * weight.reshape(*along_axis)
        for pixel, weight in zip(pixels, weights, strict=True)
    )
    return sum(rest, first)


@rule("ResizeBicubic")
def _bicubic(node: Node, images: Term, size: Term) -> list[Term]:
    rows = _cubic_along(node, images.cast(np.float32), 1, size[0])
    return [_cubic_along(node, rows, 2, size[1])]


def _mixed(images: Term, row_weights: Term, column_weights: Term) -> list[Term]:
    """Resizes by a matrix of weights for each axis, of the shape [old, new]."""

    def along_last_axis(x: Term, weights: Term) -> Term:
        *others, old = x.sizes(4)
        return (x.reshape(-1, old) @ weights).reshape(*others, weights.shape[1])

    columns = along_last_axis(images.cast(np.float32).transpose(0, 3, 1, 2), column_weights)
    return [along_last_axis(columns.transpose(0, 1, 3, 2), row_weights).transpose(0, 3, 2, 1)]


def _area_weights(node: Node, old: Term, new: Term) -> Term:
    step, numbers = _step(node, old, new), new.arange().cast(np.float32)
    start, end = numbers * step, (numbers + 1) * step
    pixel = old.arange().expand(1)
    left = pixel.cast(np.float32)
    right = left + 1 + pixel.flag("Equal", old - 1, np.float32) * step  # the last one repeats
    overlap = end.pair("Minimum", right) - start.pair("Maximum", left)
    return overlap.op("Relu") / step


@rule("ResizeArea")
def _area(node: Node, images: Term, size: Term) -> list[Term]:
    return _mixed(images, *(_area_weights(node, images.shape[1 + n], size[n]) for n in (0, 1)))


def _lanczos(radius: int, distance: Term) -> Term:
    angle = distance.pair("Maximum", 1e-4) * np.pi
    waves = angle.op("Sin") * (angle / radius).op("Sin") * radius / (angle * angle)
    return waves * distance.flag("Less", radius)


def _spline(b: float, c: float, distance: Term) -> Term:
    """Returns the cubic of Mitchell and Netravali with these two parameters."""
    x = distance.pair("Minimum", 2)
    near = (x * (2 - 1.5 * b - c) + (2 * b + c - 3)) * x * x + (1 - b / 3)
    far = (2 - x) * (2 - x) * (x * (-b / 6 - c) + (b / 3 + c))
    return x.pair("Less", 1).choose(near, far)


# Each gives the weight of a pixel from its distance.
_FILTERS: dict[str, Callable[[Term], Term]] = {
    **{f"lanczos{radius}": partial(_lanczos, radius) for radius in (1, 3, 5)},
    "keyscubic": partial(_spline, 0, 0.5),
    "mitchellcubic": partial(_spline, 1 / 3, 1 / 3),
    "triangle": lambda distance: (1 - distance).op("Relu"),
    "gaussian": lambda distance: (distance * distance * -2).op("Exp") * distance.flag("Less", 1.5),
    "box": lambda distance: ((0.5 - distance).op("Sign") + 1) * 0.5,
}


def _filter_weights(node: Node, old: Term, new: Term, scale: Term, shift: Term) -> Term:
    step = scale.constant(1) / scale
    points = (new.arange().cast(np.float32) + 0.5) * step - step * shift
    distance = (old.arange().cast(np.float32).expand(1) + 0.5 - points).op("Abs")
    if node.attr("antialias", True):
        distance *= step.constant(1) / step.pair("Maximum", 1)
    weights = _FILTERS[node.attr("kernel_type", "lanczos3")](distance)
    total = weights.op("Sum", 0)
    inside = points.flag("Equal", points.clip(0, old.cast(np.float32)))
    return weights * (inside / (total + total.flag("Equal", 0)))


@rule("ScaleAndTranslate")
def _filtered(node: Node, images: Term, size: Term, scale: Term, shift: Term) -> list[Term]:
    """This is `tf.image.resize` with `antialias`, or with one of its rarer methods."""
    axes = ((images.shape[1 + n], size[n], scale[n], shift[n]) for n in (0, 1))
    return _mixed(images, *(_filter_weights(node, *each) for each in axes))
