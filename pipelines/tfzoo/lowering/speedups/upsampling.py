"""Moves a convolution ahead of the upsampling that it reads, where there are fewer pixels."""

import numpy as np

from tfzoo.graph import Node, Tensor
from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.match import Op, matches_at
from tfzoo.lowering.speedups.editor import Editor
from tfzoo.lowering.speedups.layers import Convolution, with_bias

_NEAREST = "ResizeNearestNeighbor"
_ROWS = Op("Reshape", Op("Tile", Op("ExpandDims", "x", "row_axis"), "down"), "taller")
_REPEATED = Op("Reshape", Op("Tile", Op("ExpandDims", _ROWS, "column_axis"), "across"), "wider")
# How a window of three new pixels falls on two old ones, for an even and for an odd new pixel.
_TAPS = np.array([[[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 0, 1]]], np.float32)


def repeats_as_resize(editor: Editor, node: Node) -> bool:
    """Keras 3 upsamples by repeating the rows and then the columns, through five axes."""
    for found in matches_at(node, _REPEATED):
        down, across = evaluate(found["down"]), evaluate(found["across"])
        if down is None or across is None or not len(down) == len(across) == 5:
            return False
        factors, x = [int(down[2]), int(across[3])], found["x"]
        taller = node.inputs[0].inputs[0].inputs[0]
        if (
            equals(found["row_axis"], 2)
            and equals(found["column_axis"], 3)
            and _is_enlarged(editor, x, taller, [down.prod(), 1])
            and _is_enlarged(editor, x, node.out(), factors)
            and [down.prod(), across.prod()] == factors
        ):
            image = editor.term(x, node)
            size = image.shape.window([1], [2]) * factors
            return editor.replace(node, image.op(_NEAREST, size))
    return False


def convolve_first(editor: Editor, node: Node) -> bool:
    """A resize treats each channel alike, so it commutes with a 1 x 1 convolution."""
    layer = Convolution.at(node)
    if not layer or layer.x.op not in (_NEAREST, "ResizeBilinear"):
        return False
    resize, (*_, channels, filters) = layer.x.node, layer.kernel.shape
    if {*layer.window, *layer.strides} != {1} or filters > channels:
        return False
    small, large = editor.shape(resize.inputs[0]), editor.shape(layer.x)
    if not (small and large and editor.may_change(resize) and editor.is_private(layer.x)):
        return False
    if np.any(np.prod(large[1:3], axis=0) < 2 * np.prod(small[1:3], axis=0)):
        return False
    last, bias = with_bias(editor, node)
    mixed = layer.of(editor.term(resize.inputs[0], node)).op("BiasAdd", bias)
    return editor.replace(last, mixed.op(resize.op, resize.inputs[1], **_options(resize)))


def fold_into_convolution(editor: Editor, node: Node) -> bool:
    """After doubling, a 3 x 3 window covers 2 x 2 old pixels, and so needs 4/9 of the work."""
    layer = Convolution.at(node)
    if not layer or layer.window != (3, 3) or layer.strides != (1, 1):
        return False
    doubled, margins = layer.x, [[0, 0], [1, 1], [1, 1], [0, 0]]
    is_mirrored = doubled.op == "MirrorPad"
    if layer.padding == "VALID":
        is_padded = doubled.op in ("Pad", "MirrorPad") and equals(doubled.inputs[1], margins)
        if not (is_padded and editor.is_private(doubled)):
            return False
        doubled = doubled.inputs[0]
    if (
        doubled.op != _NEAREST
        or doubled.node.attr("align_corners")
        or not editor.may_change(doubled.node)
    ):
        return False
    small = doubled.inputs[0]
    if not (editor.is_private(doubled) and _is_enlarged(editor, small, doubled, [2, 2])):
        return False
    if not layer.is_ungrouped(editor):
        return False
    x = editor.term(small, node)
    # Either kind of mirroring finds a copy of the old edge beside the new one.
    x = x.op("MirrorPad", margins, mode="SYMMETRIC") if is_mirrored else x.op("Pad", margins)
    # The odd pixel comes first, as it shares its window with the even one that follows it.
    kernel = np.einsum("ayi,bxj,ijco->yxcabo", _TAPS[::-1], _TAPS[::-1], layer.kernel)
    phases = Convolution(small, kernel.reshape(*kernel.shape[:3], -1), (1, 1), "VALID").of(x)
    last, bias = with_bias(editor, node)
    phases = phases.op("BiasAdd", np.tile(bias, 4))
    bounds = [0, 1, 1, 0], [0, -1, -1, 0], [1, 1, 1, 1]
    cropped = phases.op("DepthToSpace", block_size=2).op("StridedSlice", *bounds, end_mask=0b1001)
    return editor.replace(last, cropped)


def _is_enlarged(editor: Editor, small: Tensor, large: Tensor, factors: list[int]) -> bool:
    before, after = editor.shape(small), editor.shape(large)
    if not (before and after and len(before) == 4):
        return False
    return np.array_equal(np.array(before) * np.reshape([1, *factors, 1], (4, 1)), after)


def _options(resize: Node) -> dict[str, bool]:
    return {key: True for key in ("align_corners", "half_pixel_centers") if resize.attr(key)}
