"""Batch norms as people write them by hand, and statistics that only look like theirs."""

import numpy as np

from tests.passes.idioms.suite import data, dense, hidden, idiom, scalar
from tests.support.layers import by_blending, by_subtraction
from tests.support.twins import conv, tf, v1, weight

AXES = [0, 1, 2]


def kept(name, shape, low=0.5, high=2.0):
    return weight(name, shape, low, high, trainable=False)


def variables(x, scope="norm"):
    return kept(f"{scope}/a", [x.shape[-1]], -0.5, 0.5), kept(f"{scope}/b", [x.shape[-1]])


def normalised(x, mean, variance):
    return (x - mean) * tf.math.rsqrt(variance + 1e-3)


def in_place(x, moving, training):
    if not training:
        return normalised(x, *moving)
    statistics = tf.nn.moments(x, [0])
    with tf.control_dependencies(list(map(by_subtraction, moving, statistics))):
        return normalised(x, *statistics)


def norm(name, update, read=lambda moving: moving, moments=None, **facts):
    """Registers a batch norm whose variables are so updated, and so read at inference."""

    @idiom(f"batch norm: {name}", **facts)
    def _(training):
        x = conv(data("images"))
        moving = variables(x)
        if not training:
            return conv(normalised(x, *map(read, moving)), "last")
        statistics = moments(x) if moments else tf.nn.moments(x, AXES)
        for variable, statistic in zip(moving, statistics, strict=True):
            update(variable, statistic)
        return conv(normalised(x, *statistics), "last")


def count():
    with v1.variable_scope("", reuse=v1.AUTO_REUSE):
        return kept("norm/count", [], 4, 5)


def decaying_sum(variable, statistic):
    v1.assign(variable, variable * 0.9 + statistic)
    v1.assign(count(), count() * 0.9 + 1)


def plain_sum(variable, statistic):
    v1.assign_add(variable, statistic)
    v1.assign_add(count(), 1.0)


def debiased_by_weights(variable, statistic):
    by_blending(variable, statistic)
    by_blending(count(), 1.0)


def cumulative(variable, statistic):
    v1.assign_add(variable, (statistic - variable) / v1.assign_add(count(), 1.0))


def fed_decay(variable, statistic):
    decay = scalar("decay")
    v1.assign(variable, decay * variable + (1 - decay) * statistic)


def with_a_chart(variable, statistic):
    by_subtraction(kept(f"{variable.op.name}_chart", []), tf.reduce_mean(statistic))
    by_subtraction(variable, statistic)


def with_a_copy(variable, statistic):
    v1.assign(kept(f"{variable.op.name}_latest", [3]), statistic)
    by_subtraction(variable, statistic)


def raw_moments(x):
    mean = tf.reduce_mean(x, AXES)
    return mean, tf.reduce_mean(tf.square(x), AXES) - tf.square(mean)


def from_sums(x):
    return tf.nn.normalize_moments(*tf.nn.sufficient_statistics(x, AXES))


def over_count(variable):
    return variable / count()


norm("decaying sums with a counter", decaying_sum, over_count)
norm("sums with a counter", plain_sum, over_count)
norm("debiased by a sum of weights", debiased_by_weights, over_count)
norm("cumulative average", cumulative)
norm("copied statistics", v1.assign)
norm("fed decay", fed_decay)
norm("sample variance", lambda v, s: by_subtraction(v, s * (144 / 143)))
norm("averaged over towers", lambda v, s: by_subtraction(v, tf.add_n([s, s]) / 2))
norm("beside a chart's average", with_a_chart)
norm("beside a copy", with_a_copy)
norm("negative axes", by_blending, moments=lambda x: tf.nn.moments(x, [-4, -3, -2]))
norm("flattened", by_blending, moments=lambda x: tf.nn.moments(tf.reshape(x, (-1, 3)), [0]))
norm("raw moments", by_blending, moments=raw_moments)
norm("sufficient statistics", by_blending, moments=from_sums)
norm(
    "decaying sums with no counter",
    lambda v, s: v1.assign(v, v * 0.9 + s),
    lambda v: v * 0.1,
    doubt="batch_norm",
    cure={"batch_norm": "moving"},
)
norm("statistics set from outside", lambda v, s: None, doubt="batch_norm", guessed_right=False)


@idiom("batch norm: fused, with a counter")
def _(training):
    x = conv(data("images"))
    moving, gamma, beta = variables(x), weight("gamma", [3]), weight("beta", [3])
    if not training:
        return v1.nn.fused_batch_norm(x, gamma, beta, *map(over_count, moving), is_training=False)[
            0
        ]
    y, *statistics = v1.nn.fused_batch_norm(x, gamma, beta)
    list(map(decaying_sum, moving, statistics))
    return y


