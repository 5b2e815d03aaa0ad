"""Reductions that a converter lacks, or takes for something else."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.interpreter import equals
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_USUAL_EPSILON = np.float32(1e-12)


@rule("Mean", "Max", "Min", "Prod", "All", "Any", on=("onnx", "openvino"))
def _along_no_axis(node: Node, x: Term, axes: Term) -> list[Term] | None:
    """To ONNX, no axes mean all axes. OpenVINO may write a file that it cannot read."""
    return [x] if (listed := axes.value) is not None and not listed.size else None


@rule("EuclideanNorm", on=("onnx", "tflite"))
def _length(node: Node, x: Term, axes: Term) -> list[Term]:
    return [(x * x).op("Sum", axes, **node.attrs).op("Sqrt")]


@rule("L2Loss", on=("onnx",))
def _half_sum_of_squares(node: Node, x: Term) -> list[Term]:
    return [(x * x).reshape(-1).op("Sum", 0) * 0.5]


@rule(
    "Sum",
    on=("tflite",),
    fix="tflite_l2_norm",
    detail="Kept from TFLite's L2_NORMALIZATION, which has one axis and a fixed epsilon.",
)
def _unfused_norm(node: Node, x: Term, axes: Term) -> list[Term] | None:
    """A Relu changes no sum of squares, and hides the pattern from the converter."""
    squares = skip(x.tensor)
    is_product = squares.op == "Mul" and len(set(map(skip, squares.inputs))) == 1
    is_power = squares.op == "Pow" and equals(squares.inputs[1], 2)
    if x.dtype.kind != "f" or not (squares.op == "Square" or is_product or is_power):
        return None
    along_last = axes.value is not None and axes.value.ravel().tolist() in (
        [-1],
        [(x.rank or 0) - 1],
    )
    if along_last and all(map(_is_usual_floor, node.readers)):
        return None
    return [x.op("Sum", axes, **node.attrs).op("Relu")]


def _is_usual_floor(node: Node) -> bool:
    return node.op == "Maximum" and equals(node.inputs[1], _USUAL_EPSILON)


@rule("InvertPermutation", on=("onnx", "tflite"))
def _inverse_permutation(node: Node, x: Term) -> list[Term]:
    return [(-x).op("TopKV2", x.shape[0]).port(1).cast(x.dtype)]


@rule("ArgMax", "ArgMin", on=("onnx",))
def _first_flag(node: Node, x: Term, axis: Term) -> list[Term] | None:
    if x.dtype.kind != "b":
        return None
    return [x.cast(np.int32).op(node.op, axis, output_type=node.out().dtype)]
