"""Remove dropout: a tensor times a random mask, and the scaling that makes up for it."""

import math

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.evaluate import Evaluator
from tfzoo.graph.match import Op, matches, skip
from tfzoo.graph.randomness import Mask, as_mask, scalings
from tfzoo.passes.work import Work

_TOLERANCE = 2e-3  # a float16 graph rounds 1 / keep this coarsely
_DROPPED = Op(op_kinds.ADDS, Op("Mul", "x", "mask"), Op("Mul", "floor", Op("Sub", "one", "mask")))
_ALPHA_DROPOUT = Op(op_kinds.ADDS, Op("Mul", "gain", _DROPPED), "shift")


def apply(work: Work) -> None:
    graph, path, evaluator = work.graph, work.path(), work.evaluator()
    if not any(node.op == "RandomUniform" for node in path):
        return
    members = set(path)
    removed: list[Node] = []
    unscaled: list[Node] = []
    for node in path:
        for found in matches(node.out(), _ALPHA_DROPOUT) if node.op in op_kinds.ADDS else ():
            if mask := as_mask(found["mask"], evaluator):
                graph.become_identity(node, found["x"])
                removed += [node, mask.source]
                break
    for node in work.path():
        masked = _masked(node, evaluator)
        if masked is None:
            continue
        kept, mask = masked
        readers = [reader for reader in graph.consumers(node) if reader in members]
        if undone := _undone(node, kept, mask, readers, evaluator):
            graph.become_identity(*undone)
            removed += [undone[0], mask.source]
        elif node.op == "Mul":
            _use_expectation(graph, node, kept, mask)
            unscaled += [node, mask.source]
    work.report("dropout", removed, True, "removed")
    work.report("unscaled_dropout", unscaled, True, "the mask replaced by its mean")
    if unscaled:
        work.notes.append(
            f"The dropout at {unscaled[0].name} does not rescale what it keeps, so its mask was "
            "replaced by its mean. If inference needs another value, pin it in model.constants."
        )


def _masked(node: Node, evaluator: Evaluator) -> tuple[Tensor, Mask] | None:
    if node.op == "Mul":
        for kept, other in (node.inputs, node.inputs[::-1]):
            mask = as_mask(other, evaluator)
            # A mask times a number is still a mask.
            if mask and mask.keep > 0 and not _is_number(kept, evaluator):
                return kept, mask
    elif node.op in op_kinds.SELECTS and (mask := as_mask(node.inputs[0], evaluator)):
        for side, keep in ((1, mask.keep), (2, 1 - mask.keep)):
            dropped = skip(node.inputs[3 - side])
            if dropped.op == "ZerosLike" or evaluator.scalar(dropped) == 0:
                return node.inputs[side], mask._replace(keep=keep)
    return None


def _is_number(tensor: Tensor, evaluator: Evaluator) -> bool:
    value = evaluator(tensor)
    return value is not None and value.ndim == 0


def _undone(
    node: Node, kept: Tensor, mask: Mask, readers: list[Node], evaluator: Evaluator
) -> tuple[Node, Tensor] | None:
    """The node that ends the idiom and the tensor that enters it, if the scaling is 1 / keep."""
    options = [(node, x, factor) for x, factor in scalings(skip(kept), evaluator)]
    options.append((node, kept, 1.0))
    for reader in readers if len(readers) == 1 else ():
        options += [(reader, kept, factor) for _, factor in scalings(reader.out(), evaluator)]
    for end, start, factor in options:
        if math.isclose(factor * mask.scale * mask.keep, 1, rel_tol=_TOLERANCE):
            return end, start
    return None


def _use_expectation(graph: Graph, node: Node, kept: Tensor, mask: Mask) -> None:
    mean = graph.constant(
        f"{node.name}/mean", mask.keep * mask.scale, node.out().dtype.numpy, beside=kept
    )
    graph.connect(node, [kept, mean])