@idiom("batch norm: ExponentialMovingAverage")
def _(training):
    h = hidden()
    if not training:
        return normalised(h, *variables(h))
    shadows, statistics = variables(h), tf.nn.moments(h, [0])

    def updated():
        with tf.control_dependencies(list(map(by_subtraction, shadows, statistics))):
            return [tf.identity(each) for each in statistics]

    def averages():
        return [tf.identity(each) for each in shadows]

    return normalised(h, *tf.cond(scalar("phase", tf.bool), updated, averages))


@idiom("batch norm: tracked deviation")
def _(training):
    h = hidden()
    mean, deviation = moving = variables(h)
    if training:
        mean = tf.reduce_mean(h, 0)
        deviation = tf.sqrt(tf.reduce_mean((h - mean) ** 2, 0) + 1e-3)
        list(map(by_blending, moving, (mean, deviation)))
    return (h - mean) / deviation


@idiom("batch norm: absolute deviation")
def _(training):
    h = hidden()
    mean, deviation = moving = variables(h)
    if training:
        mean = tf.reduce_mean(h, 0)
        deviation = tf.reduce_mean(tf.abs(h - mean), 0)
        list(map(by_blending, moving, (mean, deviation)))
    return (h - mean) / (deviation + 1e-3)


@idiom("batch norm: mean only", doubt="batch_norm", cure={"batch_norm": "moving"})
def _(training):
    h, mean = hidden(), kept("mean", [6])
    if training:
        by_blending(mean, mean := tf.reduce_mean(h, 0))
    return dense(h - mean, "last")


@idiom("batch norm: renormalisation")
def _(training):
    h = hidden()
    mean, deviation = variables(h)
    if not training:
        return (h - mean) / deviation
    batch_mean, variance = tf.nn.moments(h, [0])
    batch_deviation = tf.sqrt(variance + 1e-3)
    by_blending(mean, batch_mean), by_blending(deviation, batch_deviation)
    ratio = tf.stop_gradient(tf.clip_by_value(batch_deviation / deviation, 1 / 3, 3))
    offset = tf.stop_gradient(tf.clip_by_value((batch_mean - mean) / deviation, -5, 5))
    return (h - batch_mean) / batch_deviation * ratio + offset


def ghost(axis, **facts):
    @idiom(f"batch norm: ghost batches on axis {axis}", **facts)
    def _(training):
        h = hidden()
        moving = variables(h)
        if not training:
            return normalised(h, *moving)
        groups = tf.reshape(h, (2, 2, 6))
        statistics = tf.nn.moments(groups, [axis], keepdims=True)
        for variable, statistic in zip(moving, statistics, strict=True):
            by_blending(variable, tf.reduce_mean(statistic, [0, 1]))
        return tf.reshape(normalised(groups, *statistics), (-1, 6))


ghost(0)
ghost(1, doubt="batch_norm", cure={"batch_norm": "moving"})


@idiom("batch norm: shared by two branches")
def _(training):
    h = hidden()
    moving = variables(h)
    return in_place(h, moving, training) - in_place(dense(h, "other"), moving, training)


@idiom("batch norm: blended by a fed phase", feeds={"phase:0": 0})
def _(training):
    h = hidden()
    moving, phase = variables(h), scalar("phase")
    if not training:
        return normalised(h, *moving)
    return phase * in_place(h, moving, True) + (1 - phase) * normalised(h, *moving)


@idiom("batch norm: no moving statistics")
def _(training):
    x = conv(data("images"))
    return v1.nn.fused_batch_norm(x, weight("gamma", [3]), weight("beta", [3]))[0]


@idiom("batch norm: never updated")
def _(training):
    fresh = [
        v1.get_variable(name, initializer=np.full(6, value, "f"), trainable=False)
        for name, value in (("mean", 0), ("variance", 1))
    ]
    return in_place(hidden(), fresh, True)


@idiom()
def tracked_range_of_a_quantiser(training):
    h, peak = hidden(), kept("peak", [])
    if training:
        by_blending(peak, peak := tf.reduce_max(tf.abs(h)))
    return tf.round(h / peak * 7) * peak / 7


def monitored(name, use, statistic=tf.reduce_mean, shown=False, **facts):
    @idiom(f"monitored mean: {name}", **facts)
    def _(training):
        h = hidden()
        mean = statistic(h, 0)
        if training:
            by_subtraction(average := kept("average", [6]), mean)
            if shown:
                v1.summary.histogram("chart", average)
        return dense(use(h, mean), "last")


