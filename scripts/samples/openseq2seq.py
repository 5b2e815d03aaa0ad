"""Make the OpenSeq2Seq sample: `python -m scripts.samples.openseq2seq`.

A narrow Jasper with OpenSeq2Seq's tensor names, trained in mixed precision. It knows no speech:
it reads a code in which each letter is a tone.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.io import wavfile

from scripts.samples.tf1 import Tensor, batch_norm, dropout, kernel, legacy_graph, save, v1, vector
from tfzoo.storage.paths import ZOO
from tfzoo.tasks.speech.features import HOP, RATE, mel
from tfzoo.tf import tf

ALPHABET = " abcdefghijklmnopqrstuvwxyz'"
BANDS = 64
BATCH = 4
PAD_TO = 16
TONE_FRAMES, PAUSE_FRAMES = 8, 4
STEPS = 400
FOLDER = ZOO / "openseq2seq"


def tones(text: str, rng: np.random.Generator, rate: int = RATE) -> np.ndarray:
    pitches = np.geomspace(500, 7000, len(ALPHABET))
    time = np.arange(TONE_FRAMES * HOP * rate // RATE) / rate
    pause = np.zeros(PAUSE_FRAMES * HOP * rate // RATE)
    notes = [np.sin(2 * np.pi * pitches[ALPHABET.index(letter)] * time) for letter in text]
    signal = np.concatenate([part for note in notes for part in (pause, note)] + [pause])
    return 0.5 * signal + 0.005 * rng.standard_normal(len(signal))


def pad_to_longest(features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """What the data layer does to a batch from its iterator."""
    lengths = tf.reshape(lengths, [features.shape[0]])
    return tf.pad(features, [[0, 0], [0, _shortfall(lengths)], [0, 0]]), lengths


def jasper(x: Tensor, lengths: Tensor, training: bool) -> Tensor:
    def unit(x: Tensor, name: str, size: int, **options: int) -> Tensor:
        return _convolve(x, name, size, training, **options)

    def activate(x: Tensor) -> Tensor:
        return dropout(tf.nn.relu(x), 0.9, training)

    with v1.variable_scope("ForwardPass"):
        with v1.variable_scope("w2l_encoder"):
            frames = tf.reduce_max(lengths) + _shortfall(lengths)
            x = x * _mask(lengths, frames, x.dtype)
            mask = _mask((lengths + 1) // 2, (frames + 1) // 2, x.dtype)
            x = activate(unit(x, "conv11", 5, stride=2))
            shortcuts = []
            for block in (2, 3):
                shortcuts.append(x * mask)
                x = activate(unit(shortcuts[-1], f"conv{block}1", 3))
                x = unit(x * mask, f"conv{block}2", 3)
                for index, shortcut in enumerate(shortcuts):
                    x += unit(shortcut, f"conv{block}2/res_{index}", 1)
                x = activate(x)
            x = activate(unit(x * mask, "conv41", 3, dilation=2))
        return logits(x)


def logits(x: Tensor) -> Tensor:
    batch, _, channels = x.shape
    symbols = len(ALPHABET) + 1
    with v1.variable_scope("fully_connected_ctc_decoder"):
        weights = kernel("fully_connected/kernel", [channels, symbols], dtype=x.dtype)
        bias = vector("fully_connected/bias", symbols, dtype=x.dtype)
        flat = tf.nn.bias_add(tf.reshape(x, [-1, channels]) @ weights, bias)
        return tf.reshape(flat, [batch, -1, symbols], name="logits")


def _mask(lengths: Tensor, frames: Tensor, dtype: Any) -> Tensor:
    return tf.expand_dims(tf.sequence_mask(lengths, frames, dtype), 2)


def _shortfall(lengths: Tensor) -> Tensor:
    return (PAD_TO - tf.reduce_max(lengths) % PAD_TO) % PAD_TO


def _convolve(
    x: Tensor, scope: str, size: int, training: bool, stride: int = 1, dilation: int = 1
) -> Tensor:
    with v1.variable_scope(scope):
        weights = kernel("kernel", [size, x.shape[-1], 32], dtype=x.dtype)
        x = v1.nn.convolution(x, weights, "SAME", [stride], [dilation])
        return tf.squeeze(batch_norm(tf.expand_dims(x, 1), "bn", training), 1)


def _examples() -> Iterator[tuple[np.ndarray, list[int], np.ndarray]]:
    """Features, their length, and the symbol of every second frame."""
    rng = np.random.default_rng(0)
    while True:
        symbols = rng.integers(len(ALPHABET), size=rng.integers(5, 13))
        features = mel(tones("".join(ALPHABET[symbol] for symbol in symbols), rng), BANDS)
        blanks = [len(ALPHABET)] * PAUSE_FRAMES
        labels = np.concatenate([blanks + [symbol] * TONE_FRAMES for symbol in symbols])
        yield features, [len(features)], labels[::2]


def _mixed_precision_step(loss: Tensor) -> Tensor:
    """Update a float32 master of each float16 variable, then round it back."""
    variables = v1.trainable_variables()
    with v1.variable_scope("Loss_Optimization"):
        masters = [
            v1.get_variable(
                f"FP32-master-copy/{variable.op.name}",
                initializer=tf.cast(variable.initial_value, tf.float32),
                trainable=False,
            )
            if variable.dtype.base_dtype == tf.float16
            else variable
            for variable in variables
        ]
        gradients = [
            tf.identity(tf.cast(gradient, tf.float32), "all_reduce/HorovodAllreduce")
            for gradient in tf.gradients(loss, variables)
        ]
        descend = v1.train.AdamOptimizer(0.005).apply_gradients(
            zip(gradients, masters, strict=True), v1.train.get_or_create_global_step()
        )
        with tf.control_dependencies([descend]):
            return [
                v1.assign(variable, tf.cast(master.read_value(), tf.float16))
                for variable, master in zip(variables, masters, strict=True)
                if master is not variable
            ]


def _as_on_a_cluster(graph_def: Any) -> None:
    for node in graph_def.node:
        if node.name.startswith("ForwardPass/"):
            node.device = "/device:GPU:0"
        if "/HorovodAllreduce" in node.name:
            node.op = "HorovodAllreduce"


def main() -> None:
    with legacy_graph(), v1.Session() as session:
        v1.train.get_or_create_global_step()
        shapes = ([None, BANDS], [1], [None])
        dataset = v1.data.Dataset.from_generator(
            _examples, (tf.float16, tf.int32, tf.int32), shapes
        )
        batches = dataset.padded_batch(BATCH, shapes, (np.float16(0), 0, len(ALPHABET)), True)
        features, lengths, labels = v1.data.make_one_shot_iterator(batches).get_next()
        scores = jasper(*pad_to_longest(features, lengths), training=True)
        scores = tf.cast(scores, tf.float32)[:, : tf.shape(labels)[1]]
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, scores))
        train = [_mixed_precision_step(loss), v1.get_collection(v1.GraphKeys.UPDATE_OPS)]
        session.run(v1.global_variables_initializer())
        for _ in range(STEPS):
            last_loss, _ = session.run([loss, train])
        save(session, FOLDER / "sample" / f"model.ckpt-{STEPS}", _as_on_a_cluster)
    signal = tones("hello world", np.random.default_rng(1))
    wavfile.write(FOLDER / "hello.wav", RATE, (signal * 32767).astype(np.int16))
    print(f"Wrote {FOLDER}, at a loss of {last_loss:.3f}")


if __name__ == "__main__":
    main()
