"""Cells for `dynamic_rnn`, each as some library writes it. A state is a list of matrices."""

import numpy as np

from tests.support.graphs import weights
from tests.support.recurrent import UNITS, dense, gru, lstm
from tfzoo.tf import tf


def vector(seed):
    return weights(1, UNITS, seed=seed)[0]


def clipped_line(x):
    return tf.clip_by_value(0.2 * x + 0.5, 0.0, 1.0)


def relu6_line(x):
    return tf.nn.relu6(x + 3) / 6


def gate_by_gate(x, state, gate=tf.sigmoid, squash=tf.tanh):
    """Each gate has kernels of its own, and none has a bias."""
    cell, hidden = state
    admit, keep, new, show = (
        x @ weights(x.shape[-1], UNITS, seed=n) + hidden @ weights(UNITS, UNITS, seed=9 + n)
        for n in range(4)
    )
    cell = gate(keep) * cell + gate(admit) * squash(new)
    hidden = gate(show) * squash(cell)
    return hidden, [cell, hidden]


def hard_gates(x, state):
    return gate_by_gate(x, state, clipped_line, tf.nn.relu)


def with_peepholes(x, state):
    cell, hidden = state
    admit, new, keep, show = tf.split(dense(tf.concat([x, hidden], 1), 4 * UNITS, 1), 4, 1)
    kept = tf.sigmoid(keep + 1 + vector(1) * cell) * cell
    cell = kept + tf.sigmoid(admit + vector(2) * cell) * tf.tanh(new)
    hidden = tf.sigmoid(show + vector(3) * cell) * tf.tanh(cell)
    return hidden, [cell, hidden]


def reset_after(x, state, gate=tf.sigmoid):
    hidden = state[0]
    from_x, from_state = dense(x, 3 * UNITS, 2), dense(hidden, 3 * UNITS, 3) + 0.3
    for_gates, for_new = tf.split(from_state, [2 * UNITS, -1], 1)
    gates = gate(from_x[:, : 2 * UNITS] + for_gates)
    update, reset = gates[:, :UNITS], gates[:, UNITS:]
    new = tf.tanh(from_x[:, 2 * UNITS :] + reset * for_new)
    hidden = new + update * (hidden - new)
    return hidden, [hidden]


def hard_gru(x, state):
    return reset_after(x, state, relu6_line)


def reset_before(x, state):
    output, (hidden, _) = gru(x, [state[0], None])
    return output, [hidden]


def plain(x, state):
    hidden = tf.tanh(dense(tf.concat([x, state[0]], 1), UNITS, 4))
    return hidden, [hidden]


def stack(x, state):
    """Three layers, a residual connection and a dense layer share one loop."""
    first, lowest = lstm(x, state[:2], seed=6)
    second, middle = reset_before(first, state[2:3])
    third, highest = gate_by_gate(first + second, state[3:])
    return dense(third, UNITS, 5), [*lowest, *middle, *highest]


def joined_state(x, state):
    parts = [tf.slice(state[0], [0, start], [-1, UNITS]) for start in (0, UNITS)]
    output, parts = lstm(x, parts)
    return output, [tf.concat(parts, 1)]


# For each cell, the widths of its states.
KNOWN = {
    **dict.fromkeys((lstm, gate_by_gate, hard_gates, with_peepholes), (UNITS, UNITS)),
    **dict.fromkeys((reset_after, hard_gru, reset_before, plain), (UNITS,)),
    stack: (UNITS,) * 5,
    joined_state: (2 * UNITS,),
}


def _edited(edit):
    def cell(x, state):
        output, (memory, hidden) = lstm(x, state)
        return edit(output, memory, hidden, state)

    return cell


# Each of these differs from an LSTM in one place.
NEAR_MISSES = {
    "clipped state": _edited(lambda y, c, h, _: (y, [tf.clip_by_value(c, -0.5, 0.5), h])),
    "decaying state": _edited(lambda y, c, h, _: (y, [c * np.float32(0.9999), h])),
    "zoneout": _edited(lambda y, c, h, old: (y, [c, 0.9 * h + 0.1 * old[1]])),
    "projection": _edited(lambda y, c, h, _: (y, [c, h @ weights(UNITS, UNITS)])),
    "swapped states": _edited(lambda y, c, h, _: (y, [h, c])),
    "cell as output": _edited(lambda y, c, h, _: (c, [c, h])),
    "earlier output": _edited(lambda y, c, h, old: (old[1], [c, h])),
    "softsign": lambda x, state: gate_by_gate(x, state, squash=tf.nn.softsign),
    "gates that never shut": lambda x, state: gate_by_gate(x, state, gate=tf.tanh),
    "reversed batch": lambda x, state: lstm(x, [state[0], state[1][::-1]]),
    "reversed units": lambda x, state: lstm(x, [state[0], state[1][:, ::-1]]),
}
