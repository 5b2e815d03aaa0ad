"""The fused recurrent cells of `tf.contrib.rnn`."""

import numpy as np

from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.node import Node
from tfzoo.graph.scan import scan
from tfzoo.graph.signatures import signature_of
from tfzoo.graph.terms import Rule, Term


def _lstm_step(node: Node, gates: Term, cell: Term, peepholes: list[Term]) -> list[Term]:
    """Returns the op's seven outputs, of which the second and the last are the new state."""
    if node.op == "BlockLSTMV2":
        take, keep, new, show = gates.split(4, axis=1)
    else:
        take, new, keep, show = gates.split(4, axis=1)
        if forget_bias := node.attr("forget_bias", 1.0):
            keep += forget_bias
    if peepholes:
        take, keep = take + cell * peepholes[0], keep + cell * peepholes[1]
    take, keep, new = take.op("Sigmoid"), keep.op("Sigmoid"), new.op("Tanh")
    cell = new * take + cell * keep
    signature = signature_of(node.op)
    assert signature is not None
    if (limit := node.attr("cell_clip", signature.defaults["cell_clip"].f)) > 0:
        cell = cell.clip(-limit, limit)
    show = (show + cell * peepholes[2] if peepholes else show).op("Sigmoid")
    squashed = cell.op("Tanh")
    return [take, cell, keep, show, new, squashed, squashed * show]


def _lstm_cell(node: Node, x: Term, cell: Term, hidden: Term, *weights: Term) -> list[Term]:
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
    ) -> tuple[list[Term], list[Term]]:
        gates = entries[0] + state[1] @ constants[0]
        outputs = _lstm_step(node, gates, state[0], constants[1:])
        return outputs, [outputs[1], outputs[-1]]

    constants = [from_hidden, *(peepholes if node.attr("use_peephole") else [])]
    sequence = projected.reshape(frames, batch, width)
    outputs = scan(step, [sequence], [cell, hidden], constants, [-1, width // 4])
    inside = frames.arange().flag("Less", length.cast(frames.dtype), x.dtype).reshape(-1, 1, 1)
    return [output * inside for output in outputs]


def _gru_cell(node: Node, x: Term, hidden: Term, *weights: Term) -> list[Term]:
    gate_kernel, new_kernel, gate_bias, new_bias = weights
    gates = (x.joined(hidden, axis=1) @ gate_kernel).op("BiasAdd", gate_bias).op("Sigmoid")
    reset, update = gates.split(2, axis=1)
    new = (x.joined(hidden * reset, axis=1) @ new_kernel).op("BiasAdd", new_bias).op("Tanh")
    return [reset, update, new, update * (hidden - new) + new]


CELLS: dict[str, Rule] = {
    "LSTMBlockCell": _lstm_cell,
    "BlockLSTM": _lstm_sequence,
    "BlockLSTMV2": _lstm_sequence,
    "GRUBlockCell": _gru_cell,
}