monitored("as a gate", lambda h, mean: h * mean)
monitored("as context", lambda h, mean: h + mean)
monitored("taken from another tensor", lambda h, mean: dense(h, "other") - mean)
monitored("in a deviation", lambda h, mean: h + tf.sqrt(tf.reduce_mean((h - mean) ** 2, 0)))
_AS_TRAINED = {"doubt": "batch_norm", "cure": {"batch_norm": "batch"}}
monitored("as a divisor", lambda h, mean: h / mean, **_AS_TRAINED)
monitored("in a reciprocal", lambda h, mean: h * tf.math.reciprocal(2 + mean), **_AS_TRAINED)
monitored("subtracted", lambda h, mean: h - mean, guessed_right=False, **_AS_TRAINED)
monitored("subtracted, with a chart", lambda h, mean: h - mean, shown=True, **_AS_TRAINED)
monitored("a peak", lambda h, top: h / top, tf.reduce_max, guessed_right=False, **_AS_TRAINED)


@idiom(doubt="batch_norm", cure={"keep_batch_statistics": ["level"]})
def monitored_divisor_beside_a_batch_norm(training):
    h = hidden()
    h = tf.sigmoid(dense(in_place(h, variables(h), training), "second"))
    level = tf.reduce_mean(h, 0, name="level")
    if training:
        by_subtraction(kept("average", [6]), level)
    return h / level


@idiom(doubt="batch_norm", cure={"keep_batch_statistics": ["level"]})
def monitored_divisor_of_the_data_of_a_batch_norm(training):
    h = tf.sigmoid(hidden())
    level = tf.reduce_mean(h, 0, name="level")
    if training:
        by_subtraction(kept("average", [6]), level)
    return in_place(h, variables(h), training) + h / level


@idiom(**_AS_TRAINED)
def monitored_scalar_divisor_updated_in_place(training):
    h = tf.sigmoid(hidden())
    level = tf.reduce_mean(h)
    if training:
        with tf.control_dependencies([by_subtraction(kept("average", []), level)]):
            return h / (level + 1e-6)
    return h / (level + 1e-6)


@idiom()
def lone_mean_that_an_inference_tower_reads(training):
    h, mean = hidden(), kept("mean", [6])
    kernel = weight("last", (6, 6))
    evaluated = (h - mean) @ kernel
    by_blending(mean, of_batch := tf.reduce_mean(h, 0))
    return (h - of_batch) @ kernel if training else evaluated


@idiom("batch norm: weighted moments", doubt="batch_norm", guessed_right=False)
def _(training):
    h = hidden()
    statistics = moving = variables(h)
    if training:
        statistics = v1.nn.weighted_moments(h, [0], tf.constant([[1.0], [2], [1], [2]]))
        list(map(by_blending, moving, statistics))
    return normalised(h, *statistics)


def generator(in_place_updates, **facts):
    @idiom(f"batch norm: in a generator, updated in place: {in_place_updates}", **facts)
    def _(training):
        x = conv(data("images"))
        moving, parameters = variables(x), (weight("gamma", [3]), weight("beta", [3]))
        if not (training or in_place_updates):
            return v1.nn.fused_batch_norm(x, *parameters, *moving, is_training=False)[0]
        y, *statistics = v1.nn.fused_batch_norm(x, *parameters)
        if training:
            updates = list(map(by_subtraction, moving, statistics))
            with tf.control_dependencies(updates if in_place_updates else []):
                y = tf.identity(y)
            v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(y**2))
        return y


generator(False)
generator(True, guessed_right=False, **_AS_TRAINED)


@idiom()
def layer_norm_with_a_chart(training):
    h = hidden()
    mean, variance = tf.nn.moments(h, [-1], keepdims=True)
    if training:
        by_subtraction(kept("chart", []), tf.reduce_mean(variance))
    return normalised(h, mean, variance)


@idiom()
def running_statistics_of_the_input(training):
    x = data("rows")
    total, seen = kept("total", [6]), kept("seen", [])
    v1.assign_add(total, tf.reduce_sum(x, 0)), v1.assign_add(seen, 4.0)
    return dense(x - total / seen, "last")


@idiom()
def spectral_norm(training):
    kernel, u = weight("kernel", (6, 6)), kept("u", (1, 6))
    v = tf.nn.l2_normalize(tf.matmul(u, kernel, transpose_b=True))
    new_u = tf.nn.l2_normalize(v @ kernel)
    with tf.control_dependencies([v1.assign(u, new_u)] if training else []):
        return hidden() @ (kernel / tf.matmul(v @ kernel, new_u, transpose_b=True))


@idiom()
def codebook_that_learns_as_it_runs(training):
    h, codebook = hidden(), kept("codebook", (5, 6), -1, 1)
    nearest = tf.one_hot(tf.argmax(tf.matmul(h, codebook, transpose_b=True), 1), 5)
    quantised = nearest @ codebook
    with tf.control_dependencies([quantised]):
        updates = [by_blending(codebook, tf.matmul(nearest, h, transpose_a=True))] * training
    with tf.control_dependencies(updates):
        return tf.identity(quantised)


