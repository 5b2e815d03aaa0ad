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


@rule("UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMax", on=("onnx",))
def _unsorted_groups(node: Node, rows: Term, groups: Term, count: Term) -> list[Term]:
    """Gives the rows of negative groups a further one, as tf2onnx would count them from the end.

    It also makes an empty group's maximum infinite, where TensorFlow's is the least float.
    """
    count = count.cast(groups.dtype)
    groups = groups.pair("Less", 0).choose(count, groups)
    kept = rows.op(node.op, groups, count + 1).take(count.cast(np.int32).arange())
    is_open_below = node.op.endswith("Max") and rows.dtype.kind == "f"
    return [kept.pair("Maximum", np.finfo(rows.dtype).min) if is_open_below else kept]


@rule("SegmentMax", on=("onnx", "tflite"))
@rule("SegmentSum", "SegmentProd", on=("tflite",))
def _sorted_groups(node: Node, rows: Term, groups: Term) -> list[Term] | None:
    """An empty group stops TFLite. Its maximum is zero, which tf2onnx gets wrong."""
    groups = groups.cast(np.int32)
    count = groups.joined(groups.vector(-1)).op("Max", 0) + 1
    reduced = rows.op(f"Unsorted{node.op}", groups, count)
    if node.op != "SegmentMax":
        return [reduced]
    lowest = (np.finfo if rows.dtype.kind == "f" else np.iinfo)(rows.dtype).min
    return [reduced.pair("Equal", lowest).choose(0, reduced)]
