"""The one table of what the interpreter knows about each op."""

from typing import NamedTuple

from tfzoo.graph import op_kinds
from tfzoo.graph.kernels.arithmetic import ARITHMETIC, Function
from tfzoo.graph.kernels.selection import SELECTION
from tfzoo.graph.shapes import SHAPE_RULES


class Kernel(NamedTuple):
    """Both functions take the node and the arrays of its inputs."""

    value: Function | None  # gives the output, or a list with one for each port
    shape: Function | None  # gives the first output's shape, where only the integers are known
    shape_operands: slice  # the inputs whose values decide the shape of the output
    foldable: bool  # whether `value` is faithful enough to take TensorFlow's place in a result


_SHAPE_OPERANDS = {
    **dict.fromkeys(op_kinds.SUPPRESSIONS | {"Where", "Range", "Fill"}, slice(0, None)),
    **dict.fromkeys(
        op_kinds.named("Reshape Slice StridedSlice Tile TopKV2 Pad PadV2 MirrorPad BroadcastTo")
        | op_kinds.RESIZES,
        slice(1, None),
    ),
    "Conv2DBackpropInput": slice(1),
}
_VALUES = ARITHMETIC | SELECTION

KERNELS = {
    op: Kernel(
        _VALUES.get(op), SHAPE_RULES.get(op), _SHAPE_OPERANDS.get(op, slice(0)), op in ARITHMETIC
    )
    for op in _VALUES.keys() | SHAPE_RULES.keys()
}


def is_foldable(op: str) -> bool:
    """Returns whether the op can be computed ahead, once its inputs are constants."""
    return op in KERNELS and KERNELS[op].foldable
