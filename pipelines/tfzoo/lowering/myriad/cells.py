"""Decomposes the recurrent cells and sequences that OpenVINO's optimiser fuses.

In plain layers their products run on the hardware engine, and FP16's check sees inside them.
"""

from collections.abc import Callable

import numpy as np

from tfzoo.graph.openvino import (
    Node,
    Rule,
    Value,
    constant_input,
    floats,
    integers,
    is_static,
    kind,
    redirect,
    reshaped,
    shape,
)
from tfzoo_runtime.ov import ops

# Takes the input's share of every gate and the states, and returns the next states.
_Cell = Callable[[Value, list[Value]], list[Value]]


def _activations(node: Node) -> list[Callable[[Node | Value], Node]]:
    return [getattr(ops, name) for name in node.get_attributes()["activations"]]


def _product(data: Node | Value, weights: np.ndarray) -> Node:
    return ops.matmul(data, floats(weights), False, True)


def _parts(gates: Node | Value, count: int) -> list[Value]:
    return list(ops.split(gates, integers(1), count).outputs())


def _lstm(node: Node, recurrent: np.ndarray) -> _Cell:
    gate, candidate, output = _activations(node)

    def step(projected: Value, states: list[Value]) -> list[Value]:
        hidden, cell = states
        keep, take, new, show = _parts(ops.add(projected, _product(hidden, recurrent)), 4)
        cell = ops.add(ops.multiply(gate(keep), cell), ops.multiply(gate(take), candidate(new)))
        return [ops.multiply(gate(show), output(cell)).output(0), cell.output(0)]

    return step


def _gru(node: Node, recurrent: np.ndarray, hidden_bias: np.ndarray) -> _Cell:
    gate, candidate = _activations(node)
    for_update, for_reset, for_new = np.split(recurrent, 3)

    def step(projected: Value, states: list[Value]) -> list[Value]:
        (hidden,), (x_update, x_reset, x_new) = states, _parts(projected, 3)
        update = gate(ops.add(x_update, _product(hidden, for_update)))
        reset = gate(ops.add(x_reset, _product(hidden, for_reset)))
        if hidden_bias.size:  # the reset gate then comes after the product
            carried = ops.multiply(reset, ops.add(_product(hidden, for_new), floats(hidden_bias)))
        else:
            carried = _product(ops.multiply(reset, hidden), for_new)
        new = candidate(ops.add(x_new, carried))
        return [ops.add(new, ops.multiply(update, ops.subtract(hidden, new))).output(0)]

    return step


def _decompose(node: Node) -> None:
    """The last three inputs are the input's weights, the state's weights and the biases."""
    count, is_sequence = node.get_input_size(), kind(node).endswith("Sequence")
    constants = [constant_input(node, index) for index in range(count - 3, count)]
    if any(each is None for each in constants) or not _is_plain(node):
        return
    weights, recurrent, biases = (each[0] if is_sequence else each for each in constants)
    biases, hidden_bias = np.split(biases, [len(weights)])
    is_lstm = kind(node).startswith("LSTM")
    step = _lstm(node, recurrent) if is_lstm else _gru(node, recurrent, hidden_bias)
    data, *states = node.input_values()[: 3 if is_lstm else 2]
    projected = ops.add(_product(data, weights), floats(biases)).output(0)
    results = _unrolled(step, projected, states) if is_sequence else step(projected, states)
    for old, new in zip(node.outputs(), results, strict=True):
        new.get_node().set_friendly_name(node.get_friendly_name())
        redirect(old, reshaped(new, shape(old)))


def _is_plain(node: Node) -> bool:
    attributes = node.get_attributes()
    if not is_static(node) or attributes["clip"]:
        return False
    if not kind(node).endswith("Sequence"):
        return True
    lengths = constant_input(node, node.get_input_size() - 4)
    is_full = lengths is not None and (lengths == shape(node.input_value(0))[1]).all()
    return is_full and attributes["direction"] == "forward"


def _unrolled(step: _Cell, projected: Value, states: list[Value]) -> list[Value]:
    """Returns the hidden state of every iteration, and then the last states."""
    batch, iterations, gates = shape(projected)
    states, rows = [reshaped(state, [batch, shape(state)[-1]]) for state in states], []
    for each in _parts(reshaped(projected, [batch, iterations * gates]), iterations):
        states = step(each, states)
        rows.append(states[0])
    return [ops.concat(rows, 1).output(0), *states]


RULES: dict[str, Rule] = dict.fromkeys(
    ("GRUCell", "GRUSequence", "LSTMCell", "LSTMSequence"), _decompose
)
