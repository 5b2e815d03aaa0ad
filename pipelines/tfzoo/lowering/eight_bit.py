"""Computes in floats what TensorFlow 1's graph tools rewrote with 8-bit ops.

Those ops choose each activation's range anew at every call, which no other runtime does. The
weights keep their 8-bit values, and a fixed range still clips.
"""

from dataclasses import replace

import numpy as np

from tfzoo.data.choice import open_dataset
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import Lowered
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.comparison.values import FLOAT16_TOLERANCE

_OF_TWO = op_kinds.named("Conv2D MatMul BiasAdd Add Mul")
_OF_ONE = op_kinds.named("Relu Relu6 MaxPool AvgPool Reshape ResizeBilinear")
_OPTIONS = op_kinds.named(
    "strides padding dilations ksize transpose_a transpose_b align_corners half_pixel_centers"
)


class _NotUnderstood(Exception):
    """An 8-bit tensor comes from another op, or is read with another range than it was given."""


@Pass.define("eight_bit_ops", Phase.ADAPTING, exact=False)
def to_floats(draft: Lowered, report: Report) -> None:
    frozen = draft.frozen
    if not frozen.graph.of_op("Dequantize"):
        return
    graph, reference = frozen.graph.copy(), frozen.reference.copy()
    weights, activations = _replace(graph, frozen.output_names)
    kept = [*frozen.output_names, *(f"{port.placeholder}:0" for port in frozen.inputs)]
    if activations:
        _replace(reference, frozen.output_names)
        reference.prune(map(reference.tensor, kept))
        _report_gap(draft, reference, report)
        frozen = replace(frozen, reference=reference, unresized_reference=None)
    graph.prune(map(graph.tensor, kept))
    report.fixed(weights, "Stored as floats.", name="eight_bit_weights", exact=True)
    report.fixed(activations, "Computed in floats, without rounding to 8 bits.")
    draft.restart_from(replace(frozen, graph=graph))


def _report_gap(draft: Lowered, in_floats: Graph, report: Report) -> None:
    """Verification has the floats for its reference, so only this compares them with the source."""
    from tfzoo.tf import run_graph

    sample = open_dataset(draft.frozen, draft.config).sample(0, draft.inputs)
    feeds = {f"{port.placeholder}:0": sample[port.tensor] for port in draft.inputs}
    names = draft.frozen.output_names
    before, after = (run_graph(g, names, feeds) for g in (draft.frozen.reference, in_floats))
    gap = max(_relative_gap(before[name], after[name]) for name in names)
    text = (
        "The source computes with TensorFlow 1's 8-bit ops. The result keeps their weights but "
        f"computes in floats. Without their rounding, a sample's outputs move by {gap:.1%} (RMS)."
    )
    if gap <= (draft.config.verify.tolerance or FLOAT16_TOLERANCE):
        report.note(text)
        return
    accept = {"verify.tolerance": float(np.ceil(gap * 100)) / 100}
    answers = [Alternative.of("accept that difference", accept)] if np.isfinite(gap) else []
    otherwise = "Or convert the float graph that this one was made from, or use target=frozen_pb."
    report.ask(Doubt.between("eight_bit", text, answers, otherwise))


def _relative_gap(wanted: np.ndarray, got: np.ndarray) -> float:
    if wanted.shape != got.shape:
        return np.inf
    if wanted.dtype.kind not in "fiu":
        return float(np.mean(wanted != got))
    wanted, got = wanted.astype(np.float64), got.astype(np.float64)
    return float(np.linalg.norm(got - wanted) / (np.linalg.norm(wanted) or 1))


def _replace(graph: Graph, outputs: list[str]) -> tuple[list[Node], list[Node]]:
    """Returns the Dequantize nodes that it replaced: those of constants, and the others."""
    path = graph.ancestors(map(graph.tensor, outputs))
    contexts, floats = Contexts(path), _Floats(graph)
    weights: list[Node] = []
    activations: list[Node] = []
    for node in path:
        if node.op != "Dequantize" or node.attr("dtype", "float32") != "float32":
            continue
        options = {"mode": node.attr("mode", "MIN_COMBINED"), "axis": node.attr("axis", -1)}
        options["narrow_range"] = node.attr("narrow_range", False)
        floats.beside = node.inputs[0] if contexts.running(node) else None
        try:
            value = floats.of(*node.inputs, **options)
        except _NotUnderstood:
            continue
        (weights if skip(node.inputs[0]).op == "Const" else activations).append(node)
        graph.become_identity(node, value.tensor)
    return weights, activations


