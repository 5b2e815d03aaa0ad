"""What each op does to a TensorArray or a TensorList, in any of their versions."""

from tfzoo.graph.node import Node, Tensor

_ROLES = {
    **dict.fromkeys(("TensorArrayRead", "TensorListGetItem"), "read"),
    "TensorArrayGather": "gather",
    "TensorListResize": "resize",
    **dict.fromkeys(("TensorArrayWrite", "TensorListSetItem"), "write"),
    **dict.fromkeys(("TensorArraySize", "TensorListLength"), "count"),
    **dict.fromkeys(("TensorArrayPack", "TensorListStack"), "stack"),
    **dict.fromkeys(("TensorArrayScatter", "TensorArrayUnpack", "TensorListFromTensor"), "fill"),
    **dict.fromkeys(("TensorArray", "TensorListReserve"), "create"),
}
INDEXED_READS = ("read", "gather")  # as with a write, the index is the op's second input


def is_array_op(node: Node) -> bool:
    return node.op.startswith(("TensorArray", "TensorList"))


def role(node: Node) -> str | None:
    return _ROLES.get(node.op.removesuffix("V2").removesuffix("V3"))


def contents(node: Node) -> Tensor:
    """Returns the input that stands for the array's contents: a list, or an array's flow."""
    return node.inputs[0 if node.op.startswith("TensorList") else -1]


def filling(fill: Node) -> Tensor:
    """Returns the tensor whose rows this op puts into an array."""
    return fill.inputs[0 if fill.op.startswith("TensorList") else -2]
