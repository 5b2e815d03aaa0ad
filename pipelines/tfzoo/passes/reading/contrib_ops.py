"""Writes the ops of `tf.contrib` with plain ones, so that every TensorFlow loads the result."""

from tfzoo.graph import Graph, Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.signatures import signature_of
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading.contrib import RULES
from tfzoo.passes.reading.contrib.cells import CELLS
from tfzoo.passes.reading.contrib.warps import WARPS
from tfzoo_runtime.errors import listing

_FIRST_TRANSFORM = "ImageProjectiveTransform"


@Pass.define("dropped_contrib_ops", Phase.INFERENCE, exact=True)
def replace_dropped(draft: Draft, report: Report) -> None:
    """Replaces the ops that today's TensorFlow lacks, and so could not run as the reference."""
    path = draft.path(controls=True)
    transforms = [node for node in path if node.op == _FIRST_TRANSFORM]
    for node in transforms:
        _give_output_size(draft.graph, node)
    report.fixed(transforms, f"rewritten with today's ops: {_FIRST_TRANSFORM}")
    _lower(draft, report, [n for n in path if n.op in RULES and signature_of(n.op) is None])


@Pass.define("contrib_ops", Phase.TIDYING, exact=True)
def replace_adopted(draft: Draft, report: Report) -> None:
    """Replaces the ops that TensorFlow 2 adopted, and which verification can therefore check."""
    if nodes := draft.graph.of_op(CELLS | WARPS):
        _lower(draft, report, nodes)
        draft.graph.prune(draft.outputs)


def _lower(draft: Draft, report: Report, nodes: list[Node]) -> None:
    kinds = listing(sorted({node.op for node in nodes}))
    report.fixed(apply_rules(draft.graph, RULES, nodes), f"written with plain ops: {kinds}")


def _give_output_size(graph: Graph, node: Node) -> None:
    """Makes the op its second version, which takes the size. Release 1.11's already does."""
    images, transforms, *size = node.inputs
    dtype = node.attr("dtype")
    if not size:
        add = Builder(graph, node.name, beside=images)
        size = [add("Slice", add("Shape", images), [1], [2])]
    attrs = {"dtype": dtype, "interpolation": node.attr("interpolation")}
    graph.become(node, f"{_FIRST_TRANSFORM}V2", [images, transforms, *size], **attrs)