class _Floats:
    """Adds, once each, the float tensors for which 8-bit ones stand."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._made: dict[Node, Term] = {}
        self.beside: Tensor | None = None  # for constants in a loop or a branch

    def of(self, levels: Tensor, low: Tensor, high: Tensor, **options: object) -> Term:
        node = skip(levels).node
        add = Builder(self._graph, f"{node.name}/float", self.beside)
        options = {"mode": "MIN_FIRST"} | options
        if node.op == "Const":
            return Term(add, add.constant(_dequantised(node, low, high, options)))
        is_alike = (node.attr("mode") == "SCALED") == (options["mode"] == "SCALED")
        if (skip(low), skip(high)) != (node.out(1), node.out(2)) or not is_alike:
            raise _NotUnderstood
        if node not in self._made:
            self._made[node] = self._computed(node, add)
        return self._made[node]

    def _computed(self, node: Node, add: Builder) -> Term:
        op, inputs = node.op.removeprefix("Quantized"), node.inputs
        options = {name: value for name, value in node.attrs.items() if name in _OPTIONS}
        if op == "QuantizeV2":
            return _within_range(node, *(Term(add, each) for each in inputs))
        if op == "QuantizeDownAndShrinkRange":
            return self.of(*inputs)
        if op == "Requantize":
            x, low, high = self.of(*inputs[:3]), Term(add, inputs[3]), Term(add, inputs[4])
            is_measured = inputs[3].op == "RequantizationRange" and inputs[3].inputs == inputs[:3]
            return x if is_measured else x.clip(low, high)
        if op in _OF_TWO:
            first, second = self.of(inputs[0], *inputs[2:4]), self.of(inputs[1], *inputs[4:6])
            return Term(add, add(op, first.tensor, second.tensor, **options))
        if op in _OF_ONE:
            x = self.of(inputs[0], *inputs[-2:])
            return Term(add, add(op, x.tensor, *inputs[1:-2], **options))
        if op == "Concat":
            count = node.attr("N")
            parts = [self.of(*inputs[1 + n :: count]).tensor for n in range(count)]
            return Term(add, add("ConcatV2", *parts, inputs[0]))
        if op == "BatchNormWithGlobalNormalization":
            triples = (inputs[first : first + 3] for first in range(0, len(inputs), 3))
            x, mean, variance, offset, scale = (self.of(*each) for each in triples)
            gain = (variance + node.attr("variance_epsilon")).op("Rsqrt")
            gain = gain * scale if node.attr("scale_after_normalization") else gain
            return (x - mean) * gain + offset
        raise _NotUnderstood


def _within_range(node: Node, x: Term, low: Term, high: Term) -> Term:
    """The op widens its range to hold zero."""
    ends = [skip(each.tensor) for each in (low, high)]
    if [end.op for end in ends] == ["Min", "Max"]:
        measured = {skip(end.inputs[0], {"Identity", "Reshape"}) for end in ends}
        if measured == {skip(x.tensor, {"Identity", "Reshape"})}:
            return x
    if node.attr("mode") == "SCALED" or node.attr("axis", -1) != -1:
        raise _NotUnderstood
    return x.clip(low.pair("Minimum", 0), high.pair("Maximum", 0))


def _dequantised(constant: Node, low: Tensor, high: Tensor, options: dict) -> np.ndarray:
    from tfzoo.tf import tf

    limits = {"min_range": evaluate(low), "max_range": evaluate(high)}
    if any(limit is None for limit in limits.values()):
        raise _NotUnderstood
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        levels = tf.constant(constant.value, tf.as_dtype(constant.attr("dtype").number))
        return np.asarray(session.run(tf.raw_ops.Dequantize(input=levels, **limits, **options)))
