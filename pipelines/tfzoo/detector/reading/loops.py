"""Takes the loops over the batch out of a graph that is given one image.

`tf.map_fn` scatters its arguments into tensor arrays, reads and writes one element in each
iteration, and gathers the results. With one iteration that is `Pack(body(Unpack(argument)))`.
"""

from tfzoo.detector.errors import NotUnderstood, TiledSuppression
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo.graph.tensor_arrays import contents, filling, role


def straighten(graph: Graph, outputs: list[Tensor]) -> None:
    for node in [node for node in graph if role(node) == "read"]:
        fill = skip(contents(node), op_kinds.ENTERS | op_kinds.IDENTITIES)
        if role(fill.node) != "fill":
            raise NotUnderstood(f"the loop at {node.name} is no map over the batch")
        graph.become(node, "Unpack", [filling(fill.node)], T=node.out().dtype, num=1, axis=0)
    for node in [node for node in graph if role(node) in ("gather", "stack")]:
        graph.become(node, "Pack", [_written(node)], T=node.out().dtype, N=1, axis=0)
    for node in graph.of_op(op_kinds.ENTERS):
        if node.attr("is_constant"):
            graph.become(node, "Identity", node.inputs, T=node.attr("T"))
    for node in graph:
        graph.connect(node, controls=filter(_marks_a_branch, node.controls))
    graph.prune(outputs)
    if left := graph.of_op(op_kinds.ENTERS):
        if _sorts_for_nested_loops(graph):
            raise TiledSuppression("it suppresses boxes in nested loops, as for a TPU")
        raise NotUnderstood(f"the loop at {left[0].name} is no map over the batch")


def is_batch_entry(node: Node) -> bool:
    return node.op == "Unpack" and node.attr("num") == 1 and node.attr("axis", 0) == 0


def is_batch_exit(node: Node) -> bool:
    return node.op == "Pack" and len(node.inputs) == 1 and node.attr("axis", 0) == 0


def _sorts_for_nested_loops(graph: Graph) -> bool:
    after_sort = graph.descendants(graph.of_op("TopKV2"))
    bodies = graph.descendants(
        (node for node in graph.of_op("LoopCond") if node in after_sort),
        through=lambda node: node.op not in op_kinds.EXITS,
    )
    return any(node.op in op_kinds.ENTERS for node in bodies)


def _written(gather: Node) -> Tensor:
    merge = skip(contents(gather), op_kinds.EXITS | op_kinds.CARRIERS)
    for operand in merge.inputs if merge.op in op_kinds.MERGES else ():
        write = skip(operand, op_kinds.BACK_EDGES | op_kinds.IDENTITIES)
        if role(write.node) == "write":
            return write.inputs[2]
    raise NotUnderstood(f"the loop before {gather.name} is no map over the batch")


def _marks_a_branch(control: Node) -> bool:
    """Returns whether the control input is what ties a constant to one arm of a `tf.cond`."""
    if control.op != "Identity" or control.inputs[0].op not in op_kinds.SWITCHES:
        return False
    return control.inputs[0].inputs[1].op != "LoopCond"
