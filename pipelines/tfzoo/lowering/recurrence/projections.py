"""A dense layer over all frames, which stands before a loop and gives each gate its input."""

from typing import NamedTuple

import numpy as np

from tfzoo.graph import Node, Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.match import Op, match, skip
from tfzoo.graph.terms import Term

_PRODUCT = Op("MatMul", "rows", "kernel", name="product")
_DENSE = Op("Reshape", Op("BiasAdd", _PRODUCT, "bias"), "shape")


class Projection(NamedTuple):
    rows: Tensor  # the layer's input, with a row for each frame of each sample
    kernel: np.ndarray
    bias: np.ndarray
    sizes: list[Tensor | int]  # the numbers of frames and of samples
    is_reversed: bool

    def frames(self, add: Builder) -> Term:
        """Returns the layer's input, in the shape and the order in which the loop goes over it."""
        sizes = (size if isinstance(size, int) else Term(add, size) for size in self.sizes)
        frames = Term(add, self.rows).reshape(*sizes, len(self.kernel))
        return frames.op("ReverseV2", [0]) if self.is_reversed else frames


def projection_of(sequence: Tensor) -> Projection | None:
    sequence = skip(sequence)
    is_reversed = sequence.op == "ReverseV2" and equals(sequence.inputs[1], [0])
    found = match(sequence.inputs[0] if is_reversed else sequence, _DENSE)
    if not found or _transposes(found["product"].node):
        return None
    kernel, bias, sizes = evaluate(found["kernel"]), evaluate(found["bias"]), _sizes(found["shape"])
    if kernel is None or bias is None or sizes[2:] != [len(bias)]:
        return None
    return Projection(found["rows"], kernel, bias, sizes[:2], is_reversed)


def _transposes(product: Node) -> bool:
    return bool(product.attr("transpose_a") or product.attr("transpose_b"))


def _sizes(shape: Tensor) -> list[Tensor | int]:
    if (known := evaluate(shape)) is not None:
        return list(known.tolist())
    sizes = shape.inputs if shape.op == "Pack" and shape.dtype == "int32" else ()
    return [size if (value := evaluate(size)) is None else int(value) for size in sizes]
