"""Writes newer ops with those of TensorFlow 1.5, so that older releases load a frozen graph."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.shapes import infer_shapes
from tfzoo.graph.terms import Rule, Term
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.ops.combined_suppression import class_by_class
from tfzoo.lowering.tensorflow.options import FrozenGraphOptions
from tfzoo.lowering.tensorflow.releases import DEEP_SOFTMAX, OLDEST, order, release_of
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.errors import listing

# The first release to write each GraphDef version, newest first.
_WRITERS = {134: "1.15", 38: "1.14", 27: "1.12"}
_SOFTMAXES = ("Softmax", "LogSoftmax")
_LAST_OF_TENSORFLOW_1 = "1.15"


@Pass.define("older_ops", Phase.LOWERING, exact=True)
def use(draft: Lowered, report: Report) -> None:
    """Renames ops wherever that is all it takes, and decomposes only those that are newer than
    `target.oldest_tensorflow`, or else than the source."""
    graph, wanted = draft.graph, FrozenGraphOptions.of(draft.config.target).oldest_release
    kinds = {node: node.op for node in graph}
    changed = [node for node in graph if _rename(graph, node)]
    release = order(wanted or _release_of_source(graph))
    too_new = [node for node in graph if order(release_of(node.op)) > release]
    if release < order(release_of(DEEP_SOFTMAX)):
        too_new += deep_softmaxes(graph)
    changed += apply_rules(graph, _RULES, too_new)
    added = [node for node in graph if node not in kinds]  # such as one suppression for each class
    apply_rules(graph, _RULES, [node for node in added if order(release_of(node.op)) > release])
    detail = f"Written with older ops: {listing(sorted({kinds[node] for node in changed}))}."
    report.fixed(changed, detail)


def deep_softmaxes(graph: Graph) -> list[Node]:
    """Returns the softmaxes that are not known to read a matrix."""
    nodes = [node for node in graph.of_op(_SOFTMAXES) if not _is_plainly_a_matrix(node.inputs[0])]
    shapes = infer_shapes(graph.copy(nodes)) if nodes else {}
    return [node for node in nodes if len(shapes[str(node.inputs[0])] or ()) != 2]


def _is_plainly_a_matrix(tensor: Tensor) -> bool:
    tensor = skip(tensor, op_kinds.IDENTITIES | {"BiasAdd"})
    if tensor.op != "Reshape":
        return tensor.op == "MatMul"
    sizes = tensor.inputs[1].node
    if sizes.op == "Const":
        return sizes.value_shape == [2]
    return sizes.op == "Pack" and sizes.attr("N") == 2


def _release_of_source(graph: Graph) -> str:
    """Returns the oldest release that can have written the source, and 1.15 at most."""
    by_version = (name for version, name in _WRITERS.items() if graph.producer >= version)
    by_ops = (release_of(node.op) for node in graph if node.origin is None)
    newest = max([next(by_version, OLDEST), *by_ops], key=order)
    return min(newest, _LAST_OF_TENSORFLOW_1, key=order)


def _rename(graph: Graph, node: Node) -> bool:
    if node.op == "AddV2" and node.attr("T") not in ("uint16", "uint32", "uint64"):
        graph.become(node, "Add", node.inputs, **node.attrs)
    elif node.op in ("FusedBatchNormV2", "FusedBatchNormV3") and _is_first_form(graph, node):
        kept = {name: attr for name, attr in node.attrs.items() if name != "U"}
        graph.become(node, "FusedBatchNorm", node.inputs, **kept)
    elif node.op == "EnsureShape":
        graph.become_identity(node, node.inputs[0])
    else:
        return False
    return True


def _is_first_form(graph: Graph, norm: Node) -> bool:
    is_planar = len(norm.attr("data_format", "NHWC")) == 4
    return norm.attr("T") == "float32" and is_planar and not graph.consumers(norm.out(5))


def _zeros(like: Term) -> Term:
    return like.op("ZerosLike")


def _select(node: Node, condition: Term, then: Term, otherwise: Term) -> list[Term] | None:
    """The older op does not broadcast, so each operand gets the result's shape first."""
    if then.dtype.kind not in "fib":
        return None
    number = np.int32 if then.dtype.kind == "b" else then.dtype
    flags, first, second = (each.cast(number) for each in (condition, then, otherwise))
    zeros = _zeros(flags) + _zeros(first) + _zeros(second)
    chosen = (flags + zeros).cast(np.bool_).op("Select", first + zeros, second + zeros)
    return [chosen.cast(then.dtype)]


def _softmax_of_rows(node: Node, x: Term) -> list[Term]:
    return [x.reshape(-1, x.shape[-1]).op(node.op).op("Reshape", x.shape)]


def _leaky_relu(node: Node, x: Term) -> list[Term]:
    slope = node.attr("alpha", 0.2)
    return [(x * slope).pair("Maximum" if slope <= 1 else "Minimum", x)]


def _broadcast(node: Node, x: Term, shape: Term) -> list[Term] | None:
    if x.dtype.kind not in "fi":
        return None
    return [x + shape.cast(np.int32).op("Fill", x.constant(0))]


def _divide_unless_by_zero(node: Node, x: Term, divisor: Term) -> list[Term] | None:
    return _select(node, divisor.pair("Equal", 0), x.constant(0), x / divisor)


def _above(scores: Term, threshold: Term) -> Term:
    """Returns the places of the scores that exceed the threshold."""
    return scores.pair("Greater", threshold).op("Where").reshape(-1).cast(np.int32)


def _suppress(boxes: Term, scores: Term, most: Term, overlap: Term, threshold: Term) -> Term:
    places = _above(scores, threshold)
    kept = boxes.take(places).op("NonMaxSuppressionV2", scores.take(places), most, overlap)
    return places.take(kept)


def _suppression(node: Node, boxes: Term, scores: Term, *limits: Term) -> list[Term] | None:
    most, overlap, threshold, *softness = limits
    if softness and evaluate(softness[0].tensor) != 0:
        return None
    kept = _suppress(boxes, scores, most, overlap, threshold)
    count = kept.op("Size")
    results = [kept, scores.take(kept)] if softness else [kept]
    if node.attr("pad_to_max_output_size"):
        results = [each.padded((0, most - count)) for each in results]
    return results if node.op == "NonMaxSuppressionV3" else [*results, count]


def _batched_product(node: Node, a: Term, b: Term) -> list[Term] | None:
    """The older op does not broadcast, so each operand gets the other's leading axes first."""
    if a.dtype != b.dtype:
        return None

    def zeros_by_matrix(x: Term) -> Term:
        return _zeros(x).op("Sum", [-2, -1], keep_dims=True)

    adjoints = {name: node.attr(name, False) for name in ("adj_x", "adj_y")}
    return [(a + zeros_by_matrix(b)).op("BatchMatMul", b + zeros_by_matrix(a), **adjoints)]


_RULES: dict[str, Rule] = {
    "SelectV2": _select,
    **dict.fromkeys(_SOFTMAXES, _softmax_of_rows),
    op_kinds.COMBINED_SUPPRESSION: class_by_class,
    "LeakyRelu": _leaky_relu,
    "BroadcastTo": _broadcast,
    "DivNoNan": _divide_unless_by_zero,
    "ClipByValue": lambda node, x, low, high: [x.clip(low, high)],
    **{f"NonMaxSuppressionV{version}": _suppression for version in (3, 4, 5)},
    **dict.fromkeys(("BatchMatMulV2", "BatchMatMulV3"), _batched_product),
}
