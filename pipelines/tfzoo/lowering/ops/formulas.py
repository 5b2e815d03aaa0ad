"""Ops that are a short formula of others."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(node: Node, logits: Term, labels: Term) -> list[Term]:
    """Returns the loss and its gradient. Language models give the first as a sentence's score."""
    loss = (logits.op("LogSoftmax") * labels).op("Sum", 1).op("Neg")
    return [loss, logits.op("Softmax") - labels]


@rule("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(node: Node, logits: Term, labels: Term) -> list[Term]:
    classes = logits.shape[1].arange()
    one_hot = labels.cast(np.int32).expand(1).flag("Equal", classes, logits.dtype)
    return _cross_entropy(node, logits, one_hot)


@rule("SpaceToBatch", "BatchToSpace")
def _square_blocks(node: Node, images: Term, margins: Term) -> list[Term]:
    return [images.op(f"{node.op}ND", [node.attr("block_size")] * 2, margins.cast(np.int32))]


@rule("RandomStandardNormal")
def _normal_draws(node: Node, shape: Term) -> list[Term]:
    """Returns draws of the same distribution, from uniform ones by the Box-Muller transform."""
    shape = shape.cast(np.int32)
    seeds = {name: node.attr(name, 0) for name in ("seed", "seed2")}
    pairs = shape.vector(2).joined(shape).op("RandomUniform", dtype=np.float32, **seeds)
    radius = ((1 - pairs[0]).op("Log") * -2).op("Sqrt")
    return [(radius * (pairs[1] * (2 * np.pi)).op("Cos")).cast(node.attr("dtype").numpy)]


@rule("Multinomial")
def _categorical_draws(node: Node, logits: Term, count: Term) -> list[Term]:
    """Returns draws of the same distribution, as the largest of the logits plus Gumbel noise.

    OpenVINO's own op overflows on large logits, and then always draws class 0.
    """
    batch, classes = logits.sizes(2)
    seeds = {name: node.attr(name, 0) for name in ("seed", "seed2")}
    shape = batch.vector(batch, count.reshape(), classes)
    uniform = shape.op("RandomUniform", dtype=np.float32, **seeds)
    noisy = logits.cast(np.float32).expand(1) - uniform.op("Log").op("Neg").op("Log")
    return [noisy.op("ArgMax", 2, output_type=node.out().dtype)]


@rule("Cumprod")
def _running_product(node: Node, x: Term, axis: Term) -> list[Term] | None:
    """Sums logarithms, and counts the zeros and the negative factors apart."""
    if x.dtype.kind != "f":
        return None

    def running_sum(terms: Term) -> Term:
        options = {name: node.attr(name, False) for name in ("exclusive", "reverse")}
        return terms.op("Cumsum", axis.cast(np.int32), **options)

    is_zero = x.flag("Equal", 0)
    magnitude = running_sum((x.op("Abs") + is_zero).op("Log")).op("Exp")
    sign = 1 - running_sum(x.flag("Less", 0)).pair("FloorMod", 2) * 2
    return [magnitude * sign * running_sum(is_zero).flag("Equal", 0)]


@rule("InTopK", "InTopKV2")
def _is_among_best(node: Node, scores: Term, targets: Term, k: Term | None = None) -> list[Term]:
    is_target = targets.cast(np.int32).expand(1).flag("Equal", scores.shape[1].arange(), np.float32)
    own = (scores * is_target).op("Sum", 1, keep_dims=True)
    better = scores.flag("Greater", own, np.int32).op("Sum", 1)
    return [better.pair("Less", node.attr("k") if k is None else k.cast(np.int32))]


@rule("LowerBound", "UpperBound")
def _sorted_place(node: Node, rows: Term, values: Term) -> list[Term]:
    before = "Less" if node.op == "LowerBound" else "LessEqual"
    return [rows.expand(1).flag(before, values.expand(2), node.out().dtype.numpy).op("Sum", 2)]


@rule("GuaranteeConst", "DeepCopy")
def _identity(node: Node, x: Term) -> list[Term]:
    return [x]
