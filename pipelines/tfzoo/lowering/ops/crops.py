"""CropAndResize as gathers. TFLite lacks the op, and tf2onnx makes a loop of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.graph.uses import follows_values
from tfzoo.lowering.rules import rule

_DETAIL = "Each pixel is gathered from its four neighbours."


class _Taps(NamedTuple):
    """For each box and each step along one axis, a pixel that is read and its weight."""

    pixels: Term
    weights: Term


@rule("CropAndResize", on=("onnx", "tflite"), fix="crops_as_gathers", detail=_DETAIL)
def _gather_crops(
    node: Node, images: Term, boxes: Term, image_numbers: Term, size: Term
) -> list[Term]:
    counts = (size[0], size[1]) if size.value is None else size.value.tolist()
    is_nearest = node.attr("method") == "nearest"
    _, height, width, channels = (
        measured if known < 0 else measured.constant(known)
        for known, measured in zip(images.static_shape or [-1] * 4, images.sizes(4), strict=True)
    )
    top, left, bottom, right = boxes.split(4, axis=1)
    rows = _taps(top, bottom, height, (counts[0], 1), is_nearest)
    columns = _taps(left, right, width, (1, counts[1]), is_nearest)
    pixels = images.cast(np.float32).reshape(-1, channels)
    first_row = image_numbers.reshape(-1, 1, 1) * height
    parts, weights = [], []
    for row in rows:
        row_start = (first_row + row.pixels) * width
        for column in columns:
            weights.append((row.weights * column.weights).expand(3))
            parts.append(pixels.take(row_start + column.pixels) * weights[-1])
    if outside := node.attr("extrapolation_value", 0.0):
        parts.append((1 - sum(weights[1:], weights[0]).op("Round")) * outside)
    return [sum(parts[1:], parts[0])]


@rule("CropAndResize", on=("openvino",), fix="crops_as_gathers", detail=_DETAIL)
def _gather_unusual_crops(node: Node, *operands: Term) -> Sequence[Term] | None:
    """OpenVINO's own op is bilinear, gives zeros outside the image, and takes no fed size."""
    is_usual = node.attr("method") != "nearest" and not node.attr("extrapolation_value")
    is_fed = follows_values(node.inputs[3])
    return None if is_usual and not is_fed else _gather_crops(node, *operands)


def _taps(
    start: Term, end: Term, length: Term, layout: tuple[int | Term, int | Term], is_nearest: bool
) -> list[_Taps]:
    """Returns the pixels before and after each point. Outside the image, both weigh nothing."""
    last, count = length.cast(np.float32) - 1, layout[0] if layout[1] == 1 else layout[1]
    if isinstance(count, Term):
        steps = (count - 1).pair("Maximum", 1).cast(np.float32)
        points = start * last + (end - start) * last / steps * count.arange().cast(np.float32)
        points = count.pair("Equal", 1).choose((start + end) * 0.5 * last, points)
    elif count == 1:
        points = (start + end) * 0.5 * last
    else:
        # In TensorFlow's order, since rounding decides whether a point on the edge is inside.
        # TFLite would multiply by a constant divisor's reciprocal, so this one is computed.
        steps = start.clip(count - 1, count - 1)
        points = start * last + (end - start) * last / steps * np.arange(count)
    points = points.reshape(-1, *layout)
    held = points.clip(0, last)
    inside, before = points.flag("Equal", held), held.op("Floor")
    if is_nearest:
        return [_Taps((held + 0.5).op("Floor").cast(np.int32), inside)]
    after, share = (before + 1).pair("Minimum", last), (held - before) * inside
    return [_Taps(before.cast(np.int32), inside - share), _Taps(after.cast(np.int32), share)]
