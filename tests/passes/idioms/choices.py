"""Random choices: zoneout, stochastic depth, teacher forcing, exploration and augmentation."""

from tests.passes.idioms import normalisations
from tests.passes.idioms.suite import (
    data,
    dense,
    dropout,
    hidden,
    idiom,
    ones_where,
    per_sample,
    scalar,
    uniform,
)
from tests.support.twins import conv, tf, v1, weight


def masked(new, old, rate):
    mask = tf.floor(1 - rate + uniform(new))
    return new * mask + old * (1 - mask)


def blended(new, old, rate):
    return (1 - rate) * new + rate * old


ZONEOUTS = {
    "two masks": masked,
    "where": lambda new, old, rate: v1.where(uniform(new) < rate, old, new),
    "masked change": lambda new, old, rate: old + ones_where(uniform(new) > rate) * (new - old),
    "dropout of the change": lambda new, old, rate: (1 - rate) * dropout(new - old, 1 - rate) + old,
}


def recurrent(keep_state, looped):
    x, kernel = data("steps"), weight("cell", (12, 18))

    def step(time, cell, output):
        enter, forget, update = tf.split(tf.concat([x[:, time], output], 1) @ kernel, 3, 1)
        new_cell = cell * tf.sigmoid(forget) + tf.sigmoid(enter) * tf.tanh(update)
        states = keep_state(new_cell, cell), keep_state(tf.tanh(new_cell), output)
        return time + 1, *(tf.ensure_shape(state, (None, 6)) for state in states)

    state = 0, tf.zeros((tf.shape(x)[0], 6)), tf.zeros((tf.shape(x)[0], 6))
    if looped:
        return tf.while_loop(lambda time, *_: time < 3, step, state)[2]
    return step(*step(*step(*state)))[2]


for name, zoneout in ZONEOUTS.items():
    for looped in (False, True):

        @idiom(f"zoneout by {name}" + ", in a loop" * looped)
        def _(training, zoneout=zoneout, looped=looped):
            keep_state = zoneout if training else blended
            return recurrent(lambda new, old: keep_state(new, old, 0.3), looped)


@idiom(doubt="rate", cure={"constants": [{"tensor": "r", "value": 0.3}]}, guessed_right=False)
def zoneout_with_a_fed_rate(training):
    rate = scalar("r") if training else 0.3
    return recurrent(lambda new, old: (masked if training else blended)(new, old, rate), False)


@idiom()
def one_mask_for_all_steps(training):
    mask = tf.floor(0.8 + tf.random.uniform([6])) / 0.8 if training else 1
    return recurrent(lambda new, old: new * mask, looped=True)


def bernoulli(chance):
    return tf.random.uniform([]) < chance


def residual(name, in_training, share, **facts):
    @idiom(f"stochastic depth: {name}", **facts)
    def _(training):
        h = hidden()
        block = dense(tf.nn.relu(h), "block")
        return dense(tf.nn.relu(in_training(h, block) if training else h + share * block), "last")


MEAN = {"doubt": "drop_scaling", "cure": {"drop_scaling": "mean"}}
WHOLE = {"doubt": "drop_scaling", "cure": {"drop_scaling": "none"}, "guessed_right": False}
residual("survival", lambda h, f: tf.cond(bernoulli(0.7), lambda: h + f, lambda: h), 0.7, **MEAN)
residual("as in Jasper", lambda h, f: tf.cond(bernoulli(0.2), lambda: h, lambda: f + h), 1, **WHOLE)
residual("rescaled", lambda h, f: tf.cond(bernoulli(0.2), lambda: h, lambda: h + f / 0.8), 1)
residual(
    "or zeros",
    lambda h, f: h + tf.cond(bernoulli(0.8), lambda: f / 0.8, lambda: tf.zeros_like(f)),
    1,
)
residual(
    "gate", lambda h, f: h + f * tf.cond(bernoulli(0.7), lambda: 1.0, lambda: 0.0), 0.7, **MEAN
)
residual("mask", lambda h, f: h + f * tf.floor(0.7 + per_sample(f)), 0.7, **MEAN)
residual("where", lambda h, f: tf.where(per_sample(f) < 0.7, h + f, h), 0.7, **MEAN)
residual(
    "fed death rate",
    lambda h, f: tf.cond(bernoulli(scalar("r")), lambda: h, lambda: h + f),
    1,
    doubt="rate",
    cure={"constants": [{"tensor": "r", "value": 0}]},
)


@idiom("stochastic depth: batch norm in the branch", **MEAN)
def _(training):
    h = hidden()
    kernel, variables = weight("block", (6, 6)), normalisations.variables(h)

    def block(share):
        normalised = normalisations.in_place(h @ kernel, variables, training)
        return tf.nn.relu(h + share * normalised if share < 1 else h + normalised)

    return (
        tf.cond(bernoulli(0.6), lambda: block(1), lambda: tf.nn.relu(h)) if training else block(0.6)
    )


def decoder(next_input):
    state, truth = hidden(), v1.placeholder(tf.float32, (None, 3, 6), "truth")
    kernel, projection = weight("cell", (12, 6)), weight("projection", (6, 6))
    fed = tf.zeros_like(state)
    for time in range(3):
        state = tf.tanh(tf.concat([fed, state], 1) @ kernel)
        predicted = state @ projection
        fed = tf.ensure_shape(next_input(truth[:, time], predicted), (None, 6))
    return predicted


