"""Lifts a model out of the loop in which a TPU trains it.

Each iteration takes a batch from the infeed. What is left is one iteration, as a plain graph.
"""

from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.contexts import Contexts, is_branch, is_loop_merge
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_INFEEDS = op_kinds.named("InfeedDequeue InfeedDequeueTuple")
_PASS_ON = op_kinds.named("TPUReplicatedInput GuaranteeConst")
_CLUSTER = "_tpu_replicate"  # the attribute that marks a node as the TPU's


@Pass.define("tpu_loop", Phase.READING, exact=True)
def lift(draft: Draft, report: Report) -> None:
    graph = draft.graph
    markers = graph.of_op("TPUReplicateMetadata")
    if not markers:
        return
    contexts = Contexts(graph.ancestors(graph.of_op(_INFEEDS)))
    frames = {
        entry.node.attr("frame_name")
        for infeed in graph.of_op(_INFEEDS)
        for opener in contexts.running(infeed)
        if is_loop_merge(opener.node)
        for entry in opener.inputs
        if entry.op in op_kinds.ENTERS
    }
    entries = [node for node in graph.of_op(op_kinds.ENTERS) if node.attr("frame_name") in frames]
    merges = [r for entry in entries for r in graph.consumers(entry) if is_loop_merge(r)]
    pivots = {pivot for merge in merges for pivot in _run_once(graph, merge)}
    lifted = [*entries, *graph.of_op(_PASS_ON)]
    for node in lifted:
        graph.become_identity(node, node.inputs[0])
    dropped = {*markers, *pivots, *merges}
    for node in graph:
        node.attrs.pop(_CLUSTER, None)
        if dropped.intersection(node.controls):
            graph.connect(node, controls=[each for each in node.controls if each not in dropped])
    report.fixed([*markers, *merges], "the model was lifted out of the TPU's training loop")


def _run_once(graph: Graph, merge: Node) -> list[Node]:
    """Makes a loop variable go from its first value to its second, and out of the loop.

    Returns the nodes that give its value to the loop's body, on which constants there wait.
    """
    first = next(tensor for tensor in merge.inputs if tensor.op in op_kinds.ENTERS)
    back = next(tensor for tensor in merge.inputs if tensor.op in op_kinds.BACK_EDGES)
    graph.become_identity(merge, first)
    graph.become_identity(back.node, back.inputs[0])
    pivots = []
    for switch in graph.consumers(merge):
        if switch.op not in op_kinds.SWITCHES or is_branch(switch):
            continue
        for leaving in graph.consumers(switch.out(0)):
            graph.become_identity(leaving, back)
        pivots += [r for r in graph.consumers(switch.out(1)) if r.op in op_kinds.IDENTITIES]
        graph.redirect(switch.out(1), merge.out())
        graph.become_identity(switch, merge.out())
    return pivots
