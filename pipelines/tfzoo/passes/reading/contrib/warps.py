"""The ops that read an image at computed places. Outside the image they read zeros."""

from typing import NamedTuple

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Rule, Term


class _Tap(NamedTuple):
    """For each point, a pixel's position along one axis, and its weight."""

    pixel: Term
    weight: Term


def _taps(points: Term, size: Term, nearest: bool) -> list[_Tap]:
    end = size.cast(points.dtype)
    points = points.clip(-1, end)  # further out, an integer might not hold them
    if nearest:  # halves round away from zero
        places = [(points.op("Sign") * (points.op("Abs") + 0.5).op("Floor"), points.constant(1))]
    else:
        before = points.op("Floor")
        places = [(before, before + 1 - points), (before + 1, points - before)]
    held = [place.clip(0, end - 1) for place, _ in places]
    return [
        _Tap(pixel.cast(np.int32), pixel.flag("Equal", place) * weight)
        for pixel, (place, weight) in zip(held, places, strict=True)
    ]


def _sample(images: Term, x: Term, y: Term, nearest: bool = False) -> Term:
    """Returns [batch, points, channels], for coordinates of the shape [batch or 1, points]."""
    batch, height, width, channels = images.sizes(4)
    pixels = images.cast(x.dtype).reshape(-1, channels)
    first_row = (batch.arange() * height).expand(1)
    columns = _taps(x, width, nearest)
    first, *rest = (
        pixels.take((first_row + row.pixel) * width + column.pixel)
        * (row.weight * column.weight).expand(2)
        for row in _taps(y, height, nearest)
        for column in columns
    )
    return sum(rest, first).cast(images.dtype)


def _resampler(node: Node, images: Term, points: Term) -> list[Term]:
    batch = images.shape[0]
    x, y = (each.reshape(batch, -1) for each in points.reshape(-1, 2).split(2, axis=1))
    leading = points.shape.op("StridedSlice", [0], [-1], [1], Index=np.int32)
    shape = leading.joined(images.shape.window([3], [1]))
    return [_sample(images, x, y).op("Reshape", shape)]


def _brought_inside(fill_mode: str, points: Term, size: Term) -> Term:
    """Moves the points outside the image to those that the mode reads for them."""
    if fill_mode == "CONSTANT":
        return points
    length = size.cast(np.float32)
    if fill_mode == "REFLECT":
        points -= (points / (length * 2)).op("Floor") * (length * 2)
        points += points.flag("GreaterEqual", length) * (length * 2 - 1 - points * 2)
    elif fill_mode == "WRAP":  # TensorFlow counts the laps by one pixel less than it moves
        laps = (points.op("Abs") / (length - 1).pair("Maximum", 1)).op("Floor")
        back = points.flag("Greater", length - 1) * laps - points.flag("Less", 0) * (laps + 1)
        points -= back * length
    return points.clip(0, length - 1)


def _projective_transform(
    node: Node, images: Term, transforms: Term, size: Term, fill: Term | None = None
) -> list[Term]:
    height, width = size[0], size[1]
    numbers = (height * width).arange().expand(0)
    row = numbers // width
    y, x = row.cast(np.float32), (numbers - row * width).cast(np.float32)
    a0, a1, a2, b0, b1, b2, c0, c1 = transforms.split(8, axis=1)
    depth = c0 * x + c1 * y + 1
    at_infinity = depth.flag("Equal", 0)
    depth += at_infinity
    batch, rows, columns, channels = images.sizes(4)
    mode = node.attr("fill_mode", "CONSTANT")
    source_x = _brought_inside(mode, (a0 * x + a1 * y + a2) / depth, columns)
    source_x = source_x * (1 - at_infinity) - at_infinity
    source_y = _brought_inside(mode, (b0 * x + b1 * y + b2) / depth, rows)
    is_nearest = node.attr("interpolation") == "NEAREST"
    if fill is None or fill.value == 0:
        sampled = _sample(images, source_x, source_y, is_nearest)
    else:
        above_fill = _sample(images.cast(np.float32) - fill, source_x, source_y, is_nearest)
        sampled = (above_fill + fill).cast(images.dtype)
    return [sampled.reshape(batch, height, width, channels)]


WARPS: dict[str, Rule] = {
    "Resampler": _resampler,
    "Addons>Resampler": _resampler,
    "ImageProjectiveTransformV2": _projective_transform,
    "ImageProjectiveTransformV3": _projective_transform,
}