def library_renormalisation(h, training):
    mean, variance = kept("bn/moving_mean", [6], -0.5, 0.5), kept("bn/moving_variance", [6])
    if not training:
        return normalised(h, mean, variance)
    slow_mean, slow_deviation = variables(h, "bn")
    statistics = tf.nn.moments(h, [0])
    deviation = tf.sqrt(statistics[1] + 1e-3)
    ratio = tf.stop_gradient(tf.minimum(deviation / slow_deviation, 1.5))
    offset = tf.stop_gradient((statistics[0] - slow_mean) / slow_deviation)
    by_subtraction(mean, by_subtraction(slow_mean, statistics[0]))
    by_subtraction(variance, tf.square(by_subtraction(slow_deviation, deviation)) - 1e-3)
    return normalised(h, *statistics) * ratio + offset


def with_averaged_copies(h, training):
    averages = variables(h)
    if not training:
        return normalised(h, *averages)
    copies, statistics = variables(h, "latest"), tf.nn.moments(h, [0])
    list(map(by_subtraction, averages, copies))
    with tf.control_dependencies(list(map(v1.assign, copies, statistics))):
        return normalised(h, *statistics)


def larger_deviation(h, training):
    variance = kept("variance", [6])
    if training:
        by_blending(variance, variance := tf.nn.moments(h, [0])[1])
    return h / tf.maximum(tf.sqrt(variance), h)


def whitened(h, training):
    covariance = kept("covariance", (6, 6), 0, 0.1)
    if training:
        by_blending(covariance, covariance := tf.matmul(h, h, transpose_a=True) / 4)
    return h @ tf.linalg.inv(covariance + tf.eye(6))


def in_one_table(h, training):
    table = kept("table", (2, 6))
    if not training:
        return normalised(h, table[0], table[1])
    statistics = tf.nn.moments(h, [0])
    by_blending(table, tf.stack(statistics))
    return normalised(h, *statistics)


for step, facts in [
    (library_renormalisation, {}),
    (with_averaged_copies, {}),
    (larger_deviation, {"doubt": "batch_norm"}),
    (whitened, {"doubt": "batch_norm", "guessed_right": False}),
    (in_one_table, {"doubt": "batch_norm", "guessed_right": False}),
]:
    idiom(f"batch norm: {step.__name__}", **facts)(
        lambda training, step=step: step(hidden(), training)
    )


def beside_a_count(variable, statistic):
    by_blending(variable, statistic)
    v1.assign_add(count(), 1.0)


norm(
    "debiased by a count of steps",
    beside_a_count,
    lambda v: v / (1 - 0.9 ** count()),
    doubt="batch_norm",
    guessed_right=False,
)


@idiom("batch norm: updated by one of two towers")
def _(training):
    x = conv(data("images"))
    moving, parameters = variables(x), (weight("gamma", [3]), weight("beta", [3]))
    if not training:
        return v1.nn.fused_batch_norm(x, *parameters, *moving, is_training=False)[0]
    list(map(by_subtraction, moving, v1.nn.fused_batch_norm(x[:2], *parameters)[1:]))
    return v1.nn.fused_batch_norm(x, *parameters)[0]


@idiom(
    "batch norm: never updated, behind a flag",
    doubt="batch_norm",
    cure={"batch_norm": "moving"},
    guessed_right=False,
)
def _(training):
    h = hidden()
    fresh = [kept("mean", [6], 0, 0), kept("variance", [6], 1, 1)]
    if not training:
        return in_place(h, fresh, False)
    sides = (lambda mode=mode: in_place(h, fresh, mode) for mode in (True, False))
    return tf.cond(scalar("training", tf.bool), *sides)


@idiom("batch norm: conditioned on another input")
def _(training):
    h, style = hidden(), dense(data("steps")[:, 0], "style")
    statistics = moving = variables(h)
    if training:
        statistics = tf.nn.moments(h, [0])
        list(map(by_blending, moving, statistics))
    return tf.nn.batch_normalization(h, *statistics, style, 1 + style, 1e-3)


def over_towers(x):
    mean = tf.add_n([tf.reduce_mean(half, AXES) for half in tf.split(x, 2)]) / 2
    squares = tf.add_n([tf.reduce_mean(tf.square(half), AXES) for half in tf.split(x, 2)]) / 2
    return mean, squares - tf.square(mean)


norm("synchronised between towers", by_blending, moments=over_towers)


@idiom("batch norm: the mean is set from outside", doubt="batch_norm", guessed_right=False)
def _(training):
    h = hidden()
    statistics = moving = variables(h)
    if training:
        statistics = tf.nn.moments(h, [0])
        by_blending(moving[1], statistics[1])
    return normalised(h, *statistics)
