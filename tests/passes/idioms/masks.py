"""Dropout and noise, with constant and with fed rates."""

import numpy as np

from tests.passes.idioms.suite import (
    data,
    dense,
    dropout,
    hidden,
    idiom,
    layer_idiom,
    ones_where,
    per_sample,
    scalar,
    uniform,
)
from tests.support.twins import conv, tf, v1, weight

FORMS = {  # of dropout at the rate r
    "below the keep rate": lambda h, r: h * ones_where(uniform(h) < 1 - r) / (1 - r),
    "above the drop rate": lambda h, r: h * ones_where(uniform(h) > r) / (1 - r),
    "one minus a drop mask": lambda h, r: h * (1 - ones_where(uniform(h) < r)) / (1 - r),
    "negated comparison": lambda h, r: h / (1 - r) * ones_where(tf.logical_not(uniform(h) < r)),
    "where, zeros first": lambda h, r: tf.where(uniform(h) < r, tf.zeros_like(h), h / (1 - r)),
    "where, scaled after": lambda h, r: v1.where(uniform(h) >= r, h, tf.zeros_like(h)) / (1 - r),
    "mask from where": lambda h, r: (
        h * v1.where(uniform(h) < r, tf.zeros_like(h), tf.ones_like(h) / (1 - r))
    ),
    "sign": lambda h, r: h * tf.nn.relu(tf.sign(1 - r - uniform(h))) / (1 - r),
    "ceil": lambda h, r: h * tf.math.ceil(uniform(h) - r) * tf.math.reciprocal(1.0 - r),
    "shifted uniform": lambda h, r: h / (1 - r) * tf.floor(tf.random.uniform([6], 1 - r, 2 - r)),
    "subtracted": lambda h, r: (h - h * ones_where(uniform(h) < r)) / (1 - r),
    "mask of ones": lambda h, r: h * dropout(tf.ones_like(h), 1 - r),
    "drop path": lambda h, r: h / (1 - r) * tf.floor(1 - r + per_sample(h)),
}
for name, drop in FORMS.items():
    layer_idiom(f"dropout: {name}", lambda h, drop=drop: drop(h, tf.constant(0.3)))
    layer_idiom(f"fed rate: {name}", lambda h, drop=drop: drop(h, scalar("r")), feeds={"r:0": 0})


def alpha_dropout(h, rate=0.1, saturation=-1.7580993):
    gain = ((1 - rate) * (1 + rate * saturation**2)) ** -0.5
    kept = v1.where(uniform(h) >= rate, h, saturation * tf.ones_like(h))
    return gain * kept - gain * saturation * rate


def gaussian_dropout(h, rate):
    return h * tf.random.normal(tf.shape(h), 1.0, tf.sqrt(rate / (1 - rate)))


def leaky(h, slope):
    return tf.nn.relu(h) - slope * tf.nn.relu(-h)


def stateless_dropout(h):
    seed = tf.stack([1, tf.cast(v1.train.get_or_create_global_step(), tf.int32)])
    return h * 2 * ones_where(tf.random.stateless_uniform(tf.shape(h), seed) < 0.5)


def bernoulli_mask(h):
    return tf.cast(tf.random.uniform(tf.shape(h), 0, 2, tf.int32), tf.float32)


