"""Leaves out work whose results nothing reads, by moving a selection ahead of the layers.

A classifier reads one token of its last block, a strided 1 x 1 convolution reads one pixel in four,
and a pruned layer ignores some channels.
"""

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.terms import Term
from tfzoo.lowering.speedups.editor import ONE, Editor
from tfzoo.lowering.speedups.layers import CHANNEL_BLOCK, Convolution, bias_of, in_whole_blocks
from tfzoo.lowering.speedups.selection import Selection, Step, again, part_of_input

_BY_CHANNEL = op_kinds.named("MaxPool AvgPool")
_KEEPS_SIGN = _BY_CHANNEL | op_kinds.named("Identity Relu Relu6 LeakyRelu Elu Selu Tanh")


def skip_tokens(editor: Editor, node: Node) -> bool:
    """Handles `x[:, 0]` and `x[:, -1]` of a batch of sequences."""
    if node.op != "StridedSlice":
        return False
    x, *bounds = node.inputs
    begin, _, strides = values = [evaluate(each) for each in bounds]
    if begin is None or strides is None or any(each is None for each in values) or len(begin) < 2:
        return False
    shape, index = editor.shape(x), int(begin[1])
    is_plain = not node.attr("ellipsis_mask") and not node.attr("new_axis_mask")
    if not (is_plain and node.attr("shrink_axis_mask") == 0b10 and index in (0, -1)):
        return False
    if shape is None or len(shape) != 3 or shape[1] == ONE:
        return False

    def take(term: Term) -> Term:
        masks = {"begin_mask": 0b100, "end_mask": 0b110 if index else 0b100, "ellipsis_mask": 1}
        return term.op("StridedSlice", [0, index, 0], [0, 1, 0], [1, 1, 1], **masks)

    def layer(each: Node) -> Step | None:
        is_dense = each.op.startswith("BatchMatMul") and not each.attr("adj_x")
        return ([0], again(each)) if is_dense and each.inputs[1].op == "Const" else None

    selection = Selection((-2,), take, layer, lambda value: value[..., [index], :])
    if selected := part_of_input(editor, node, selection):  # its one token is both first and last
        return editor.replace(node, again(node)(selected, *bounds))
    return False


def skip_pixels(editor: Editor, node: Node) -> bool:
    """Handles the strided 1 x 1 convolutions that open a stage of ResNet v1."""
    if not (first := Convolution.at(node)) or first.window != (1, 1) or first.strides == (1, 1):
        return False
    readers = {each: Convolution.at(each) for each in first.x.node.readers}
    if not all(
        each and (each.window, each.strides) == ((1, 1), first.strides) for each in readers.values()
    ):
        return False
    down, across = first.strides

    def take(term: Term) -> Term:  # unlike a slice, a pool keeps the runtime's blocked layout
        return term.op("MaxPool", ksize=[1] * 4, strides=[1, down, across, 1], padding="VALID")

    def layer(each: Node) -> Step | None:
        own = Convolution.at(each)
        if not own or own.strides != (1, 1):
            return None
        if own.window == (1, 1):
            return [0], again(each)
        margins = [((n - 1) // 2, n // 2) for n in own.window]
        strided = own._replace(strides=first.strides, padding="VALID")
        if own.padding == "VALID":
            return [], lambda x, kernel: strided.of(x)
        return [], lambda x, kernel: strided.of(x.op("Pad", [(0, 0), *margins, (0, 0)]))

    selection = Selection((-3, -2), take, layer, lambda value: value[..., ::down, ::across, :])
    if not (selected := part_of_input(editor, node, selection, list(readers))):
        return False
    for each, own in readers.items():
        assert own
        editor.replace(each, own._replace(strides=(1, 1)).of(editor.term(selected.tensor, each)))
    return True


def skip_channels(editor: Editor, node: Node) -> bool:
    """Drops the input channels that a layer ignores, and those that are always zero."""
    if (kernel := _weights(node)) is None or kernel.shape[-2] <= CHANNEL_BLOCK:
        return False
    x = node.inputs[0]
    is_used = _nonzero_along(kernel, -2)
    is_used &= ~_is_zero(x, len(is_used))
    count = in_whole_blocks(max(is_used.sum(), 1))
    if count >= len(is_used) or not _is_ungrouped(editor, node):
        return False
    kept = np.sort(np.argsort(~is_used, kind="stable")[:count])

    def layer(each: Node) -> Step | None:
        if each.op in _BY_CHANNEL or _pads_only_pixels(each):
            return [0], again(each)
        if (own := _weights(each)) is not None and _is_ungrouped(editor, each):
            return [], lambda data, _: again(each)(data, data.constant(own[..., kept]))
        return None

    selection = Selection((-1,), None, layer, lambda value: value[..., kept])
    if selected := part_of_input(editor, node, selection):
        return editor.replace(node, again(node)(selected, selected.constant(kernel[..., kept, :])))
    return False


def _weights(node: Node) -> np.ndarray | None:
    """Returns the weights of a layer, whose last two axes are its input's and output's channels."""
    is_transposed = any(map(node.attr, ("transpose_a", "transpose_b", "adj_x", "adj_y")))
    is_product = node.op in op_kinds.MATRIX_PRODUCTS and not is_transposed
    if Convolution.at(node) or (is_product and node.inputs[1].op == "Const"):
        return node.inputs[1].node.value
    return None


def _is_ungrouped(editor: Editor, layer: Node) -> bool:
    convolution = Convolution.at(layer)
    return convolution is None or convolution.is_ungrouped(editor)


def _nonzero_along(kernel: np.ndarray, axis: int) -> np.ndarray:
    """Returns for each channel whether it has a weight other than 0."""
    by_channel = np.moveaxis(kernel, axis, 0)
    found = by_channel.T[(0,) * (kernel.ndim - 1)] != 0
    found[~found] = by_channel[~found].any(tuple(range(1, kernel.ndim)))  # few need the rest read
    return found


def _is_zero(x: Tensor, channels: int) -> np.ndarray:
    """Returns for each channel whether it is 0 whatever the input is."""
    is_rectified, bias = False, np.zeros(channels)
    while (x.op in _KEEPS_SIGN and x.node.attr("alpha", 0) >= 0) or _pads_only_pixels(x.node):
        is_rectified, x = is_rectified or x.op in ("Relu", "Relu6"), x.inputs[0]
    if (own := bias_of(x.node)) is not None:
        bias, x = own, x.inputs[0]
    if (weights := _weights(x.node)) is None or weights.shape[-1] != channels:
        return np.zeros(channels, bool)
    return ~_nonzero_along(weights, -1) & (bias <= 0 if is_rectified else bias == 0)


def _pads_only_pixels(node: Node) -> bool:
    margins = evaluate(node.inputs[1]) if node.op == "Pad" else None
    return margins is not None and not margins[-1].any()
