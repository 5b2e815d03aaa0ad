"""Finds device parts that can be compiled for a small batch and called repeatedly.

The compiler unrolls a convolution over its batch, so its time and the blob grow with the batch.
"""

from tfzoo.graph.openvino import (
    Node,
    constant_input,
    integers,
    is_constant,
    kind,
    shape,
    variable_inputs,
)
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.macs import static_macs

_BIG_BATCH = 4
_MOST_PER_CALL = 8
_ENOUGH_MACS_PER_CALL = 50e6  # beside this much work, the cost of a call is small
_PER_ITEM = {
    *support.CONVOLUTIONS | support.POOLS | support.ACTIVATIONS | support.UNARY,
    *("Convert", "DepthToSpace", "Interpolate", "Power", "Reshape", "SpaceToDepth"),
}


def big_batch(nodes: list[Node]) -> int | None:
    """Returns the batch of the heaviest convolution, where it is worth splitting."""
    convolutions = [node for node in nodes if kind(node) in support.CONVOLUTIONS]
    if not convolutions:
        return None
    batch = shape(max(convolutions, key=static_macs).output(0))[0]
    return batch if batch >= _BIG_BATCH else None


def calls_for(nodes: list[Node], batch: int) -> int:
    per_item = sum(map(static_macs, nodes)) / batch
    most = max(1, min(_MOST_PER_CALL, int(_ENOUGH_MACS_PER_CALL / per_item)))
    return batch // max(items for items in range(1, most + 1) if batch % items == 0)


def keeps_items_apart(node: Node, batch: int) -> bool:
    """Returns whether each of `batch` slices of the first axis depends only on its own inputs."""
    shapes = [shape(value) for value in (*variable_inputs(node), *node.outputs())]
    if not all(dimensions and dimensions[0] % batch == 0 for dimensions in shapes):
        return False
    op, rank = kind(node), len(shapes[0])
    if op != "Reshape" and len({dimensions[0] for dimensions in shapes}) > 1:
        return False
    if op in _PER_ITEM:
        return True
    if op in support.ARITHMETIC | support.COMPARISONS or op == "Select":
        rank = len(shapes[-1])
        constants = [shape(value) for value in node.input_values() if is_constant(value)]
        shared = all(len(each) < rank or each[0] == 1 for each in constants)
        return shared and all(len(each) == rank for each in shapes)
    if op == "MatMul":
        weights = constant_input(node, 1)
        plain = rank > 1 and not node.get_attributes()["transpose_a"]
        return plain and weights is not None and weights.ndim == 2
    if op in ("Concat", "LogSoftmax", "Softmax"):
        across = node.get_attributes()["axis"] % rank != 0
        return across and not any(map(is_constant, node.input_values()))
    if op in support.REDUCTIONS or op in ("Split", "VariadicSplit"):
        return bool((constant_input(node, 1) % rank != 0).all())
    # With the first axis unchanged in size, these leave it alone if it starts at, or stays, 0.
    return op in ("Pad", "StridedSlice", "Transpose") and constant_input(node, 1)[0] == 0


def shrink(nodes: list[Node], calls: int) -> None:
    """Divides the batch wherever a constant holds it."""
    for node in nodes:
        index = {"Reshape": 1, "StridedSlice": 2}.get(kind(node))
        if index is not None:
            first, *rest = constant_input(node, index)
            smaller = integers([first // calls, *rest])
            node.input(index).replace_source_output(smaller.output(0))
