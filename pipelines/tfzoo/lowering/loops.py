"""Takes out the loops and conditionals that static shapes decide."""

from tfzoo.graph import op_kinds
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.input_shapes import with_one_sample
from tfzoo.lowering.recurrence.lifting import lift_loops
from tfzoo.lowering.recurrence.unrolling import UNROLLED, unroll
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.batch import static_branches

_MOST_UNROLLED_NODES = 50_000  # a converter takes minutes over more


@Pass.define("static_branches", Phase.LOWERING, exact=True)
def fold_branches(draft: GraphDraft, report: Report) -> None:
    if draft.graph.of_op(op_kinds.SWITCHES):
        report.fixed(static_branches.fold(draft.graph, draft.ends), static_branches.DETAIL)


@Pass.define("unrolled_loops", Phase.LOWERING, exact=True)
def unroll_bounded(draft: GraphDraft, report: Report) -> None:
    """Unrolls the recurrent layers, if each has a fixed number of iterations."""
    if not draft.graph.of_op("LoopCond"):
        return
    inputs = draft.inputs
    lifted = lift_loops(draft.graph, inputs, draft.outputs)
    if lifted.declined and (single := with_one_sample(inputs)) != inputs:
        inputs, lifted = single, lift_loops(draft.graph, single, draft.outputs)
        if any(loop.iterations == 1 for loop in lifted.recurrences):
            return  # the open axis was the sequence's length, and no batch
    for name, reason in lifted.declined.items():
        report.declined(name, reason)
    loops = lifted.recurrences
    if not loops or not all(loop.iterations for loop in loops):
        return
    if sum((loop.iterations or 0) * len(loop.step) for loop in loops) > _MOST_UNROLLED_NODES:
        return
    for loop in loops:
        unroll(lifted.graph, loop)
    for node in [node for node in lifted.graph if "@" in node.name]:  # TensorFlow refuses that sign
        lifted.graph.rename(node, node.name.replace("@", "/iteration_"))
    if inputs != draft.inputs:
        report.note("A loop is unrolled for fixed sizes, so the result takes a batch of 1.")
    draft.graph, draft.inputs = lifted.graph, inputs
    report.fixed((loop.name for loop in loops), UNROLLED)