def teacher(name, choose, **facts):
    @idiom(name, **facts)
    def _(training):
        rate = scalar("p")
        return decoder(lambda truth, own: choose(truth, own, rate) if training else own)


def mixed(truth, own, rate):
    mask = ones_where(per_sample(own) < rate)
    return mask * truth + (1 - mask) * own


teacher("teacher forcing by where", lambda t, own, p: tf.where(per_sample(own) < p, t, own))
teacher("scheduled sampling by where", lambda t, own, p: tf.where(per_sample(own) < p, own, t))
teacher("teacher forcing by cond", lambda t, own, p: tf.cond(bernoulli(p), lambda: t, lambda: own))
teacher("teacher forcing by masks", mixed)
teacher("constant teacher forcing", lambda t, own, p: mixed(t, own, 0.5), doubt="random_choice")


def agent(name, explore, **facts):
    @idiom(name, **facts)
    def _(training):
        best = tf.argmax(dense(hidden(), "values", 5), 1, tf.int32)
        if not training:
            return best
        return explore(best, tf.random.uniform(tf.shape(best), 0, 5, tf.int32))


def explores(best, any_action, epsilon):
    return tf.where(tf.less(uniform(best), epsilon, name="explores"), any_action, best)


agent("epsilon greedy", lambda best, other: explores(best, other, scalar("epsilon")))
agent("greedy share", lambda best, other: tf.where(uniform(best) < scalar("p"), best, other))
agent("epsilon by cond", lambda b, other: tf.cond(bernoulli(scalar("e")), lambda: other, lambda: b))
agent(
    "epsilon in a variable, behind a flag",
    lambda best, other: tf.cond(
        scalar("stochastic", tf.bool),
        lambda: explores(best, other, weight("epsilon", [], 0.1, 0.2)),
        lambda: best,
    ),
)
agent(
    "constant epsilon",
    lambda best, other: explores(best, other, 0.1),
    doubt="random_choice",
    cure={"constants": [{"tensor": "explores", "value": False}]},
)


def augmented(name, augment, **facts):
    @idiom(name, **facts)
    def _(training):
        x = data("images")
        return conv(tf.ensure_shape(augment(x), x.shape) if training else x)


augmented("random flip of a batch", tf.image.random_flip_left_right)
augmented("random flip by cond", lambda x: tf.cond(bernoulli(0.5), lambda: x[:, ::-1], lambda: x))
augmented(
    "random flip, fed", lambda x: tf.cond(bernoulli(scalar("p")), lambda: x[:, ::-1], lambda: x)
)
augmented("random brightness", lambda x: tf.image.random_brightness(x, 0.2))
augmented("swap noise", lambda x: tf.where(uniform(x) < 0.1, uniform(x), x))
augmented(
    "random contrast",
    lambda x: tf.image.adjust_contrast(x, tf.random.uniform([], 0.5, 1.5, name="factor")),
    doubt="randomness",
    cure={"constants": [{"tensor": "factor", "value": 1}]},
    guessed_right=False,
)


def worded(name, drop):
    @idiom(name)
    def _(training):
        words = data("words")
        return tf.gather(weight("table", (9, 6)), drop(words) if training else words)


worded("word dropout", lambda w: tf.where(uniform(w) < 0.1, tf.fill(tf.shape(w), 8), w))
worded("word dropout, fed", lambda w: tf.where(uniform(w) < scalar("r"), tf.ones_like(w), w))
worded("word dropout to padding", lambda w: w * tf.cast(uniform(w) < 0.9, tf.int32))


@idiom()
def teacher_forcing_in_a_loop(training):
    truth, rate = data("steps"), scalar("p")
    kernel, embedding = weight("cell", (6, 6)), weight("embedding", (6, 6))

    def step(time, own):
        forced = truth[:, time] @ embedding
        fed = tf.cond(bernoulli(rate), lambda: forced, lambda: own) if training else own
        return time + 1, tf.tanh(fed @ kernel)

    return tf.while_loop(lambda time, _: time < 3, step, (0, hidden()))[1]


@idiom(doubt="rate", cure={"constants": [{"tensor": "p", "value": 0}]}, guessed_right=False)
def teacher_with_a_deeper_encoder(training):
    own, truth = hidden(), dense(dense(data("steps")[:, 0], "lower"), "upper")
    return tf.where(per_sample(own) < scalar("p"), truth, own) if training else own


def spares_padding(words, rate):
    return tf.where((uniform(words) < rate) & (words > 0), tf.ones_like(words), words)


worded("word dropout that spares padding", lambda w: spares_padding(w, 0.2))
worded("word dropout that spares padding, fed", lambda w: spares_padding(w, scalar("r")))


@idiom("stochastic depth: dense residuals with batch norms", **WHOLE)
def _(training):
    def normalised(x, name):
        moving = normalisations.variables(x, name)
        return normalisations.in_place(x @ weight(f"{name}/kernel", (6, 6)), moving, training)

    blocks = [hidden()]
    for name in ("lower", "upper"):
        shortcut = sum(normalised(x, f"{name}_{index}") for index, x in enumerate(blocks))
        block = normalised(blocks[-1], name)
        sides = (lambda s=shortcut: s), (lambda s=shortcut, b=block: b + s)
        blocks.append(tf.nn.relu(tf.cond(bernoulli(0.2), *sides) if training else sides[1]()))
    return blocks[-1]