layer_idiom("alpha dropout by where", alpha_dropout)
layer_idiom("dropout by random integers", lambda h: 2 * h * bernoulli_mask(h))
layer_idiom("stateless dropout", stateless_dropout)
layer_idiom("two dropouts in a row", lambda h: dropout(dropout(h, 0.9), 0.6))
layer_idiom("rare dropout", lambda h: dropout(h, 0.9999))
layer_idiom("keep rate in a variable", lambda h: dropout(h, weight("keep", [], 0.5, 0.9)))
layer_idiom("rate with a default", lambda h: dropout(h, v1.placeholder_with_default(0.5, [])))
layer_idiom("one rate of several", lambda h: dropout(h, v1.placeholder(tf.float32, [3])[1]))
layer_idiom("rate from a fed phase", lambda h: dropout(h, 1 - 0.5 * scalar("phase")))
layer_idiom("gaussian dropout", lambda h: gaussian_dropout(h, 0.2))
layer_idiom("gaussian dropout, fed", lambda h: gaussian_dropout(h, scalar("r")))
layer_idiom("noise in proportion", lambda h: h + h * tf.random.normal(tf.shape(h), stddev=0.2))
layer_idiom("uniform noise", lambda h: h + tf.random.uniform(tf.shape(h), -0.1, 0.1))
layer_idiom("uniform noise, fed", lambda h: h + scalar("s") * (2 * uniform(h) - 1))
layer_idiom("truncated noise", lambda h: h - 0.1 * tf.random.truncated_normal(tf.shape(h)))
layer_idiom("masking noise, fed", lambda h: h * (1 - ones_where(uniform(h) < scalar("r"))))
layer_idiom("unscaled dropout, fed", lambda h: h * tf.floor(scalar("keep") + uniform(h)))
layer_idiom(
    "randomised leaky relu",
    lambda h: tf.maximum(h, h * tf.random.uniform(tf.shape(h), 0.1, 0.3)),
    lambda h: leaky(h, 0.2),
)
layer_idiom(
    "randomised leaky relu in halves",
    lambda h: leaky(h, tf.random.uniform(tf.shape(h), 0.1, 0.3)),
    lambda h: leaky(h, 0.2),
)
layer_idiom(
    "unscaled dropout",
    lambda h: tf.where(uniform(h) < 0.2, 0.0, h),
    lambda h: 0.8 * h,
    doubt="drop_scaling",
    cure={"drop_scaling": "mean"},
)
layer_idiom(
    "masking noise",
    lambda h: h * (1 - ones_where(uniform(h) < 0.2)),
    doubt="drop_scaling",
    cure={"drop_scaling": "none"},
    guessed_right=False,
)
layer_idiom(
    "dropout that scales by the wrong factor",
    lambda h: h / 0.2 * ones_where(uniform(h) > 0.2),
    lambda h: 4 * h,
    doubt="drop_scaling",
    cure={"drop_scaling": "mean"},
)
layer_idiom(
    "noise for rounding",
    lambda h: 9 * h + tf.random.uniform(tf.shape(h), -0.5, 0.5),
    lambda h: tf.round(9 * h),
    doubt="noise",
    guessed_right=False,
)
layer_idiom(
    "sample of a VAE",
    lambda h: h + tf.exp(dense(h, "spread")) * tf.random.normal(tf.shape(h), name="epsilon"),
    doubt="randomness",
    cure={"constants": [{"tensor": "epsilon", "value": 0}]},
    guessed_right=False,
)
layer_idiom(
    "stochastic binary units",
    lambda h: ones_where(tf.random.uniform(tf.shape(h), name="u") < tf.sigmoid(h)),
    lambda h: ones_where(h > 0),
    doubt="randomness",
    cure={"constants": [{"tensor": "u/RandomUniform", "value": 0.5}]},
    guessed_right=False,
)


@idiom(feeds={"keep:0": 0.7})
def unscaled_dropout_behind_a_flag(training):
    h, keep = hidden(), scalar("keep")
    if not training:
        return h * keep
    mask = tf.floor(keep + uniform(h))
    return tf.cond(scalar("training", tf.bool), lambda: h * mask, lambda: h * keep)


@idiom()
def drop_connect(training):
    kernel = weight("kernel", (6, 6))
    return hidden() @ (dropout(kernel) if training else kernel)


@idiom()
def weight_noise(training):
    noise = tf.random.normal((6, 6), stddev=0.05) if training else 0
    return hidden() @ (weight("kernel", (6, 6)) + noise)


@idiom()
def embedding_dropout(training):
    table = weight("table", (9, 6))
    mask = tf.floor(0.9 + tf.random.uniform((9, 1))) / 0.9 if training else 1
    return tf.gather(table * mask, data("words"))


@idiom()
def sparse_dropout(training):
    x, kernel = tf.sparse.from_dense(data("rows")), weight("kernel", (6, 6))
    if training:
        keep = 1 - v1.placeholder_with_default(0.0, [])
        kept = tf.cast(tf.floor(keep + uniform(x.values)), tf.bool)
        x = tf.sparse.retain(x, kept) * (1 / keep)
    return tf.sparse.sparse_dense_matmul(x, kernel)


def drop_block(x, gamma):
    seeds = ones_where(uniform(x) < gamma)
    mask = 1 - tf.nn.max_pool2d(seeds, 3, 1, "SAME")
    return x * mask * tf.cast(tf.size(mask), tf.float32) / tf.reduce_sum(mask)


