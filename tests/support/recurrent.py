"""Recurrent layers in the forms that TensorFlow 1's libraries gave them."""

import numpy as np

from tests.support.graphs import weights
from tfzoo.tf import tf

v1 = tf.compat.v1
UNITS = 8


def dense(x, units, seed):
    return tf.nn.bias_add(x @ weights(x.shape[-1], units, seed=seed), weights(9, units)[0])


def lstm(x, state, seed=0):
    cell, hidden = state
    take, new, keep, show = tf.split(dense(tf.concat([x, hidden], 1), 4 * UNITS, seed), 4, 1)
    cell = cell * tf.sigmoid(keep + 1) + tf.sigmoid(take) * tf.tanh(new)
    hidden = tf.tanh(cell) * tf.sigmoid(show)
    return hidden, [cell, hidden]


def gru(x, state, seed=0):
    hidden = state[0]
    reset, update = tf.split(tf.sigmoid(dense(tf.concat([x, hidden], 1), 2 * UNITS, seed)), 2, 1)
    new = tf.tanh(dense(tf.concat([x, reset * hidden], 1), UNITS, seed + 1))
    hidden = update * hidden + (1 - update) * new
    return hidden, [hidden, state[1]]


def dynamic_rnn(cell, x, lengths=None, state=None, skips_by_cond=False):
    """Returns the outputs, batch first, and the last state."""
    frames = tf.transpose(x, [1, 0, 2])
    steps, batch = tf.shape(frames)[0], tf.shape(frames)[1]
    reader = tf.TensorArray(tf.float32, steps, element_shape=frames.shape[1:]).unstack(frames)
    writer = tf.TensorArray(tf.float32, steps, element_shape=[x.shape[0], UNITS])
    state = state or [tf.zeros([batch, UNITS])] * 2
    bound = steps
    if lengths is not None and not skips_by_cond:
        bound = tf.minimum(steps, tf.maximum(1, tf.reduce_max(lengths)))

    def iteration(time, writer, state):
        def computed():
            output, new = cell(reader.read(time), state)
            if lengths is None:
                return [output, *new]
            pairs = zip([tf.zeros_like(output), *state], [output, *new], strict=True)
            return [v1.where(time >= lengths, old, fresh) for old, fresh in pairs]

        if skips_by_cond:
            skipped = [tf.zeros_like(state[0]), *state]
            output, *new = tf.cond(time >= tf.reduce_max(lengths), lambda: skipped, computed)
        else:
            output, *new = computed()
        return time + 1, writer.write(time, output), new

    _, writer, state = v1.while_loop(lambda time, *_: time < bound, iteration, (0, writer, state))
    return tf.transpose(writer.stack(), [1, 0, 2]), state


def bidirectional(cell, x, lengths=None):
    def turned(sequence):
        if lengths is None:
            return tf.reverse(sequence, [1])
        return tf.reverse_sequence(sequence, lengths, seq_axis=1, batch_axis=0)

    forward, _ = dynamic_rnn(cell, x, lengths)
    backward, _ = dynamic_rnn(lambda *given: cell(*given, seed=5), turned(x), lengths)
    return tf.concat([forward, turned(backward)], 2)


def attending(memory):
    """Returns an LSTM cell that also reads its attention over the memory."""
    keys = memory @ weights(memory.shape[-1], UNITS, seed=7)

    def cell(x, state):
        scores = tf.reduce_sum(tf.tanh(keys + state[1][:, None]) * weights(2, UNITS)[0], 2)
        context = tf.reduce_sum(tf.nn.softmax(scores)[..., None] * memory, 1)
        return lstm(tf.concat([x, context], 1), state, seed=8)

    return cell


def greedy_decoder(cell, state, most):
    """Returns the logits of a decoder that feeds itself, and stops at the symbol 0."""
    table = weights(5, 6, seed=3) * np.float32(3)

    def iteration(time, finished, symbol, logits, state):
        output, state = cell(tf.gather(table, symbol), state)
        scores = dense(output, 5, 9) * 4 + tf.one_hot(0, 5) * tf.cast(time - 5, tf.float32) * 20
        symbol = tf.argmax(scores, 1, tf.int32)
        finished = finished | tf.equal(symbol, 0) | (time + 1 >= most)
        return time + 1, finished, symbol, logits.write(time, scores), state

    logits = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[1, 5])
    start = 0, tf.constant([False]), tf.constant([1]), logits, state
    return v1.while_loop(lambda _, done, *rest: ~tf.reduce_all(done), iteration, start)[3].stack()
