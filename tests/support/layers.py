"""Layers as TensorFlow 1 libraries built them. Each takes `(x, name, training)`."""

import numpy as np

from tests.support.twins import tf, v1, weight


def norm_variables(x, name):
    size = [x.shape[-1]]
    return (
        weight(f"{name}/gamma", size, 0.5, 1.5),
        weight(f"{name}/beta", size),
        weight(f"{name}/tracked_a", size, trainable=False),
        weight(f"{name}/tracked_b", size, 0.5, 2, trainable=False),
    )


def by_subtraction(variable, statistic):
    return v1.assign_sub(variable, (variable - statistic) * 0.1)


def by_blending(variable, statistic):
    return v1.assign(variable, variable * 0.9 + statistic * 0.1)


def fused(x, variables, training, update=by_subtraction, in_place=False):
    gamma, beta, mean, variance = variables
    if not training:
        return v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, is_training=False)[0]
    y, batch_mean, batch_variance = v1.nn.fused_batch_norm(x, gamma, beta)
    updates = [update(mean, batch_mean), update(variance, batch_variance)]
    with tf.control_dependencies(updates if in_place else []):
        return tf.identity(y)


def decomposed(x, variables, training, update=by_subtraction, in_place=False, keepdims=False):
    gamma, beta, mean, variance = variables
    updates = []
    if training:
        statistics = tf.nn.moments(x, [0, 1, 2], keepdims=keepdims)
        flat = [tf.reshape(s, [-1]) for s in statistics] if keepdims else statistics
        updates = [update(mean, flat[0]), update(variance, flat[1])]
        mean, variance = statistics
    with tf.control_dependencies(updates if in_place else []):
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-3)


def batch_norm(form, **options):
    return lambda x, name, training: form(x, norm_variables(x, name), training, **options)


def flag(name):
    return v1.placeholder(tf.bool, [], f"{name}_mode")


def flagged_batch_norm(form, **options):
    def layer(x, name, training):
        variables = norm_variables(x, name)
        if not training:
            return form(x, variables, False)
        return tf.cond(
            flag(name),
            lambda: form(x, variables, True, **options),
            lambda: form(x, variables, False),
        )

    return layer


def uniform(x):
    return tf.random.uniform(tf.shape(x))


def dropout_1_5(x, keep):
    return v1.div(x, keep) * tf.floor(keep + uniform(x))


def dropout_1_13(x, rate):
    keep = 1 - rate
    return tf.truediv(x, keep) * tf.floor(keep + uniform(x))


def dropout_1_15(x, rate):
    return x * (1 / (1 - rate)) * tf.cast(uniform(x) >= rate, tf.float32)


def scaled_afterwards(x):
    return x * tf.cast(uniform(x) < 0.75, tf.float32) / 0.75


def scaled_mask(x):
    return x * (tf.floor(0.75 + tf.random.uniform([1, 1, 1, x.shape[-1]])) / 0.75)


def alpha_dropout(x):
    mask = tf.floor(0.8 + uniform(x))
    return 0.87 * (x * mask + -1.76 * (1 - mask)) + 0.3


def in_training(change):
    def layer(x, name, training):
        changed = change(x, name) if training else x
        changed.set_shape(x.shape)  # a rate of unknown rank hides it
        return changed

    return layer


def rate(name):
    return v1.placeholder(tf.float32, name=f"{name}_rate")


def in_a_loop(x, name, training):
    kernel = weight(f"{name}/kernel", (3, 3))

    def step(count, state):
        state = dropout_1_5(state, tf.constant(0.5)) if training else state
        with tf.control_dependencies([tf.Assert(count < 9, [count])] if training else []):
            one = tf.constant(1)
        return count + one, tf.tanh(tf.tensordot(state, kernel, 1))

    result = tf.while_loop(lambda count, _: count < 3, step, [0, x])[1]
    return tf.reshape(result, [-1, *x.shape[1:]])


def with_side_effects(x, name):
    calls = v1.get_variable(f"{name}/calls", initializer=np.int32(0), trainable=False)
    effects = [v1.assign_add(calls, 1), v1.assert_less(x, 1e9), v1.summary.histogram(name, x)]
    with tf.control_dependencies(effects):
        return v1.Print(tf.debugging.check_numerics(x, name), [x])


BATCH_NORMS = {
    "fused": batch_norm(fused),
    "fused, updated in place": batch_norm(fused, in_place=True),
    "fused, blended": batch_norm(fused, update=by_blending),
    "decomposed": batch_norm(decomposed),
    "decomposed, kept dimensions": batch_norm(decomposed, keepdims=True),
    "decomposed, blended in place": batch_norm(decomposed, update=by_blending, in_place=True),
    "fused, behind a flag": flagged_batch_norm(fused, in_place=True),
    "decomposed, behind a flag": flagged_batch_norm(decomposed, in_place=True),
}
DROPOUTS = {
    "1.5": in_training(lambda x, name: dropout_1_5(x, tf.constant(0.7))),
    "1.13": in_training(lambda x, name: dropout_1_13(x, tf.constant(0.3))),
    "1.15": in_training(lambda x, name: dropout_1_15(x, tf.constant(0.3))),
    "current": in_training(lambda x, name: tf.nn.dropout(x, 0.3)),
    "scaled afterwards": in_training(lambda x, name: scaled_afterwards(x)),
    "scaled mask": in_training(lambda x, name: scaled_mask(x)),
    "alpha": in_training(lambda x, name: alpha_dropout(x)),
    "fed keep probability": in_training(lambda x, name: dropout_1_5(x, rate(name))),
    "fed drop rate": in_training(lambda x, name: dropout_1_15(x, rate(name))),
    "behind a flag": in_training(
        lambda x, name: tf.cond(flag(name), lambda: dropout_1_5(x, 0.5), lambda: x)
    ),
    "behind an inverted flag": in_training(
        lambda x, name: tf.cond(flag(name), lambda: x, lambda: dropout_1_5(x, 0.5))
    ),
    "rate chosen by a flag": in_training(
        lambda x, name: dropout_1_5(x, tf.cond(flag(name), lambda: 0.5, lambda: 1.0))
    ),
    "selected by a flag": in_training(lambda x, name: v1.where(flag(name), dropout_1_5(x, 0.5), x)),
    "in a loop": in_a_loop,
    "added noise": in_training(lambda x, name: x + tf.random.normal(tf.shape(x), stddev=0.1)),
    "multiplied noise": in_training(lambda x, name: x * tf.random.normal(tf.shape(x), 1.0, 0.1)),
    "fed noise level": in_training(
        lambda x, name: x + tf.random.normal(tf.shape(x), stddev=rate(name))
    ),
}
ALL = {**BATCH_NORMS, **DROPOUTS, "side effects": in_training(with_side_effects)}
