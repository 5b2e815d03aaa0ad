"""Rewrites ops and attributes that TensorFlow has dropped, or that once meant something else."""

from collections.abc import Callable

import numpy as np

from tfzoo.graph import Graph, Node, op_kinds, shape_attr
from tfzoo.graph.builder import Builder
from tfzoo.graph.node import RECORDED_SHAPES
from tfzoo.graph.terms import Term
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21
_RENAMED = {
    "Inv": "Reciprocal",
    "PlaceholderV2": "Placeholder",
    "AccumulateNV2": "AddN",
    **{
        f"Batch{op}": op
        for op in op_kinds.named(
            "MatrixDiag MatrixDiagPart MatrixSetDiag MatrixBandPart MatrixInverse MatrixSolve "
            "MatrixDeterminant MatrixTriangularSolve Cholesky FFT IFFT FFT2D IFFT2D FFT3D IFFT3D"
        )
    },
}


@Pass.define("legacy_ops", Phase.READING, exact=True)
def modernise(draft: Draft, report: Report) -> None:
    graph = draft.graph
    changed = []
    # Old writers stored any shape with an open size as an empty one, and kept the true one apart.
    old = graph.producer <= _LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS
    unshaped = ("Variable", "Placeholder") if old else ("Variable",)
    for node in graph:
        if node.op in unshaped and not node.attr("shape"):
            node.attrs["shape"] = shape_attr((node.attr(RECORDED_SHAPES) or [None])[0])
        elif node.op in _RENAMED:
            graph.become(node, _RENAMED[node.op], node.inputs, **node.attrs)
            changed.append(node)
        elif node.op in _REWRITES:
            _REWRITES[node.op](graph, node)
            changed.append(node)
    report.fixed_if_needed(changed, "rewritten with today's ops")


def _global_normalisation(graph: Graph, node: Node) -> None:
    add = Builder(graph, node.name, beside=node.inputs[2])
    x, mean, variance, offset, scale = (Term(add, tensor) for tensor in node.inputs)
    gain = (variance + node.attr("variance_epsilon")).op("Rsqrt")
    if node.attr("scale_after_normalization"):
        gain *= scale
    graph.become(node, "Add", [((x - mean) * gain).tensor, offset.tensor])


def _top_k(graph: Graph, node: Node) -> None:
    count = graph.constant(f"{node.name}/k", node.attr("k"), np.int32, beside=node.inputs[0])
    graph.become(node, "TopKV2", [node.inputs[0], count], T=node.attr("T"), sorted=True)


def _quantise_and_back(graph: Graph, node: Node) -> None:
    (x,) = node.inputs
    limits = [
        graph.constant(f"{node.name}/{name}", node.attr(name, 0.0), x.dtype.numpy, beside=x)
        for name in ("input_min", "input_max")
    ]
    kept = {name: value for name, value in node.attrs.items() if not name.startswith("input_")}
    graph.become(node, "QuantizeAndDequantizeV2", [x, *limits], **kept)


def _concat(graph: Graph, node: Node) -> None:
    axis, *parts = node.inputs
    graph.become(node, "ConcatV2", [*parts, axis], T=node.attr("T"), N=len(parts))


def _bias_add(graph: Graph, node: Node) -> None:
    graph.become(node, "BiasAdd", node.inputs, T=node.attr("T"))


def _accumulated_sum(graph: Graph, node: Node) -> None:
    """Replaces the temporary variable into which tf.accumulate_n once added."""
    terms = [control.inputs[1] for control in node.controls if control.op == "AssignAdd"]
    if terms:
        graph.become(node, "AddN", terms, T=node.attr("T"), N=len(terms))
        graph.connect(node, controls=[])


def _initialised(graph: Graph, node: Node) -> None:
    graph.become_constant(node, np.array(True))


_REWRITES: dict[str, Callable[[Graph, Node], None]] = {
    "BatchNormWithGlobalNormalization": _global_normalisation,
    "TopK": _top_k,
    "QuantizeAndDequantize": _quantise_and_back,
    "Concat": _concat,
    "BiasAddV1": _bias_add,
    "DestroyTemporaryVariable": _accumulated_sum,
    "IsVariableInitialized": _initialised,
    "VarIsInitializedOp": _initialised,
}
