"""Flags that switch training on, flags that choose what to compute, and defaults."""

import numpy as np

from tests.passes.idioms import normalisations
from tests.passes.idioms.suite import ROWS, data, dense, dropout, hidden, idiom, layer_idiom, scalar
from tests.support.twins import tf, v1, weight


def switched(h, condition):
    return tf.cond(condition, lambda: dropout(h), lambda: h)


layer_idiom("flag: integer", lambda h: switched(h, tf.equal(scalar("mode", tf.int32), 0)))
layer_idiom("flag: float", lambda h: switched(h, scalar("phase") > 0.5))
layer_idiom("flag: string", lambda h: switched(h, tf.equal(scalar("mode", tf.string), "train")))
layer_idiom("flag: true by default", lambda h: switched(h, v1.placeholder_with_default(True, [])))
layer_idiom("flag: cast to a rate", lambda h: dropout(h, 1 - 0.5 * tf.cast(flag(), tf.float32)))
layer_idiom(
    "flag: with a fed rate",
    lambda h: dropout(h, tf.cond(flag(), lambda: scalar("keep"), lambda: 1.0)),
)
layer_idiom(
    "flag: sample or mean",
    lambda h: tf.cond(flag(), lambda: h + tf.exp(h) * tf.random.normal(tf.shape(h)), lambda: h),
)


def flag():
    return scalar("flag", tf.bool)


@idiom()
def keep_rate_that_is_also_the_flag(training):
    h = hidden()
    moving = normalisations.variables(h)
    if not training:
        return normalisations.in_place(h, moving, False)
    keep = scalar("keep")
    sides = (lambda mode=mode: normalisations.in_place(h, moving, mode) for mode in (True, False))
    return dropout(tf.cond(keep < 1, *sides), keep)


@idiom()
def noisy_layer_behind_a_flag(training):
    kernel, spread = weight("kernel", (6, 6)), weight("spread", (6, 6))
    if training:
        noisy = kernel + spread * tf.random.normal((6, 6))
        kernel = tf.cond(flag(), lambda: noisy, kernel.value)
    return hidden() @ kernel


def heads(name, choose, **facts):
    """Registers a model with a plain head, and one that has dropout in training."""

    @idiom(f"head chosen by {name}", **facts)
    def _(training):
        h = hidden()
        plain, kernel = dense(h, "plain"), weight("regularised", (6, 6))
        return choose(lambda: (dropout(h) if training else h) @ kernel, lambda: plain)


def by_number(first, second):
    return tf.cond(tf.equal(scalar("task", tf.int32), 1), first, second)


def by_default(first, second):
    return tf.cond(v1.placeholder_with_default(False, [], "flag"), first, second)


def by_variable(first, second):
    return tf.cond(
        v1.get_variable("flag", initializer=True, trainable=False).value(), first, second
    )


heads("a bool", lambda a, b: tf.cond(flag(), a, b), feeds={"flag:0": True})
heads("a bool, the plain one", lambda a, b: tf.cond(flag(), a, b), feeds={"flag:0": False})
heads("where", lambda a, b: v1.where(flag(), a(), b()), feeds={"flag:0": True})
heads("an integer", by_number, feeds={"task:0": 1})
heads("a float", lambda a, b: tf.cond(scalar("w") > 0, a, b), feeds={"w:0": 1})
heads("a bool with a default", by_default, feeds={"flag:0": True})
heads(
    "a variable", by_variable, doubt="flag", cure={"constants": [{"tensor": "flag", "value": True}]}
)


@idiom(feeds={"deep:0": True})
def optional_block_with_batch_norm(training):
    h = hidden()
    kernel, moving = weight("block", (6, 6)), normalisations.variables(h)
    return tf.cond(
        scalar("deep", tf.bool),
        lambda: normalisations.in_place(h @ kernel, moving, training),
        lambda: h,
    )


@idiom(feeds={"task:0": True})
def training_flag_beside_a_choice_of_head(training):
    h = switched(hidden(), flag()) if training else hidden()
    first, second = dense(h, "a"), dense(h, "b")
    return tf.cond(scalar("task", tf.bool), lambda: first, lambda: second)


