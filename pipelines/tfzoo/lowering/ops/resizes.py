"""The resizes that converters lack, or compute otherwise than TensorFlow. Each axis goes alone."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_TABLE_STEPS = 1024  # TensorFlow looks the cubic's weights up in a table of this many steps


def _step(node: Node, old: Term, new: Term) -> Term:
    """Returns the distance, in old pixels, between two new ones."""
    old, new = old.cast(np.float32), new.cast(np.float32)
    if not node.attr("align_corners"):
        return old / new
    corner = new.flag("Greater", 1)
    return (old - corner) / (new - corner)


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


def _area_along_last_axis(node: Node, images: Term, new: Term) -> Term:
    *others, old = images.sizes(4)
    step, numbers = _step(node, old, new), new.arange().cast(np.float32)
    start, end = numbers * step, (numbers + 1) * step
    pixel = old.arange().expand(1)
    left = pixel.cast(np.float32)
    right = left + 1 + pixel.flag("Equal", old - 1, np.float32) * step  # the last one repeats
    overlap = end.pair("Minimum", right) - start.pair("Maximum", left)
    return (images.reshape(-1, old) @ (overlap.op("Relu") / step)).reshape(*others, new)


@rule("ResizeArea")
def _area(node: Node, images: Term, size: Term) -> list[Term]:
    columns = _area_along_last_axis(node, images.cast(np.float32).transpose(0, 3, 1, 2), size[1])
    rows = _area_along_last_axis(node, columns.transpose(0, 1, 3, 2), size[0])
    return [rows.transpose(0, 3, 2, 1)]
