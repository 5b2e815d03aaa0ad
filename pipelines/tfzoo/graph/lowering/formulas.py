"""Ops that are a short formula of others."""

import numpy as np

from tfzoo.graph.lowering.terms import Rule, Term
from tfzoo.graph.node import Node


def _cross_entropy(node: Node, logits: Term, labels: Term) -> list[Term]:
    """Returns the loss and its gradient. Language models give the first as a sentence's score."""
    loss = (logits.op("LogSoftmax") * labels).op("Sum", 1).op("Neg")
    return [loss, logits.op("Softmax") - labels]


def _sparse_cross_entropy(node: Node, logits: Term, labels: Term) -> list[Term]:
    classes = logits.shape[1].arange()
    one_hot = labels.cast(np.int32).expand(1).flag("Equal", classes, logits.dtype)
    return _cross_entropy(node, logits, one_hot)


def _square_blocks(node: Node, images: Term, margins: Term) -> list[Term]:
    return [images.op(f"{node.op}ND", [node.attr("block_size")] * 2, margins.cast(np.int32))]


def _normal_draws(node: Node, shape: Term) -> list[Term]:
    """Returns draws of the same law, made from uniform ones by the Box-Muller transform."""
    shape = shape.cast(np.int32)
    seeds = {name: node.attr(name, 0) for name in ("seed", "seed2")}
    pairs = shape.vector(2).joined(shape).op("RandomUniform", dtype=np.float32, **seeds)
    radius = ((1 - pairs[0]).op("Log") * -2).op("Sqrt")
    return [(radius * (pairs[1] * (2 * np.pi)).op("Cos")).cast(node.attr("dtype").numpy)]


FORMULAS: dict[str, Rule] = {
    "SoftmaxCrossEntropyWithLogits": _cross_entropy,
    "SparseSoftmaxCrossEntropyWithLogits": _sparse_cross_entropy,
    "SpaceToBatch": _square_blocks,
    "BatchToSpace": _square_blocks,
    "RandomStandardNormal": _normal_draws,
    **dict.fromkeys(("GuaranteeConst", "DeepCopy"), lambda node, x: [x]),
}