def with_default(name, value, shape, use, fed=None, **facts):
    @idiom(f"default: {name}", feeds={} if fed is None else {"d:0": fed}, **facts)
    def _(training):
        return use(hidden(), v1.placeholder_with_default(value, shape, "d"))


ZEROS = np.zeros((1, 6), np.float32)
with_default("a temperature that is fed", 1.0, [], lambda h, d: tf.nn.softmax(h / d), 0.3)
with_default("a temperature that is not", 2.0, [], lambda h, d: tf.nn.softmax(h / d))
with_default("a style of unknown shape", ZEROS, None, tf.add, ROWS[:1])
with_default("a vector", ZEROS[0], [6], tf.add, ROWS[0])
with_default("a batch that is not fed", ZEROS + 1, [None, 6], tf.add)
with_default("a speaker", 0, [], lambda h, d: h + tf.gather(weight("voices", (3, 6)), d), 2)
with_default("a mirror", False, [], lambda h, d: tf.cond(d, lambda: -h, lambda: h), True)
with_default(
    "a number of results",
    2,
    [],
    lambda h, d: tf.math.top_k(h, d).values,
    3,
    doubt="default",
    cure={"inputs": [{"tensor": "d"}]},
    guessed_right=False,
)


@idiom()
def state_in_a_variable(training):
    x, state = data("rows"), weight("state", (4, 6), trainable=False)
    new = tf.tanh(dense(tf.concat([x, state], 1), "cell"))
    with tf.control_dependencies([v1.assign(state, new)]):
        return dense(tf.identity(new), "last")


@idiom(feeds={"mode:0": 2})
def third_mode_with_another_head(training):
    h, mode = hidden(), scalar("mode", tf.int32)
    usual = dense(switched(h, tf.equal(mode, 0)) if training else h, "usual")
    other = dense(h, "other")
    return tf.cond(mode < 2, lambda: usual, lambda: other)


@idiom(feeds={"flag:0": True})
def optional_gate_with_dropout(training):
    h, gate = hidden(), weight("gate", [6])
    return tf.cond(flag(), lambda: (dropout(h) if training else h) * gate, lambda: h)


@idiom(feeds={"flag:0": True})
def batch_norm_or_a_learnt_scale(training):
    h, gamma, scale = hidden(), weight("gamma", [6]), weight("scale", [6])
    normalised = gamma * normalisations.in_place(h, normalisations.variables(h), training)
    return tf.cond(flag(), lambda: normalised, lambda: h * scale)


@idiom(
    feeds={"flag:0": True}, doubt="flag", cure={"inputs": [{"tensor": "flag"}]}, guessed_right=False
)
def choice_of_activation(training):
    h = hidden()
    return tf.cond(flag(), lambda: tf.nn.relu(dropout(h) if training else h), lambda: tf.sigmoid(h))


@idiom("default: a hidden layer", doubt="default")
def _(training):
    return dense(v1.placeholder_with_default(hidden(), (None, 6), "latent"), "last")


@idiom(feeds={"flag:0": False}, doubt="randomness")
def inference_samples_where_training_reads_the_truth(training):
    h, table = hidden(), weight("table", (6, 6))
    if not training:
        return tf.gather(table, tf.argmax(h, 1))
    sampled = tf.random.categorical(h * 1e6, 1, tf.int32)[:, 0]
    truth = tf.minimum(data("words")[:, 0], 5)
    return tf.gather(table, tf.cond(flag(), lambda: truth, lambda: sampled))


@idiom(doubt="flag", cure={"constants": [{"tensor": "gate", "value": 1}]}, guessed_right=False)
def gate_that_a_script_sets(training):
    h, gate = hidden(), v1.get_variable("gate", initializer=float(not training), trainable=False)
    v1.assign(gate, scalar("new"))
    return h + gate * dense(h, "block")


@idiom()
def learnt_gain_that_is_still_one(training):
    return hidden() * v1.get_variable("gain", initializer=1.0)
