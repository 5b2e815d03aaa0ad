"""Adds nodes that give sizes which are known only at run time."""

from collections.abc import Sequence

from tfzoo.graph import Graph, Tensor
from tfzoo.graph.builder import Builder

Size = int | Tensor


def dimension(
    graph: Graph, tensor: Tensor, axis: int, times: int = 1, over: int = 1, plus: int = 0
) -> Tensor:
    """Returns the tensor's size along the axis, as `size * times // over + plus`."""
    shape = graph.add("Shape", f"{tensor.node.name}/dimension", [tensor])
    add = Builder(graph, shape.node.name, beside=shape)
    size = add.gather(shape, axis)
    for op, operand, neutral in (("Mul", times, 1), ("FloorDiv", over, 1), ("Add", plus, 0)):
        if operand != neutral:
            size = add(op, size, operand)
    return size


def packed(graph: Graph, name: str, sizes: Sequence[Size], beside: Tensor) -> Tensor:
    """Returns the sizes as one vector, in the loop or branch of `beside`."""
    return Builder(graph, name, beside)("Pack", *sizes)
