"""CombinedNonMaxSuppression as one suppression for each image and class."""

from collections.abc import Callable, Sequence

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DROPPED = float(np.finfo(np.float32).min)  # the score by which the filler ranks


def _best_of_image(
    boxes: Term, scores: Term, limits: Sequence[Term], sets: int, classes: int
) -> Term:
    """Returns a row for each result: the box, score and class, and 1. The filler is zeros."""
    per_class, total, overlap, threshold = limits
    own_boxes, by_class = boxes.reshape(-1, sets * 4).split(sets, axis=1), scores.transpose(1, 0)
    found = []
    for label in range(classes):
        corners, own = own_boxes[label % sets], by_class[label]
        kept = corners.op("NonMaxSuppressionV3", own, per_class, overlap, threshold)
        rest = own.take(kept).expand(1).padded((0, 0), (0, 2)) + np.array([0, label, 1])
        found.append(corners.take(kept).joined(rest, axis=1))
    rows = found[0].joined(*found[1:]) if found[1:] else found[0]
    ranking = rows.transpose(1, 0)[4].padded((0, total), fill=_DROPPED)
    return rows.padded((0, total), (0, 0)).take(ranking.op("TopKV2", total).port(1))


def _for_each(count: Term, empty: Term, body: Callable[..., Term], *operands: Term) -> Term:
    """Returns `empty` with each row set to `body(number, *operands)`, in a loop of the graph."""
    graph, frame = count.builder.graph, {"frame_name": count.builder.scope}
    fixed = [x.op("Enter", is_constant=True, **frame) for x in (count, *operands)]
    entered = (x.op("Enter", **frame) for x in (count.constant(0), empty))
    merges = [x.op("Merge", x) for x in entered]
    goes_on = merges[0].pair("Less", fixed[0]).op("LoopCond")
    switches = [merge.op("Switch", goes_on) for merge in merges]
    taken = [switch.port(1).op("Identity").tensor for switch in switches]
    inside = Builder(graph, count.builder.scope, beside=taken[0])
    number, rows, limit, *given = (Term(inside, x) for x in (*taken, *(x.tensor for x in fixed)))
    is_own = limit.arange().pair("Equal", number).reshape(-1, 1, 1)
    for merge, value in zip(
        merges, (number + 1, is_own.choose(body(number, *given), rows)), strict=True
    ):
        graph.set_input(merge.tensor.node, 1, value.op("NextIteration").tensor)
    return switches[1].op("Exit")


@rule(op_kinds.COMBINED_SUPPRESSION, on=("openvino", "tflite"))
def _class_by_class(node: Node, boxes: Term, scores: Term, *limits: Term) -> list[Term] | None:
    batch, _, sets, _ = boxes.static_shape or [-1] * 4
    classes = (scores.static_shape or [-1])[-1]
    numbers = [value for each in limits if (value := each.value) is not None]
    if -1 in (sets, classes) or len(numbers) < len(limits):
        return None
    if node.attr("pad_per_class"):
        numbers[1] = np.minimum(numbers[1], numbers[0] * classes)

    def of_image(image: Term, boxes: Term, scores: Term) -> Term:
        own_limits = [
            image.constant(each, limit.dtype) for each, limit in zip(numbers, limits, strict=True)
        ]
        rows = _best_of_image(boxes.take(image), scores.take(image), own_limits, sets, classes)
        return rows.reshape(1, int(numbers[1]), 7)

    if batch == 1:
        rows = of_image(boxes.constant(0, np.int32), boxes, scores)
    else:
        count = scores.shape[0]
        empty = count.vector(count, int(numbers[1]), 7).op("Fill", scores.constant(0))
        rows = _for_each(count, empty, of_image, boxes, scores)
    corners = rows.window([0, 0, 0], [-1, -1, 4])
    return [
        corners.clip(0, 1) if node.attr("clip_boxes", True) else corners,
        *(rows.take(rows.constant(column, np.int32), axis=2) for column in (4, 5)),
        rows.take(rows.constant(6, np.int32), axis=2).op("Sum", 1).cast(np.int32),
    ]


@rule(op_kinds.COMBINED_SUPPRESSION, on=("onnx",))
def _with_boxes_by_class(node: Node, boxes: Term, *operands: Term) -> Sequence[Term] | None:
    """tf2onnx takes only boxes that the classes share."""
    is_shared = (boxes.static_shape or [1] * 3)[2] == 1
    return None if is_shared else _class_by_class(node, boxes, *operands)
