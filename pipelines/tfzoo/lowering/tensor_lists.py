"""Rewrites TensorFlow 2's TensorLists, which tf2onnx reads only in a loop that is a function."""

import numpy as np

from tfzoo.graph import DType, Graph, Node, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report

_CARRIERS = op_kinds.IDENTITIES | (op_kinds.CONTROL_FLOW - {"LoopCond"})


@Pass.define("tensor_lists", Phase.LOWERING, exact=True)
def replace(draft: GraphDraft, report: Report) -> None:
    """A list that is only read becomes its tensor, and one that a loop fills a TensorArray."""
    graph, changed = draft.graph, []
    for made in graph.of_op(("TensorListFromTensor", "TensorListReserve")):
        carriers = graph.descendants([made], through=lambda node: node.op in _CARRIERS)
        rewrite = _read_as_tensor if made.op == "TensorListFromTensor" else _write_as_array
        if rewrite(graph, made, carriers - {made}, _users(graph, carriers)):
            changed.append(made.name)
    report.fixed(changed, "Written with ops that tf2onnx reads.")


def _users(graph: Graph, carriers: set[Node]) -> list[Node]:
    return [n for n in graph if n not in carriers and n.inputs and n.inputs[0].node in carriers]


def _read_as_tensor(graph: Graph, made: Node, carriers: set[Node], users: list[Node]) -> bool:
    if any(user.op != "TensorListGetItem" for user in users):
        return False
    graph.become_identity(made, made.inputs[0])
    for node in carriers:
        node.set(T=made.out().dtype)
    for user in users:
        rows, index = user.inputs[:2]
        graph.become_identity(user, Builder(graph, user.name, beside=index).gather(rows, index))
    return True


def _write_as_array(graph: Graph, made: Node, carriers: set[Node], users: list[Node]) -> bool:
    writes = [user for user in users if user.op == "TensorListSetItem"]
    stacks = [user for user in users if user.op == "TensorListStack"]
    enters = [node for node in carriers if node.op in op_kinds.ENTERS]
    if len(writes) != 1 or len(enters) != 1 or len(users) != len(stacks) + 1:
        return False
    (write,), (enter,), size = writes, enters, made.inputs[1]
    add, dtype = Builder(graph, made.name, beside=size), write.inputs[2].dtype
    array = add("TensorArrayV3", size, dtype=dtype).node
    handle = graph.add("Enter", f"{made.name}/handle", [array.out(0)], **enter.attrs)
    handle.node.set(T=DType("resource"), is_constant=True)
    # The array's flow, a float, takes the list's place on the way round the loop.
    graph.set_input(enter, 0, array.out(1))
    after_write = graph.descendants([write], through=lambda node: node.op in _CARRIERS) - {write}
    for node in carriers | after_write:
        node.set(T=np.float32)
    flow, index, row = write.inputs
    graph.become(write, "TensorArrayWriteV3", [handle, index, row, flow])
    for stack in stacks:
        flow = stack.inputs[0]
        count = add("TensorArraySizeV3", array.out(0), flow)
        places = add("Range", 0, count, 1)
        rows = add("TensorArrayGatherV3", array.out(0), places, flow, dtype=dtype)
        # Keras overwrites a single row where only the last is wanted, and ONNX keeps them all.
        graph.become_identity(stack, add.gather(rows, [-1]) if evaluate(size) == 1 else rows)
    return True
