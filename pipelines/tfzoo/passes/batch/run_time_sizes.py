"""Adds nodes that give sizes which are known only at run time."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Graph, Tensor

Size = int | Tensor


def dimension(
    graph: Graph, tensor: Tensor, axis: int, times: int = 1, over: int = 1, plus: int = 0
) -> Tensor:
    """Returns the tensor's size along the axis, as `size * times // over + plus`."""
    name = f"{tensor.node.name}/dimension"
    shape = graph.add("Shape", name, [tensor])
    types = dict.fromkeys(("Tparams", "Tindices", "Taxis"), np.int32)
    operands = [shape, _integer(graph, name, axis, shape), _integer(graph, name, 0, shape)]
    size = graph.add("GatherV2", name, operands, **types)
    for op, operand, neutral in (("Mul", times, 1), ("FloorDiv", over, 1), ("Add", plus, 0)):
        if operand != neutral:
            size = graph.add(op, name, [size, _integer(graph, name, operand, shape)], T=np.int32)
    return size


def packed(graph: Graph, name: str, sizes: Sequence[Size], beside: Tensor) -> Tensor:
    """Returns the sizes as one vector, in the loop or branch of `beside`."""
    parts = [s if isinstance(s, Tensor) else _integer(graph, name, s, beside) for s in sizes]
    return graph.add("Pack", f"{name}/sizes", parts)


def _integer(graph: Graph, name: str, value: int, beside: Tensor) -> Tensor:
    return graph.constant(f"{name}/size", value, np.int32, beside=beside)
