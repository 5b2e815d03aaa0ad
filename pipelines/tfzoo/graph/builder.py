"""Adds ops under one name scope, with plain values as their constant operands."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Tensor

_NARROWER = {"f": np.float32, "i": np.int32}


class Builder:
    """Adds nodes under one name scope. Its constants go in the loop or branch of `beside`."""

    def __init__(
        self,
        graph: Graph,
        scope: str,
        beside: Tensor | None = None,
        shapes: Callable[[], dict[str, list[int] | None]] = dict,
    ) -> None:
        self.graph, self.scope, self._beside = graph, scope, beside
        self.shapes = shapes  # called only when needed, as inferring them loads TensorFlow

    def __call__(self, op: str, *operands: Any, **attrs: Any) -> Tensor:
        """Adds an op. Plain values become constants of 32 bits."""
        inputs = [self.tensor(operand) for operand in operands]
        return self.graph.add(op, f"{self.scope}/{op}", inputs, **attrs)

    def tensor(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        return self.constant(array.astype(_NARROWER.get(array.dtype.kind, array.dtype)))

    def constant(self, array: np.ndarray) -> Tensor:
        """Adds a constant that keeps its dtype, where `tensor` would narrow it to 32 bits."""
        return self.graph.constant(f"{self.scope}/Const", array, beside=self._beside)

    def cast(self, x: Tensor, dtype: type) -> Tensor:
        return self("Cast", x, DstT=dtype)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self("Reshape", x, shape)

    def concat(self, parts: list[Tensor], axis: int) -> Tensor:
        return self("ConcatV2", *parts, axis) if parts[1:] else parts[0]

    def halves(self, x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        node = self("Split", axis, x, num_split=2).node
        return node.out(0), node.out(1)

    def gather(self, x: Tensor, indices: Any) -> Tensor:
        return self("GatherV2", x, indices, 0)

    def where(self, condition: Tensor, x: Tensor, otherwise: float) -> Tensor:
        return self("SelectV2", condition, x, otherwise)
