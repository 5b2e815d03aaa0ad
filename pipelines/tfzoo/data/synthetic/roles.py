"""What a graph takes an input's numbers for, which decides the values that are valid."""

import math
from typing import Literal, NamedTuple

from tfzoo.data.synthetic.sizes import Shapes
from tfzoo.graph import Graph
from tfzoo.graph.uses import rows_indexed, uses
from tfzoo_runtime.ports import Input


class Role(NamedTuple):
    """`bound` is the number of rows that an index may name, or a sequence's full length."""

    kind: Literal["index", "length", "mask", "sample_rate", "number"]
    bound: int = 0


def role_of(graph: Graph, port: Input, shapes: Shapes) -> Role:
    """`shapes` has those of all inputs."""
    fed, shape = graph.tensor(port.tensor), shapes[port.tensor]
    if rows := rows_indexed(graph, fed):  # also a float, as which Keras takes word numbers
        return Role("index", rows)
    others = {name: other for name, other in shapes.items() if name != port.tensor}
    if len(shape) == 2 and shape[1] > 1:
        for name, other in others.items():
            if other == shape and (rows_indexed(graph, graph.tensor(name)) or 0) > 2:
                return Role("mask", shape[1])
            if len(other) == 3 and other[:2] == shape and "float" not in port.dtype:
                return Role("mask", shape[1])
    if "int" not in port.dtype:
        return Role("number")
    if any(use.node.op == "Mfcc" for use in uses(graph, fed)):
        return Role("sample_rate")
    if shape and math.prod(shape[1:]) == 1:
        for other in others.values():
            if len(other) > 1 and other != shape and shape[0] in other[:2]:
                return Role("length", other[1] if other[0] == shape[0] else other[0])
    return Role("number")
