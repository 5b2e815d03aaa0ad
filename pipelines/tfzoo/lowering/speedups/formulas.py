"""Finds layer norm and GELU however they are spelt, and writes each as the runtimes expect it.

A formula is recognised by its values. The nodes that are tried hold only sums, products, means and
smooth functions, so two of them that agree on random values agree everywhere.
"""

import math
from collections.abc import Callable, Collection

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import equals, evaluate
from tfzoo.graph.kernels.arithmetic import ARITHMETIC, Function
from tfzoo.graph.match import Op, matches_at
from tfzoo.graph.terms import Term
from tfzoo.lowering.speedups.editor import Editor

_LINEAR = op_kinds.ADDS | op_kinds.IDENTITIES | op_kinds.named("Sub Mul RealDiv Neg")
_OF_NORMS = _LINEAR | op_kinds.named("Mean Square SquaredDifference Pow Sqrt Rsqrt Reciprocal")
_OF_GELU = _LINEAR | {"Erf", "Erfc"}
_erf = np.vectorize(math.erf)
_KERNELS: dict[str, Function] = ARITHMETIC | {
    "SquaredDifference": lambda node, a, b: (a - b) ** 2,
    "Erf": lambda node, x: _erf(x),
    "Erfc": lambda node, x: 1 - _erf(x),
}
_MOST_NODES = 32
_SCALES = np.logspace(-7, 3, 6)  # of the trial's rows, so that any misplaced epsilon shows
_PLUS_EPSILON = Op(("Rsqrt", "Sqrt"), Op(op_kinds.ADDS, "variance", Op("Const", name="epsilon")))
# Keras 2 normalises each row as a channel of a batch norm.
_AS_BATCH_NORM = Op(
    "Reshape",
    Op(
        "Transpose",
        Op(
            op_kinds.FUSED_BATCH_NORMS,
            Op("Transpose", Op("Reshape", "x", "rows", name="flat"), "order"),
            *("ones", "zeros", "no_mean", "no_variance"),
            name="norm",
            where=lambda node: node.attr("is_training", True),
        ),
        "order_back",
    ),
    "whole",
)


def layer_norm(editor: Editor, node: Node) -> bool:
    if node.op == "Mean" and node.attr("keep_dims"):
        return _from_moments(editor, node)
    for found in matches_at(node, _AS_BATCH_NORM):
        shape, flat = editor.shape(found["x"]), editor.shape(found["flat"])
        is_of_last_axis = shape and flat and len(flat) == 4 and flat[2] == shape[-1]
        if (
            is_of_last_axis
            and editor.shape(node.out()) == shape
            and flat
            and flat[0] == flat[3] == (1, 1)
            and equals(found["order"], [0, 2, 3, 1])
            and equals(found["order_back"], [0, 3, 1, 2])
            and found["norm"].port == 0
            and _is_filled(found["ones"], 1)
            and _is_filled(found["zeros"], 0)
        ):
            epsilon = found["norm"].node.attr("epsilon", 1e-4)
            x = editor.term(found["x"], node)
            return editor.replace(node, _normalised(x, [-1], epsilon))
    return False


