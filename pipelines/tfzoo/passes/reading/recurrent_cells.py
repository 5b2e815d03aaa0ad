"""cuDNN's GRU and LSTM in ordinary TensorFlow ops, for `cudnn_rnn`.

The input's share of every gate is computed for all steps at once, outside the loop. That is
faster, and leaves a device that has no loops most of the draft.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tfzoo.tf import tf

Weight = Callable[[np.ndarray], Any]


class Gru:
    """cuDNN's GRU, unlike TensorFlow's, applies the reset gate after the hidden projection."""

    def __init__(self, saved: Mapping[str, np.ndarray], weight: Weight) -> None:
        self.features, self.units = saved["candidate/input_projection/kernel"].shape
        from_input, from_hidden = np.split(saved["gates/kernel"], [self.features])
        self.input_kernel = weight(
            np.hstack([from_input, saved["candidate/input_projection/kernel"]])
        )
        self.bias = weight(
            np.hstack([saved["gates/bias"], saved["candidate/input_projection/bias"]])
        )
        self._kernel = weight(np.hstack([from_hidden, saved["candidate/hidden_projection/kernel"]]))
        self._hidden_bias = weight(saved["candidate/hidden_projection/bias"])

    def step(self, projected: Any, state: list[Any]) -> list[Any]:
        (hidden,) = state
        x_reset, x_update, x_new = tf.split(projected, 3, axis=1)
        h_reset, h_update, h_new = tf.split(hidden @ self._kernel, 3, axis=1)
        new = tf.tanh(x_new + tf.sigmoid(x_reset + h_reset) * (h_new + self._hidden_bias))
        return [new + tf.sigmoid(x_update + h_update) * (hidden - new)]


class Lstm:
    """cuDNN's LSTM, unlike TensorFlow's, adds nothing to the forget gate's bias."""

    def __init__(self, saved: Mapping[str, np.ndarray], weight: Weight) -> None:
        self.units = len(saved["bias"]) // 4
        self.features = len(saved["kernel"]) - self.units
        self.input_kernel, self._kernel = map(weight, np.split(saved["kernel"], [self.features]))
        self.bias = weight(saved["bias"])

    def step(self, projected: Any, state: list[Any]) -> list[Any]:
        hidden, cell = state
        take, new, keep, show = tf.split(projected + hidden @ self._kernel, 4, axis=1)
        cell = tf.sigmoid(keep) * cell + tf.sigmoid(take) * tf.tanh(new)
        return [tf.sigmoid(show) * tf.tanh(cell), cell]


def unroll(
    cell: Gru | Lstm, x: Any, state: list[Any], lengths: Any | None, backward: bool
) -> tuple[Any, list[Any]]:
    """Returns a time-first sequence's outputs, zero past its length, and its last state."""

    def in_order(sequence: Any) -> Any:
        return tf.reverse(sequence, [0]) if backward else sequence

    steps, batch = tf.shape(x)[0], tf.shape(x)[1]
    flat = tf.nn.bias_add(tf.reshape(x, [-1, cell.features]) @ cell.input_kernel, cell.bias)
    projected = in_order(tf.reshape(flat, [steps, batch, cell.bias.shape[0]]))
    valid = None
    if lengths is not None:
        valid = in_order(tf.cast(tf.range(steps)[:, None] < lengths, x.dtype)[..., None])

    def body(time: Any, outputs: Any, state: list[Any]) -> tuple[Any, Any, list[Any]]:
        after = cell.step(tf.gather(projected, time), state)
        if valid is not None:
            inside = tf.gather(valid, time)
            after = [old + inside * (new - old) for old, new in zip(state, after, strict=True)]
        return time + 1, outputs.write(time, after[0]), after

    empty = tf.TensorArray(x.dtype, steps, element_shape=[None, cell.units])
    _, outputs, state = tf.compat.v1.while_loop(
        lambda time, *_: time < steps, body, (0, empty, state)
    )
    sequence = outputs.stack()
    return in_order(sequence if valid is None else sequence * valid), state
