"""The moves between space and batch, such as make a dilated convolution of three dimensions."""

from functools import reduce
from operator import mul

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_MOST_AXES = 2  # that TFLite's own ops divide


def _product(like: Term, sizes: list[Term]) -> Term:
    return reduce(mul, sizes, like.constant(1))


def _unusual_steps(x: Term, block: Term) -> list[int]:
    """Returns nothing where TFLite's own op serves, as it does before one axis of channels."""
    if block.value is None:
        return []
    is_usual = block.value.size <= _MOST_AXES and x.rank in (None, block.value.size + 2)
    return [] if is_usual else list(block.value.tolist())


@rule("SpaceToBatchND", on=("tflite",))
def _to_batch(node: Node, x: Term, block: Term, margins: Term) -> list[Term] | None:
    """Moves one axis at a time, so that no tensor has more than five."""
    if not (steps := _unusual_steps(x, block)):
        return None
    rank = x.rank or len(steps) + 2
    x = x.op("Pad", margins.cast(np.int32).padded((1, rank - 1 - len(steps)), (0, 0)))
    sizes = x.sizes(rank)
    for axis, step in reversed(list(enumerate(steps, 1))):
        sizes[axis] //= step
        x = x.reshape(_product(sizes[0], sizes[: axis + 1]), step, -1).transpose(1, 0, 2)
        sizes[0] *= step
    return [x.reshape(*sizes)]


@rule("BatchToSpaceND", on=("tflite",))
def _to_space(node: Node, x: Term, block: Term, crops: Term) -> list[Term] | None:
    if not (steps := _unusual_steps(x, block)):
        return None
    rank = x.rank or len(steps) + 2
    sizes = x.sizes(rank)
    for axis, step in enumerate(steps, 1):
        sizes[0] //= step
        x = x.reshape(step, _product(sizes[0], sizes[: axis + 1]), -1).transpose(1, 0, 2)
        sizes[axis] *= step
    before, after = (crops.cast(np.int32).transpose(1, 0)[side] for side in (0, 1))
    begin, cut = (each.padded((1, rank - 1 - len(steps))) for each in (before, before + after))
    return [x.reshape(*sizes).op("Slice", begin, x.vector(*sizes) - cut)]