def _from_moments(editor: Editor, mean: Node) -> bool:
    x, given = mean.inputs[0], evaluate(mean.inputs[1])
    region = _functions_of(editor, x, lambda node: node.op in _OF_NORMS or _is_floor_at_0(node))
    guards = [f["epsilon"].node.value for n in region for f in matches_at(n, _PLUS_EPSILON)]
    if given is None or not guards or (shape := editor.shape(x)) is None:
        return False
    axes, rank = tuple(np.ravel(given) % len(shape)), len(shape)
    constants = [
        t.node.value for n in region if n.op != "Mean" for t in n.inputs if t.op == "Const"
    ]
    shapes = {value.shape for value in constants if value.size > 1}
    if 0 in axes or len({math.prod(each) for each in shapes}) > 1:
        return False
    spanned = np.broadcast_shapes((1,) * rank, *shapes)  # by the gain and the shift
    if len(spanned) > rank or spanned[0] > 1 or math.prod(spanned) != max(spanned):
        return False
    sizes = [len(_SCALES), *(n if n > 1 else 3 for n in spanned[1:])]
    trial = np.random.default_rng(0).normal(1, 1, sizes) * _SCALES.reshape(-1, *[1] * (rank - 1))
    values, at_zero = _values(region, x, trial), _values(region, x, np.zeros_like(trial))
    shared = tuple(axis for axis, n in enumerate(spanned) if n == 1)
    for epsilon in {each.item() for each in guards if each.size == 1 and each > 0}:
        unit = (trial - trial.mean(axes, keepdims=True)) / np.sqrt(
            trial.var(axes, keepdims=True) + epsilon
        )
        for node in (node for node in reversed(region) if values[node].shape == trial.shape):
            shift = at_zero[node].mean(shared, keepdims=True)
            gain = (unit * (values[node] - shift)).sum(shared, keepdims=True)
            gain /= (unit * unit).sum(shared, keepdims=True)
            if gain.any() and np.allclose(values[node], unit * gain + shift, 1e-7, 1e-9):
                from_end = [int(axis) - rank for axis in sorted(axes)]
                result = _normalised(editor.term(x, node), from_end, epsilon)
                trailing = spanned[int(np.argmax(spanned)) :] if shapes else ()
                result = result * gain.reshape(trailing) + shift.reshape(trailing)
                return editor.replace(node, result)
    return False


def _normalised(x: Term, axes: list[int], epsilon: float) -> Term:
    centred = x - x.op("Mean", axes, keep_dims=True)
    variance = centred.pair("Pow", 2).op("Mean", axes, keep_dims=True)
    return centred / (variance + epsilon).op("Sqrt")


def gelu(editor: Editor, node: Node) -> bool:
    if node.op not in ("Erf", "Erfc"):
        return False
    x, trial = node.inputs[0], np.linspace(-4, 4, 31)
    expected = trial * (1 + _erf(trial / math.sqrt(2))) / 2
    while True:  # each tensor that the argument is a multiple of may be the GELU's own
        region = _functions_of(editor, x, lambda n: n.op in _OF_GELU and not _has_arrays(n))
        values = _values(region, x, trial)
        for each in region:
            if np.allclose(values[each], expected, 0, 1e-6):
                term = editor.term(x, each)
                return editor.replace(each, term * ((term / math.sqrt(2)).op("Erf") + 1) * 0.5)
        operands = [tensor for tensor in x.inputs if tensor.op != "Const"]
        if x.op not in _LINEAR or len(operands) != 1:
            return False
        (x,) = operands


def _functions_of(editor: Editor, x: Tensor, admits: Callable[[Node], bool]) -> list[Node]:
    """Returns the admitted nodes that follow from `x` and constants alone, producers first."""
    known = [x]
    for tensor in known:  # it grows
        for node in editor.graph.consumers(tensor):
            is_new = node.out() not in known and len(known) <= _MOST_NODES
            is_decided = all(each in known or each.op == "Const" for each in node.inputs)
            if is_new and is_decided and admits(node) and editor.may_change(node):
                known.append(node.out())
    return [tensor.node for tensor in known[1:]]


def _values(region: Collection[Node], x: Tensor, trial: np.ndarray) -> dict[Node, np.ndarray]:
    values = {x: trial}
    for node in region:
        operands = [t.node.value if t.op == "Const" else values[t] for t in node.inputs]
        try:
            with np.errstate(all="ignore"):
                values[node.out()] = _KERNELS[node.op](node, *operands)
        except ValueError:  # it relies on the real sizes, and so is no part of a formula
            values[node.out()] = np.array(np.nan)
    return {node: values[node.out()] for node in region}


def _is_floor_at_0(node: Node) -> bool:
    """TensorFlow holds a variance there, below which only rounding could take it."""
    is_of_means = node.op == "Maximum" and any(t.op == "Mean" for t in node.inputs[0].inputs)
    return is_of_means and equals(node.inputs[1], 0)


def _has_arrays(node: Node) -> bool:
    return any(tensor.op == "Const" and tensor.node.value_shape for tensor in node.inputs)


def _is_filled(tensor: Tensor, number: float) -> bool:
    value = evaluate(tensor.inputs[1] if tensor.op == "Fill" else tensor)
    return value is not None and bool(np.all(value == number))
