"""The moves between space and batch that make a dilated convolution of three dimensions."""

from functools import reduce
from operator import mul

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_MOST_AXES = 2  # that TFLite's own ops divide


def _product(like: Term, sizes: list[Term]) -> Term:
    return reduce(mul, sizes, like.constant(1))


@rule("SpaceToBatchND", on=("tflite",))
def _to_batch(node: Node, x: Term, block: Term, margins: Term) -> list[Term] | None:
    """Moves one axis at a time, so that no tensor has more than five."""
    if block.value is None or block.value.size <= _MOST_AXES:
        return None
    steps = block.value.tolist()
    rank = x.rank or len(steps) + 2
    x = x.op("Pad", margins.cast("int32").padded((1, rank - 1 - len(steps)), (0, 0)))
    sizes = x.sizes(rank)
    for axis, step in reversed(list(enumerate(steps, 1))):
        sizes[axis] //= step
        x = x.reshape(_product(sizes[0], sizes[: axis + 1]), step, -1).transpose(1, 0, 2)
        sizes[0] *= step
    return [x.reshape(*sizes)]


@rule("BatchToSpaceND", on=("tflite",))
def _to_space(node: Node, x: Term, block: Term, crops: Term) -> list[Term] | None:
    if block.value is None or block.value.size <= _MOST_AXES:
        return None
    steps = block.value.tolist()
    rank = x.rank or len(steps) + 2
    sizes = x.sizes(rank)
    for axis, step in enumerate(steps, 1):
        sizes[0] //= step
        x = x.reshape(step, _product(sizes[0], sizes[: axis + 1]), -1).transpose(1, 0, 2)
        sizes[axis] *= step
    before, after = (crops.cast("int32").transpose(1, 0)[side] for side in (0, 1))
    begin, cut = (each.padded((1, rank - 1 - len(steps))) for each in (before, before + after))
    return [x.reshape(*sizes).op("Slice", begin, x.vector(*sizes) - cut)]
