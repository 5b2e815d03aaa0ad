"""Has OpenVINO's crop treat a box that ends on the image's edge as TensorFlow does.

TensorFlow reaches the last row in steps, and gives zeros there if rounding takes it past the edge.
OpenVINO goes straight to the box's end. So such a box is made to end just outside the image.
"""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.ops.integers import exact_ratio
from tfzoo.passes.base import Pass, Phase, Report

_JUST_OUTSIDE = 2**-22


@Pass.define("crop_edges", Phase.LOWERING, exact=True)
def round_as_tensorflow(draft: GraphDraft, report: Report) -> None:
    crops = apply_rules(draft.graph, {"CropAndResize": _with_moved_ends})
    report.fixed(crops, "A point on the image's edge is rounded as in TensorFlow.")


def _with_moved_ends(
    node: Node, images: Term, boxes: Term, image_numbers: Term, size: Term
) -> list[Term] | None:
    if size.value is None or size.value.min() < 2:
        return None
    _, height, width, _ = images.sizes(4)
    last, steps = images.vector(height, width).cast(np.float32) - 1, boxes.constant(size.value - 1)
    start, end = boxes.split(2, axis=1)
    # Each product is rounded by itself, as the CPU plugin fuses only a sum that follows at once.
    first, length = (_rounded(each * last) for each in (start, end - start))
    reached = first + _rounded(exact_ratio(length, steps) * steps)
    moved = end + reached.flag("Greater", last) * _JUST_OUTSIDE
    return [images.op(node.op, start.joined(moved, axis=1), image_numbers, size, **node.attrs)]


def _rounded(product: Term) -> Term:
    return product.pair("Maximum", np.finfo(np.float32).min)
