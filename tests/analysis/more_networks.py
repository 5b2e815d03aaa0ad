"""Small training graphs in which a caller needs more, or less, than the tensor that the loss reads.

Each builder returns the tensors that a run should take.
"""

import numpy as np

from tests.support.networks import cross_entropy, dense, fed, minimise, mlp
from tests.support.twins import conv, tf, weight


def last_layer_built_twice():
    hidden = tf.nn.relu(dense(fed("x", 8), "trunk", 6))
    trained = dense(hidden, "out", 2)
    minimise(tf.square(trained - fed("y", 2)))
    return [trained, tf.maximum(tf.round(dense(hidden, "out", 2)), 0)]


def residual_with_an_unlabelled_tower():
    def restored(picture, detail):
        return picture + mlp(detail, "net", 8)

    result = restored(fed("x", 8), fed("detail", 8))
    wild = fed("wild", 8)
    change = wild - restored(wild, fed("wild_detail", 8))
    minimise(tf.square(result - fed("y", 8)) + tf.square(change))
    return [result]


def style_transfer():
    def features(picture):
        return tf.nn.relu(tf.nn.conv2d(picture - 120, np.ones((3, 3, 3, 4), "f"), 1, "SAME"))

    x = fed("x", 8, 8, 3)
    styled = tf.tanh(conv(x)) * 150 + 127
    roughness = tf.nn.l2_loss(styled[:, 1:] - styled[:, :-1])
    minimise(tf.nn.l2_loss(features(styled) - features(x)) + roughness)
    return [styled]


def map_that_the_loss_slices():
    raw, wanted = conv(fed("x", 8, 8, 3), channels=4), fed("y", 8, 8, 4)
    centres, sizes = tf.sigmoid(raw[..., :2]), tf.exp(raw[..., 2:])
    minimise(tf.square(centres - wanted[..., :2]) + tf.square(sizes - wanted[..., 2:]))
    return [raw, centres, sizes]


def angular_margin():
    embedding, labels = tf.math.l2_normalize(mlp(fed("x", 8), "net", 4), 1), fed("y", dtype="int32")
    cosines = embedding @ tf.math.l2_normalize(weight("classes", (4, 9)), 0)
    minimise(cross_entropy(30 * (cosines - 0.3 * tf.one_hot(labels, 9)), labels))
    return [embedding, cosines]


def towers_on_one_batch():
    towers = [mlp(share, "net", 3) for share in tf.split(fed("x", 8), 2)]
    labels = tf.split(fed("y", dtype=tf.int32), 2)
    minimise(tf.add_n([cross_entropy(*pair) for pair in zip(towers, labels, strict=True)]))
    return towers


def towers_under_one_concat():
    return [tf.concat(towers_on_one_batch(), 0)]


def head_that_also_runs_on_a_fed_state():
    logits = dense(tf.tanh(dense(fed("x", 8), "trunk", 6)), "out", 3)
    tf.reduce_mean(dense(fed("state", 6), "out", 3))
    minimise(cross_entropy(logits))
    return [logits]


def policy_that_draws_its_action():
    hidden = tf.nn.relu(dense(fed("state", 8), "trunk", 6))
    mean, spread = tf.tanh(dense(hidden, "mean", 2)), tf.nn.softplus(dense(hidden, "spread", 2))
    tf.clip_by_value(mean + spread * tf.random.normal(tf.shape(mean)), -1, 1)
    minimise((tf.square((fed("action", 2) - mean) / spread) + tf.math.log(spread)) * fed("gain", 1))
    return [mean, spread]


def solver_after_the_layers():
    guess = mlp(fed("x", 8), "net", 8)
    result = guess + tf.reduce_sum(guess * guess) * tf.roll(guess, 1, 1)
    minimise(tf.square(result - fed("y", 8)))
    return [result]


def readout_that_starts_on_a_fed_state():
    state, steps = fed("state", 4), []
    for step in range(3):
        steps.append(dense(state, "out", 2))
        state = tf.tanh(dense(state, "cell", 4) + dense(fed(f"x_{step}", 8), "in", 4))
    stacked = tf.stack(steps, 1)
    minimise(tf.square(stacked - fed("y", 3, 2)))
    return [stacked]


def odds_of_a_clipped_probability():
    chance = tf.sigmoid(mlp(fed("x", 8), "net", 1))
    clipped = tf.raw_ops.ClipByValue(t=chance, clip_value_min=1e-7, clip_value_max=1 - 1e-7)
    logit = tf.math.log(clipped / (1 - clipped))
    minimise(tf.nn.sigmoid_cross_entropy_with_logits(fed("y", 1), logit))
    return [chance]


