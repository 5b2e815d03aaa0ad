"""NumPy versions of the ops that constant subgraphs are made of."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.node import Node

# Broadcasting a few small constants can ask for any amount of memory.
_MOST_ELEMENTS = 2**26

Function = Callable[..., Any]


def _bounded(shape: Any) -> tuple[int, ...]:
    sizes = tuple(int(size) for size in np.ravel(shape))
    if np.prod(sizes, dtype=float) > _MOST_ELEMENTS:
        raise ValueError("too large to compute ahead")
    return sizes


def _elementwise(function: Function) -> Function:
    def kernel(node: Node, *operands: np.ndarray) -> Any:
        _bounded(np.broadcast_shapes(*(operand.shape for operand in operands)))
        return function(*operands)

    return kernel


def _reduction(function: Function) -> Function:
    def kernel(node: Node, x: np.ndarray, axes: np.ndarray) -> Any:
        reduced = function(x, axis=tuple(axes.ravel()), keepdims=node.attr("keep_dims", False))
        return np.asarray(reduced).astype(x.dtype)

    return kernel


def _strided_slice(node: Node, x: np.ndarray, *bounds: np.ndarray) -> np.ndarray:
    index: list[Any] = []
    for axis, (begin, end, stride) in enumerate(zip(*(b.tolist() for b in bounds), strict=True)):
        flags = {
            mask: node.attr(f"{mask}_mask", 0) >> axis & 1
            for mask in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
        }
        if flags["ellipsis"]:
            index.append(...)
        elif flags["new_axis"]:
            index.append(None)
        elif flags["shrink_axis"]:
            index.append(begin)
        else:
            index.append(
                slice(None if flags["begin"] else begin, None if flags["end"] else end, stride)
            )
    return np.asarray(x[tuple(index)], x.dtype)


def _slice(node: Node, x: np.ndarray, begin: np.ndarray, size: np.ndarray) -> np.ndarray:
    return x[tuple(slice(b, None if s < 0 else b + s) for b, s in zip(begin, size, strict=True))]


def _gather(node: Node, x: np.ndarray, indices: np.ndarray, axis: Any = 0) -> np.ndarray:
    if node.attr("batch_dims", 0):
        raise ValueError("batched gather")
    _bounded([indices.size, x.size // max(x.shape[int(axis)], 1)])
    return np.asarray(np.take(x, indices, int(axis)), x.dtype)


def _range(node: Node, start: Any, limit: Any, step: Any) -> np.ndarray:
    _bounded([abs((float(limit) - float(start)) / float(step))])
    return np.arange(start, limit, step).astype(start.dtype)


def _tile(node: Node, x: np.ndarray, multiples: np.ndarray) -> np.ndarray:
    _bounded([x.size, *multiples])
    return np.tile(x, multiples)


def _select(node: Node, condition: np.ndarray, yes: np.ndarray, no: np.ndarray) -> np.ndarray:
    if node.op == "Select" and condition.ndim == 1:  # picks whole rows
        condition = condition.reshape(-1, *[1] * (yes.ndim - 1))
    return _elementwise(np.where)(node, condition, yes, no)


def _matmul(node: Node, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (a.T if node.attr("transpose_a") else a), (b.T if node.attr("transpose_b") else b)
    _bounded([a.shape[0], b.shape[1]])
    return a @ b


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a / b if a.dtype.kind in "fc" else np.trunc(a / b).astype(a.dtype)


_ELEMENTWISE: dict[str, Function] = {
    "Add": np.add, "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply, "RealDiv": _divide,
    "Div": _divide, "FloorDiv": np.floor_divide, "FloorMod": np.mod, "Pow": np.power,
    "Maximum": np.maximum, "Minimum": np.minimum, "Neg": np.negative, "Abs": np.abs,
    "Sqrt": np.sqrt, "Rsqrt": lambda x: 1 / np.sqrt(x), "Square": np.square, "Exp": np.exp,
    "Log": np.log, "Floor": np.floor, "Ceil": np.ceil, "Round": np.round, "Tanh": np.tanh,
    "Reciprocal": np.reciprocal, "Equal": np.equal, "NotEqual": np.not_equal, "Less": np.less,
    "LessEqual": np.less_equal, "Greater": np.greater, "GreaterEqual": np.greater_equal,
    "LogicalAnd": np.logical_and, "LogicalOr": np.logical_or, "LogicalNot": np.logical_not,
    "ZerosLike": np.zeros_like, "OnesLike": np.ones_like,
}  # fmt: skip
_REDUCTIONS: dict[str, Function] = {
    "Sum": np.sum, "Prod": np.prod, "Mean": np.mean, "Max": np.max, "Min": np.min,
    "All": np.all, "Any": np.any,
}  # fmt: skip

ARITHMETIC: dict[str, Function] = {
    **{op: _elementwise(function) for op, function in _ELEMENTWISE.items()},
    **{op: _reduction(function) for op, function in _REDUCTIONS.items()},
    **dict.fromkeys(op_kinds.IDENTITIES, lambda node, x: x),
    **dict.fromkeys(op_kinds.SELECTS, _select),
    "Cast": lambda node, x: x.astype(node.attr("DstT").numpy, copy=False),
    "Shape": lambda node, x: np.array(x.shape, node.attr("out_type", "int32")),
    "Size": lambda node, x: np.array(x.size, node.attr("out_type", "int32")),
    "Rank": lambda node, x: np.array(x.ndim, np.int32),
    "Reshape": lambda node, x, shape: x.reshape(shape.ravel()),
    "ExpandDims": lambda node, x, axis: np.expand_dims(x, axis.item()),
    "Squeeze": lambda node, x: np.squeeze(x, tuple(node.attr("squeeze_dims", [])) or None),
    "Transpose": lambda node, x, order: x.transpose(order),
    "Pack": lambda node, *parts: np.stack(parts, node.attr("axis", 0)),
    "Unpack": lambda node, x: list(np.moveaxis(x, node.attr("axis", 0), 0)),
    "Split": lambda node, axis, x: np.split(x, node.attr("num_split"), axis.item()),
    "ConcatV2": lambda node, *parts: np.concatenate(parts[:-1], parts[-1].item()),
    "Concat": lambda node, axis, *parts: np.concatenate(parts, axis.item()),
    "Fill": lambda node, shape, value: np.broadcast_to(value, _bounded(shape)),
    "StridedSlice": _strided_slice,
    "Slice": _slice,
    "Gather": _gather,
    "GatherV2": _gather,
    "Range": _range,
    "Tile": _tile,
    "MatMul": _matmul,
}
