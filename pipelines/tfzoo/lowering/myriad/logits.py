"""Brings large logits near zero, where FP16 has the digits that a softmax needs.

At 32, FP16's step is 1/32, which a softmax turns into an error of 3%. A softmax ignores whatever is
added to all logits alike, so the dense layer before it may subtract a typical winner's logit.
"""

from dataclasses import dataclass

import numpy as np

from tfzoo.graph.openvino import Model, Node, constant_input, consumers, floats, kind, shape
from tfzoo.lowering.myriad.probe import ModelProbe
from tfzoo.lowering.myriad.ranges import Peaks
from tfzoo.passes.base import Report

_LARGEST_PLAIN_LOGIT = 16.0
_DETAIL = "A typical winner's logit is subtracted from all, which the softmax ignores."


@dataclass(frozen=True)
class _Head:
    """A dense layer whose result only a softmax reads."""

    product: Node
    bias: Node | None
    softmax: Node


def centre(model: Model, peaks: Peaks, runs: list[list[np.ndarray]], report: Report) -> bool:
    """Changes the weights of each head with large logits, and returns whether there was one.

    `runs` tell which classes win.
    """
    softmaxes = (node for node in model.get_ordered_ops() if kind(node) == "Softmax")
    large = (n for n in softmaxes if peaks.get(n.input_value(0), 0) > _LARGEST_PLAIN_LOGIT)
    heads = [head for head in map(_head_of, large) if head]
    if not heads:
        return False
    probe = ModelProbe(model)
    results = list(probe.run_each([probe.twin(head.softmax.output(0)) for head in heads], runs))
    centred = []
    for head, probabilities in zip(heads, zip(*results, strict=True), strict=True):
        classes = probabilities[0].shape[-1]
        shares = np.reshape(probabilities, (-1, classes)).mean(axis=0, dtype=np.float64)
        if np.isfinite(shares).all():
            _subtract_mean(head, shares)
            centred.append(head.softmax.get_friendly_name())
    report.fixed(centred, _DETAIL, name="fp16_logits")
    return bool(centred)


def _head_of(softmax: Node) -> _Head | None:
    logits = softmax.input_value(0)
    *others, classes = shape(logits)
    if softmax.get_attributes()["axis"] not in (-1, len(others)):
        return None
    last = logits.get_node()
    bias = last if kind(last) == "Add" else None
    product = bias.input_value(0).get_node() if bias else last
    if bias and np.shape(constant_input(bias, 1))[-1:] != (classes,):
        return None
    is_dense = kind(product) == "MatMul" and np.ndim(constant_input(product, 1)) == 2
    is_private = all(len(consumers(node.output(0))) == 1 for node in (product, last))
    return _Head(product, bias, softmax) if is_dense and is_private else None


def _subtract_mean(head: _Head, shares: np.ndarray) -> None:
    """Subtracts the mean over the classes, each weighted by its share, from weights and bias."""
    class_axes = {head.product: 0 if head.product.get_attributes()["transpose_b"] else 1}
    if head.bias:
        class_axes[head.bias] = -1
    for node, axis in class_axes.items():
        values = constant_input(node, 1)
        mean = np.average(values, axis, shares, keepdims=True)
        node.input(1).replace_source_output(floats(values - mean).output(0))