def dead_layer_in_the_discriminator():
    def discriminator(x):
        tf.tanh(dense(x, "discriminator/forgotten", 5))
        return mlp(x, "discriminator", 1)

    made = tf.tanh(mlp(fed("z", 2), "generator", 8))
    fake, real = discriminator(made), discriminator(fed("real", 8))
    minimise(fake - real, "discriminator")
    minimise(-fake, "generator")
    return [made]


def dropout_on_the_logits():
    hidden = dense(fed("x", 8), "trunk", 6)
    tf.square(hidden)[0]
    logits = tf.nn.dropout(dense(hidden, "out", 3), 0.5)
    minimise(cross_entropy(logits))
    return [logits, tf.nn.softmax(logits)]


def unused_twin_of_a_layer_with_no_optimiser():
    hidden = tf.nn.relu(dense(fed("x", 8), "trunk", 6))
    dense(hidden, "noisy", 5)
    return [tf.nn.softmax(dense(tf.nn.relu(dense(hidden, "noisy", 5)), "out", 3))]


def decomposition():
    x = fed("x", 8, 8, 3)
    hidden = tf.nn.relu(conv(x))
    colour, light = tf.sigmoid(conv(hidden, "colour")), tf.sigmoid(conv(hidden, "light", 1))
    product = colour * light
    minimise(abs(product - x))
    return [colour, light, product]


def loss_that_goes_through_the_samples():
    logits = conv(tf.nn.relu(conv(tf.reshape(fed("x", 8, 8, 3), (3, 8, 8, 3)))), "last", 2)
    pairs = zip(tf.unstack(logits), tf.unstack(fed("y", 64, 2), 3), strict=True)
    minimise(-sum(tf.nn.softmax(tf.reshape(each, (-1, 2))) * truth for each, truth in pairs))
    return [logits, tf.nn.softmax(logits)]


def stages_of_a_refinement():
    x = fed("x", 8, 8, 3)
    coarse = conv(tf.concat([x, x], 3), "coarse")
    fine = conv(tf.nn.relu(coarse), "fine")
    minimise(tf.square(coarse - x) + tf.square(fine - x))
    return [coarse, fine]


PLAIN = [
    loss_that_goes_through_the_samples,
    stages_of_a_refinement,
    last_layer_built_twice,
    residual_with_an_unlabelled_tower,
    style_transfer,
    map_that_the_loss_slices,
    angular_margin,
    odds_of_a_clipped_probability,
    dead_layer_in_the_discriminator,
    dropout_on_the_logits,
    unused_twin_of_a_layer_with_no_optimiser,
    readout_that_starts_on_a_fed_state,
    policy_that_draws_its_action,
    solver_after_the_layers,
    towers_under_one_concat,
    head_that_also_runs_on_a_fed_state,
]


# These hold several models. Each returns their outputs by name, with the likeliest first.


def critic_with_a_rectifier():
    value = tf.nn.relu(mlp(mlp(fed("seen", 8), "critic/first", 6), "critic/second", 1))
    policy = tf.nn.softmax(mlp(fed("state", 8), "actor", 3))
    minimise(tf.square(fed("returns", 1) - value), "critic")
    minimise(-tf.math.log(policy) * fed("advantages", 3), "actor")
    return {"actor": [policy], "critic": [value]}


def critic_that_is_fed_the_action():
    both = tf.concat([fed("seen", 8), fed("action", 2)], 1)
    values = mlp(mlp(both, "critic/first", 6), "critic/second", 4)
    minimise(tf.square(fed("returns", 4) - values), "critic")
    action = tf.tanh(mlp(fed("state", 8), "actor", 2))
    minimise(tf.square(action - fed("better", 2)), "actor")
    return {"actor": [action], "critic": [values]}


def soft_actor_and_critic():
    def critic(action):
        return mlp(tf.concat([state, action], 1), "critic", 1)

    state = fed("state", 8)
    hidden = tf.nn.relu(dense(state, "actor/hidden", 6))
    mean, spread = dense(hidden, "actor/mean", 2), tf.exp(dense(hidden, "actor/spread", 2))
    drawn = tf.tanh(mean + spread * tf.random.normal(tf.shape(mean)))
    value = critic(fed("action", 2))
    minimise(tf.square(fed("returns", 1) - value), "critic")
    minimise(-critic(drawn), "actor")
    return {"actor": [tf.tanh(mean)], "critic": [value]}


def variational_autoencoder_with_a_target():
    hidden = tf.nn.relu(dense(fed("x", 8), "vae/hidden", 6))
    mean, spread = dense(hidden, "vae/mean", 2), dense(hidden, "vae/spread", 2)
    code = mean + tf.exp(spread) * tf.random.normal(tf.shape(mean))
    again = mlp(code, "vae/back", 8)
    minimise(tf.square(again - fed("y", 8)))
    return {"vae": [again], "encoder": [code], "decoder": [again]}


SEVERAL = [
    critic_that_is_fed_the_action,
    variational_autoencoder_with_a_target,
]
