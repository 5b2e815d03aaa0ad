"""Spells CropAndResize out as gathers. TFLite lacks the op, and tf2onnx makes a loop of it."""

from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.shapes import Shape, infer_shapes
from tfzoo.records.fix import Fix


class _Taps(NamedTuple):
    """For each box and each step along one axis, a pixel that is read and its weight."""

    pixels: Tensor
    weights: Tensor


def spell_out(graph: Graph) -> Fix:
    nodes = graph.of_op("CropAndResize")
    shapes = infer_shapes(graph) if nodes else {}
    done = []
    for node in nodes:
        size = evaluate(node.inputs[3])
        if size is not None and node.attr("method", "bilinear") == "bilinear":
            _gather_crops(graph, node, shapes[str(node.inputs[0])], size.tolist())
            done.append(node.name)
    return Fix.exact("crops_as_gathers", done, "Each pixel is gathered from its four neighbours.")


def _gather_crops(graph: Graph, node: Node, shape: Shape, size: list[int]) -> None:
    images, boxes, image_numbers, _ = node.inputs
    add = Builder(graph, node.name, beside=boxes if node.inputs[3].node.controls else None)
    _, height, width, channels = _sizes(add, images, shape)
    corners = add("Split", 1, boxes, T=np.float32, num_split=4).node
    top, left, bottom, right = map(corners.out, range(4))
    rows = _taps(add, top, bottom, height, (size[0], 1))
    columns = _taps(add, left, right, width, (1, size[1]))

    if images.dtype.numpy != np.float32:
        images = add.cast(images, np.float32)
    pixels = add("Reshape", images, add("Pack", -1, channels, N=2))
    first_row = add("Mul", add.reshape(image_numbers, -1, 1, 1), height)
    crops = coverage = None
    for row in rows:
        row_start = add("Mul", add("AddV2", first_row, row.pixels), width)
        for column in columns:
            weights = add("ExpandDims", add("Mul", row.weights, column.weights), 3)
            part = add("Mul", add.gather(pixels, add("AddV2", row_start, column.pixels)), weights)
            crops = part if crops is None else add("AddV2", crops, part)
            coverage = weights if coverage is None else add("AddV2", coverage, weights)
    assert crops is not None
    if outside := node.attr("extrapolation_value", 0.0):
        crops = add("AddV2", crops, add("Mul", add("Sub", 1.0, add("Round", coverage)), outside))
    graph.become_identity(node, crops)


def _sizes(add: Builder, images: Tensor, shape: Shape) -> list[Tensor]:
    measured = add("Unpack", add("Shape", images), num=4, axis=0).node
    return [
        add.tensor(size) if size >= 0 else measured.out(axis)
        for axis, size in enumerate(shape or [-1] * 4)
    ]


def _taps(
    add: Builder, start: Tensor, end: Tensor, length: Tensor, layout: tuple[int, int]
) -> tuple[_Taps, _Taps]:
    """Returns the pixels before and after each point. Outside the image, both weigh nothing."""
    last = add("Sub", add.cast(length, np.float32), 1.0)
    count = max(layout)
    if count == 1:
        points = add("Mul", add("Mul", add("AddV2", start, end), 0.5), last)
    else:
        # In TensorFlow's order, since rounding decides whether a point on the edge is inside.
        step = add("RealDiv", add("Mul", add("Sub", end, start), last), float(count - 1))
        offsets = add("Mul", step, np.arange(count, dtype=float))
        points = add("AddV2", add("Mul", start, last), offsets)
    points = add.reshape(points, -1, *layout)
    held = add("Minimum", add("Maximum", points, 0.0), last)
    inside = add.cast(add("Equal", points, held), np.float32)
    before = add("Floor", held)
    after = add("Minimum", add("AddV2", before, 1.0), last)
    share = add("Mul", add("Sub", held, before), inside)
    return (
        _Taps(add.cast(before, np.int32), add("Sub", inside, share)),
        _Taps(add.cast(after, np.int32), share),
    )
