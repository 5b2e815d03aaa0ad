"""The anchors and the box coder of an SSD, measured from its decoding."""

from dataclasses import dataclass

import numpy as np

from tfzoo.detector.boxes import decode
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.suppression import Suppression
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.match import skip


@dataclass(frozen=True)
class Heads:
    """The two tensors in which the layers end, by name, and what turns them into boxes."""

    encodings: str  # four numbers for each anchor: y, x, height, width
    scores: str  # after the score function
    has_background: bool  # as the first of each anchor's scores
    anchors: np.ndarray  # one box for each
    scales: np.ndarray  # the box coder divides the four encodings by these


def read_heads(tracer: Tracer, suppression: Suppression) -> Heads:
    """Returns the heads that lead to a suppression, or raises NotUnderstood."""
    _, count, boxes_per_anchor, _ = tracer.shape(suppression.boxes)
    if boxes_per_anchor != 1:
        raise NotUnderstood("each class has boxes of its own")
    encodings = encodings_before(tracer, suppression.boxes, count)

    def decoded(values: np.ndarray) -> np.ndarray:
        given = values.astype(np.float32).reshape(tracer.shape(encodings))
        return tracer.probe({encodings: given}).value(suppression.boxes).reshape(count, 4)

    anchors, moved = decoded(np.zeros((count, 4))), decoded(np.ones((count, 4)))
    sizes, grown = (boxes[:, 2:] - boxes[:, :2] for boxes in (anchors, moved))
    with np.errstate(all="ignore"):
        shift = (moved[:, :2] + grown / 2 - anchors[:, :2] - sizes / 2) / sizes
        scales = 1 / np.nanmedian(np.hstack([shift, np.log(grown / sizes)]), axis=0)
    trial = np.random.default_rng(0).normal(size=(count, 4))
    if not np.allclose(decoded(trial), decode(trial, anchors, scales), rtol=1e-3, atol=1e-4):
        raise NotUnderstood("the boxes are not decoded as the Faster R-CNN box coder does it")

    whole = _with_background(tracer, suppression.scores)
    scores = whole or suppression.scores
    return Heads(str(encodings), str(scores), whole is not None, anchors, scales.round(3))


def encodings_before(tracer: Tracer, boxes: Tensor, count: int) -> Tensor:
    """Returns the nearest tensor of four numbers an anchor, above the sizes' exponential."""
    near = tracer.graph.ancestors([boxes], stop=lambda node: node.op == "Exp")
    exponentials = [node for node in near if node.op == "Exp" and tracer.varies(node.out())]
    if not exponentials:
        raise NotUnderstood("the boxes are not decoded as the Faster R-CNN box coder does it")
    tensor = exponentials[0].out()
    while tracer.shape(tensor) not in ((count, 4), (1, count, 4)):
        varying = [operand for operand in tensor.inputs if tracer.varies(operand)]
        if len(varying) != 1:
            raise NotUnderstood(f"no box encodings lead to {exponentials[0].name}")
        tensor = varying[0]
    return skip(tensor, op_kinds.IDENTITIES | op_kinds.RESHAPES)


def _with_background(tracer: Tracer, scores: Tensor) -> Tensor | None:
    """Returns the tensor from which the scores are cut by dropping its first class."""
    cut = skip(scores, op_kinds.IDENTITIES | op_kinds.RESHAPES)
    if cut.op not in ("Slice", "StridedSlice"):
        return None
    whole = cut.inputs[0]
    trial = np.random.default_rng(0).random(tracer.shape(whole), np.float32)
    drops_first = np.array_equal(tracer.probe({whole: trial}).value(scores), trial[..., 1:])
    return whole if drops_first else None
