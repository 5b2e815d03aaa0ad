"""Merges convolutions that read the same tensor."""

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.lowering.speedups.editor import Editor
from tfzoo.lowering.speedups.layers import Convolution, bias_of, in_whole_blocks, with_bias

_ACTIVATIONS = ("Relu", "Relu6")


def merge_summed(editor: Editor, node: Node) -> bool:
    """The sum of two centred windows is one window, as in a RepVGG block."""
    if node.op not in op_kinds.ADDS:
        return False
    (first, first_bias), (second, second_bias) = (_layer_behind(editor, t) for t in node.inputs)
    if not (first and second and first.x == second.x):
        return False
    large, small = sorted((first, second), key=lambda layer: -layer.kernel.size)
    spare = np.subtract(large.window, small.window)
    is_alike = (large.strides, large.padding) == (small.strides, small.padding) and not spare.any()
    is_centred = (
        {*large.strides, *small.strides} == {1}
        and large.padding == "SAME"
        and (small.padding == "SAME" or small.window == (1, 1))
        and all(spare >= 0)
        and not any(spare % 2)
    )
    if not (is_alike or is_centred) or large.kernel.shape[2:] != small.kernel.shape[2:]:
        return False
    margins = [*((n // 2, n // 2) for n in spare), (0, 0), (0, 0)]
    merged = large._replace(kernel=large.kernel + np.pad(small.kernel, margins))
    bias = np.zeros(large.kernel.shape[3]) + first_bias + second_bias
    return editor.replace(node, merged.of(editor.term(large.x, node)).op("BiasAdd", bias))


def _layer_behind(editor: Editor, tensor: Tensor) -> tuple[Convolution | None, np.ndarray | int]:
    bias = bias_of(tensor.node)
    inner = tensor if bias is None else tensor.inputs[0]
    layer = Convolution.at(inner.node) if editor.is_private(tensor, inner) else None
    return layer, 0 if bias is None else bias


def merge_side_by_side(editor: Editor, node: Node) -> bool:
    """Convolutions of one form become one, whose channels are then split.

    That gains only where their last blocks of channels are partly empty, as in a detector's heads.
    """
    if not (layer := Convolution.at(node)):
        return False
    last, bias, activation = _chain(editor, node)
    members = {last: (layer.kernel, bias)}
    for other in editor.graph.consumers(layer.x):
        twin = Convolution.at(other)
        if twin and (twin.window, twin[2:]) == (layer.window, layer[2:]):
            last, bias, its_activation = _chain(editor, other)
            if its_activation == activation and twin.kernel.shape[2] == layer.kernel.shape[2]:
                members[last] = twin.kernel, bias
    kernels, biases = zip(*members.values(), strict=True)
    widths = list(map(len, biases))
    is_cheaper = in_whole_blocks(sum(widths)) < sum(map(in_whole_blocks, widths))
    if not (is_cheaper and layer.is_ungrouped(editor)):
        return False
    merged = layer._replace(kernel=np.concatenate(kernels, 3)).of(editor.term(layer.x, node))
    merged = merged.op("BiasAdd", np.concatenate(biases))
    merged = merged.op(activation) if activation else merged
    parts = merged.op("SplitV", widths, 3, num_split=len(members))
    for port, member in enumerate(members):
        editor.replace(member, parts.port(port))
    return True


def _chain(editor: Editor, node: Node) -> tuple[Node, np.ndarray, str | None]:
    """Returns a layer's last node, its bias and its activation."""
    node, bias = with_bias(editor, node)
    if editor.is_private(node.out()) and (reader := next(iter(node.readers))).op in _ACTIVATIONS:
        return reader, bias, reader.op
    return node, bias, None