@idiom()
def drop_block_with_a_constant_rate(training):
    x = conv(data("images"))
    return conv(drop_block(x, 0.02) if training else x, "last")


@idiom()
def drop_block_with_a_fed_rate(training):
    x = conv(data("images"))
    return conv(drop_block(x, (1 - scalar("keep")) / 9) if training else x, "last")


@idiom()
def shake_shake(training):
    h = hidden()
    left, right = dense(h, "left"), dense(h, "right")
    if not training:
        return h + 0.5 * left + 0.5 * right
    forward, backward = (w * left + (1 - w) * right for w in (per_sample(h), per_sample(h)))
    return h + backward + tf.stop_gradient(forward - backward)


@idiom()
def dropout_in_half_precision(training):
    h = tf.cast(tf.round(hidden() * 8), tf.float16)
    if training:
        keep = np.float16(0.7)
        h = h / keep * tf.floor(keep + tf.random.uniform(tf.shape(h), dtype=tf.float16))
    return tf.cast(h, tf.float32)


@idiom(doubt="always_random", cure={"keep_random": []})
def dropout_that_the_flag_does_not_govern(training):
    h = hidden()
    if training:
        first = dropout(h)
        h = tf.cond(scalar("training", tf.bool), lambda: dropout(first), lambda: first)
    return dense(h, "last")


def logistic_noise(h):
    draw = uniform(h)
    return tf.math.log(draw) - tf.math.log(1 - draw)


UNLESS_KEPT = {"doubt": "noise", "cure": {"keep_random": []}}
layer_idiom(
    "noise of a learnt size",
    lambda h: h + weight("strength", []) * tf.random.normal(tf.shape(h)),
    **UNLESS_KEPT,
)
layer_idiom(
    "relaxed gates",
    lambda h: tf.sigmoid((h + logistic_noise(h)) / 0.5),
    tf.sigmoid,
    doubt="noise",
    guessed_right=False,
)


@idiom(doubt="always_random", cure={"keep_random": []})
def dropout_in_a_prenet(training):
    h = hidden()
    with tf.name_scope("decoder_prenet"):
        h = dropout(h) if training else h
    return dense(h, "last")


layer_idiom(
    "attention dropout on the logits, fed",
    lambda h: tf.nn.softmax(h - 1e9 * ones_where(uniform(h) < scalar("r"))),
    tf.nn.softmax,
)


# A resource variable's assignment has no result to show the draw as noise, so it stays random.
@idiom(doubt="noise", doubt_with_resources="randomness", guessed_right=False)
def exploration_noise_that_builds_up(training):
    drift = weight("drift", [6], trainable=False)
    return hidden() + (v1.assign(drift, 0.9 * drift + tf.random.normal([6]) / 5) if training else 0)


def experts(h):
    strong, weak = dense(h, "strong"), dense(h, "weak")
    return lambda: strong, lambda: weak


def with_a_level(name, use, guarded=False):
    """Registers a model that is fed the level of its training noise, and reads that level too."""

    @idiom(f"noise level: {name}", feeds={"level:0": 0.4}, doubt="rate")
    def _(training):
        h, level = hidden(), scalar("level")

        def noisy():
            return h + level * tf.random.normal(tf.shape(h))

        if training:
            h = tf.cond(level > 0, noisy, lambda: h) if guarded else noisy()
        return dense(use(h, level), "last")


with_a_level("as a channel", lambda h, s: tf.concat([h, tf.fill([tf.shape(h)[0], 1], s)], 1))
with_a_level("as an embedding", lambda h, s: h + s * weight("embedding", [6]))
with_a_level("through a layer", lambda h, s: h + dense(tf.reshape(s, (1, 1)), "embedding"))
with_a_level("as a gain", lambda h, s: h * tf.math.rsqrt(1 + s**2))
with_a_level("as a feature", lambda h, s: h + ones_where(s > 0.2) * weight("embedding", [6]))
with_a_level("as a choice of expert", lambda h, s: v1.cond(s > 0.2, *experts(h)))
with_a_level("as a shift", lambda h, s: h + s)
with_a_level("behind a condition", lambda h, s: h + s * weight("embedding", [6]), guarded=True)


@idiom(feeds={"keep:0": 1}, doubt="rate")
def keep_probability_that_the_network_reads(training):
    h, keep = hidden(), scalar("keep")
    return dense((dropout(h, keep) if training else h) + keep * weight("embedding", [6]), "last")
