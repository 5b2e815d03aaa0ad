"""Removes dropout: a tensor times a random mask, and the scaling that makes up for it."""

import math

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import Op, matches_at, skip
from tfzoo.graph.randomness import Mask, as_mask, scalings
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_TOLERANCE = 2e-3  # a float16 graph rounds 1 / keep this coarsely
_PRODUCT = Op("Mul", "kept", "mask")
_CHOICE = Op(op_kinds.SELECTS, "mask", "then", "otherwise")
_DROPPED = Op(op_kinds.ADDS, Op("Mul", "x", "mask"), Op("Mul", "floor", Op("Sub", "one", "mask")))
_ALPHA_DROPOUT = Op(op_kinds.ADDS, Op("Mul", "gain", _DROPPED), "shift")


@Pass.define("dropout", Phase.INFERENCE, exact=False)
def remove(draft: Draft, report: Report) -> None:
    graph, path, interpreter = draft.graph, draft.path(), draft.interpreter()
    if not any(node.op == "RandomUniform" for node in path):
        return
    members = set(path)
    removed: list[Node] = []
    unscaled: list[Node] = []
    for node in path:
        for found in matches_at(node, _ALPHA_DROPOUT):
            if mask := as_mask(found["mask"], interpreter):
                graph.become_identity(node, found["x"])
                removed += [node, mask.source]
                break
    for node in draft.path():
        masked = _masked(node, interpreter)
        if masked is None:
            continue
        kept, mask = masked
        readers = [reader for reader in graph.consumers(node) if reader in members]
        if undone := _undone(node, kept, mask, readers, interpreter):
            graph.become_identity(*undone)
            removed += [undone[0], mask.source]
        elif node.op == "Mul":
            _use_expectation(graph, node, kept, mask)
            unscaled += [node, mask.source]
        else:
            report.declined(node, "it selects at random, but does not rescale what it keeps")
    report.fixed(removed, "removed")
    report.fixed(unscaled, "the mask replaced by its mean", name="unscaled_dropout")
    if unscaled:
        report.note(
            f"The dropout at {unscaled[0].name} does not rescale what it keeps, so its mask was "
            "replaced by its mean. If inference needs another value, pin it in model.constants."
        )


def _masked(node: Node, interpreter: Interpreter) -> tuple[Tensor, Mask] | None:
    for found in matches_at(node, _PRODUCT):
        mask = as_mask(found["mask"], interpreter)
        # A mask times a number is still a mask.
        if mask and mask.keep > 0 and not _is_number(found["kept"], interpreter):
            return found["kept"], mask
    for found in matches_at(node, _CHOICE):
        if mask := as_mask(found["mask"], interpreter):
            if _is_zero(found["otherwise"], interpreter):
                return found["then"], mask
            if _is_zero(found["then"], interpreter):
                return found["otherwise"], mask._replace(keep=1 - mask.keep)
    return None


def _is_zero(tensor: Tensor, interpreter: Interpreter) -> bool:
    return skip(tensor).op == "ZerosLike" or interpreter.scalar(tensor) == 0


def _is_number(tensor: Tensor, interpreter: Interpreter) -> bool:
    value = interpreter.constant(tensor)
    return value is not None and value.ndim == 0


def _undone(
    node: Node, kept: Tensor, mask: Mask, readers: list[Node], interpreter: Interpreter
) -> tuple[Node, Tensor] | None:
    """Returns the node that ends the idiom and the tensor that enters it, if it rescales."""
    options = [(node, x, factor) for x, factor in scalings(skip(kept), interpreter)]
    options.append((node, kept, 1.0))
    for reader in readers if len(readers) == 1 else ():
        options += [(reader, kept, factor) for _, factor in scalings(reader.out(), interpreter)]
    for end, start, factor in options:
        if math.isclose(factor * mask.scale * mask.keep, 1, rel_tol=_TOLERANCE):
            return end, start
    return None


def _use_expectation(graph: Graph, node: Node, kept: Tensor, mask: Mask) -> None:
    mean = graph.constant(
        f"{node.name}/mean", mask.keep * mask.scale, node.out().dtype.numpy, beside=kept
    )
    graph.connect(node, [kept, mean])
