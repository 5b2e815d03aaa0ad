"""The fused recurrent cells of `tf.contrib.rnn`."""

import numpy as np

from tfzoo.graph.cells import LstmStep, gru_step, lstm_step
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.node import Node
from tfzoo.graph.scan import scan
from tfzoo.graph.signatures import signature_of
from tfzoo.graph.terms import Rule, Term


def _lstm_step(node: Node, gates: Term, cell: Term, peepholes: list[Term]) -> LstmStep:
    admit, new, keep, show = gates.split(4, axis=1)
    if node.op == "BlockLSTMV2":
        new, keep = keep, new
    elif forget_bias := node.attr("forget_bias", 1.0):
        keep += forget_bias
    signature = signature_of(node.op)
    assert signature is not None
    limit = node.attr("cell_clip", signature.defaults["cell_clip"].f)
    return lstm_step((admit, new, keep, show), cell, peepholes, limit)


def _lstm_cell(node: Node, x: Term, cell: Term, hidden: Term, *weights: Term) -> LstmStep:
    kernel, *peepholes, bias = weights
    gates = (x.joined(hidden, axis=1) @ kernel).op("BiasAdd", bias)
    return _lstm_step(node, gates, cell, peepholes if node.attr("use_peephole") else [])


def _lstm_sequence(
    node: Node, length: Term, x: Term, cell: Term, hidden: Term, *weights: Term
) -> list[Term]:
    """Runs every frame, so that the number of steps is static, and zeroes those past the length."""
    kernel, *peepholes, bias = weights
    frames, batch, features = x.sizes(3)
    width = -1
    if (saved := evaluate(kernel.tensor)) is not None:  # then it is divided ahead
        width = saved.shape[1]
        from_input, from_hidden = map(x.constant, np.split(saved, [len(saved) - width // 4]))
        features = x.constant(len(saved) - width // 4, np.int32)
    else:
        from_input = kernel.window([0, 0], [features, -1])
        from_hidden = kernel.window([features, 0], [-1, -1])
    projected = (x.reshape(-1, features) @ from_input).op("BiasAdd", bias)

    def step(
        entries: list[Term], state: list[Term], constants: list[Term]
    ) -> tuple[LstmStep, list[Term]]:
        gates = entries[0] + state[1] @ constants[0]
        outputs = _lstm_step(node, gates, state[0], constants[1:])
        return outputs, [outputs.cell, outputs.hidden]

    constants = [from_hidden, *(peepholes if node.attr("use_peephole") else [])]
    sequence = projected.reshape(frames, batch, width)
    outputs, _ = scan(step, [sequence], [cell, hidden], constants, [-1, width // 4])
    inside = frames.arange().flag("Less", length.cast(frames.dtype), x.dtype).reshape(-1, 1, 1)
    return [output * inside for output in outputs]


def _gru_cell(node: Node, x: Term, hidden: Term, *weights: Term) -> list[Term]:
    gate_kernel, new_kernel, gate_bias, new_bias = weights
    gates = (x.joined(hidden, axis=1) @ gate_kernel).op("BiasAdd", gate_bias)

    def candidate(reset: Term) -> Term:
        return (x.joined(hidden * reset, axis=1) @ new_kernel).op("BiasAdd", new_bias)

    return gru_step(gates.split(2, axis=1), hidden, candidate)


CELLS: dict[str, Rule] = {
    "LSTMBlockCell": _lstm_cell,
    "BlockLSTM": _lstm_sequence,
    "BlockLSTMV2": _lstm_sequence,
    "GRUBlockCell": _gru_cell,
}
