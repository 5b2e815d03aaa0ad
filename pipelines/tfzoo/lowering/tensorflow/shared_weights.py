"""Stores once the weights that folding has copied, so that a frozen graph does not outgrow them.

Layers that share a kernel each get a copy with their own batch norm folded in, and a tied
projection gets a transposed one. TensorFlow computes these again as it loads the graph.
"""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.builder import Builder
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report

_SMALLEST = 1024  # elements; below this, the further nodes save little or nothing
_SAMPLED = 16  # rows and columns from which a kernel is recognised


@Pass.define("shared_weights", Phase.LOWERING, exact=True)
def share(draft: GraphDraft, report: Report) -> None:
    """Makes each copy of a kernel a product with the first, or its transpose."""
    graph = draft.graph
    first: dict[tuple[tuple[int, ...], bytes], Node] = {}
    for node in graph.of_op("Const"):
        shape = node.value_shape
        if len(shape) < 2 or np.prod(shape) < _SMALLEST or node.attr("dtype") != "float32":
            continue
        if node.controls:  # it belongs to a loop or a branch
            continue
        add, value = Builder(graph, node.name), node.value
        original = first.setdefault(_signs(value), node)
        if original is not node:
            if (gains := _gains(original.value, value)) is not None:
                graph.become(node, "Mul", [original.out(), add.constant(gains)])
        elif value.ndim == 2:
            original = first.get(_signs(value.T), node)
            if original is not node and np.array_equal(original.value, value.T):
                order = add.tensor([1, 0])
                graph.become(node, "Transpose", [original.out(), order])
                del first[_signs(value)]


def _channels(kernel: np.ndarray) -> tuple[int, ...]:
    """Returns the sizes of the axes of its outputs, which are two in a depthwise kernel."""
    return kernel.shape[-2:] if kernel.ndim == 4 and kernel.shape[-1] == 1 else kernel.shape[-1:]


def _columns(kernel: np.ndarray) -> np.ndarray:
    return kernel.reshape(-1, np.prod(_channels(kernel)))


def _signs(kernel: np.ndarray) -> tuple[tuple[int, ...], bytes]:
    """Returns a key that a gain on each output channel does not change."""
    negative = np.signbit(_columns(kernel)[:_SAMPLED, :_SAMPLED])
    return kernel.shape, (negative ^ negative[0]).tobytes()


def _gains(original: np.ndarray, copy: np.ndarray) -> np.ndarray | None:
    """Returns the gain on each channel that makes the copy of the original, if there is one."""
    before, after = _columns(original), _columns(copy)
    largest = np.abs(before).argmax(axis=0), np.arange(before.shape[1])
    with np.errstate(all="ignore"):
        gains = np.nan_to_num(after[largest] / before[largest])
        fits = np.allclose(before * gains, after, rtol=1e-6, atol=np.finfo(np.float32).tiny)
    return gains.reshape(_channels(copy)) if fits else None
