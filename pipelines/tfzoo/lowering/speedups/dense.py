"""Writes a dense layer on a sequence as one product, without `tf.tensordot`'s reshapes."""

from tfzoo.graph import Node
from tfzoo.graph.interpreter import equals
from tfzoo.graph.match import Op, matches_at
from tfzoo.lowering.speedups.editor import Editor

_FLATTENED = Op(
    "Reshape",
    Op(
        "MatMul",
        Op("Reshape", "x", "flat"),
        Op("Const", name="weights"),
        name="product",
        where=lambda node: not node.attr("transpose_a") and not node.attr("transpose_b"),
    ),
    "whole",
)


def keep_axes(editor: Editor, node: Node) -> bool:
    for found in matches_at(node, _FLATTENED):
        x, weights = found["x"], found["weights"]
        before, after = editor.shape(x), editor.shape(node.out())
        rows, columns = weights.node.value_shape
        if not (before and after and len(before) > 2 and editor.is_private(found["product"])):
            return False
        if before != [*after[:-1], (rows, rows)] or after[-1] != (columns, columns):
            return False
        if x.op == "Transpose" and equals(x.inputs[1], range(len(before))):
            x = x.inputs[0]
        return editor.replace(node, editor.term(x, node).op("BatchMatMulV2", weights))
    return False
