"""Small training graphs, each built in one of the ways that hide a model's outputs.

Each builder returns the tensors that its author would fetch.
"""

import numpy as np

from tests.support.twins import tf, v1, weight


def fed(name, *sizes, dtype=tf.float32):
    return v1.placeholder(dtype, [None, *sizes], name)


def dense(x, name, width):
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        return x @ weight("kernel", (x.shape[-1], width)) + weight("bias", (width,))


def mlp(x, name, width):
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        return dense(tf.nn.relu(dense(x, "hidden", 6)), "out", width)


def minimise(loss, scope=None):
    weights = v1.trainable_variables(scope)
    v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(loss), var_list=weights)


def cross_entropy(logits, labels=None):
    labels = fed("labels", dtype=tf.int32) if labels is None else labels
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


def distance(a, b):
    return tf.reduce_sum(tf.square(a - b), 1)


def follow(copy, source):
    for old, new in zip(v1.global_variables(copy), v1.global_variables(source), strict=True):
        old.assign(0.9 * old + 0.1 * new)


def scaled_regression():
    angle = tf.atan(mlp(fed("x", 8), "net", 1)) * 2
    minimise(tf.square(fed("y", 1) - angle))
    return [angle]


def clipped_cross_entropy():
    chances = tf.nn.softmax(mlp(fed("x", 8), "net", 3))
    again = chances / tf.reduce_sum(chances, 1, keepdims=True)
    minimise(-fed("y", 3) * tf.math.log(tf.clip_by_value(again, 1e-9, 1)))
    return [chances]


def contrastive():
    left, right = (mlp(fed(side, 8), "net", 4) for side in ("left", "right"))
    apart, same = tf.sqrt(distance(left, right)), fed("same")
    minimise(same * apart**2 + (1 - same) * tf.nn.relu(1 - apart) ** 2)
    return [left]


def triplets_in_one_batch():
    codes = tf.math.l2_normalize(mlp(fed("x", 8), "net", 4), 1)
    minimise(tf.nn.relu(distance(codes[::3], codes[1::3]) - distance(codes[::3], codes[2::3]) + 1))
    return [codes]


def ranking():
    better, worse = (mlp(fed(side, 8), "net", 1) for side in ("better", "worse"))
    minimise(-tf.math.log(tf.sigmoid(better - worse)))
    return [better]


def structural_similarity():
    picture = tf.nn.relu(tf.nn.conv2d(fed("x", 32, 32, 1), weight("k", (3, 3, 1, 1)), 1, "SAME"))
    similarity = tf.image.ssim_multiscale(fed("y", 32, 32, 1), picture, 1, (0.5, 0.5), 5)
    minimise(1 - similarity)
    return [picture]


def crf():
    logits = tf.reshape(mlp(tf.reshape(fed("x", 5, 8), [-1, 8]), "net", 3), [-1, 5, 3])
    tags, transitions = fed("tags", 5, dtype=tf.int32), weight("transitions", (3, 3))
    places = tf.range(tf.size(tags)) * 3 + tf.reshape(tags, [-1])
    unary = tf.reshape(tf.gather(tf.reshape(logits, [-1]), places), [-1, 5])
    binary = tf.gather(tf.reshape(transitions, [-1]), tags[:, :-1] * 3 + tags[:, 1:])
    paths = logits[:, 0]
    for step in range(1, 5):
        paths = logits[:, step] + tf.reduce_logsumexp(paths[:, :, None] + transitions, 1)
    score = tf.reduce_sum(unary, 1) + tf.reduce_sum(binary, 1)
    minimise(tf.reduce_logsumexp(paths, 1) - score)
    return [logits, v1.get_default_graph().get_tensor_by_name("transitions/read:0")]


def sampled_softmax():
    hidden = tf.nn.relu(dense(fed("x", 8), "net", 4))
    table, bias = weight("table", (20, 4)), weight("bias", (20,))
    minimise(tf.nn.sampled_softmax_loss(table, bias, fed("y", 1, dtype=tf.int64), hidden, 5, 20))
    return [tf.nn.softmax(tf.matmul(hidden, table, transpose_b=True) + bias)]


def _q_learning(refreshed_in_the_graph):
    future = mlp(fed("next", 8), "target", 3)
    values = mlp(fed("state", 8), "online", 3)
    wanted = fed("reward") + 0.9 * tf.reduce_max(future, 1)
    taken = tf.reduce_sum(values * tf.one_hot(fed("action", dtype=tf.int32), 3), 1)
    minimise(tf.square(wanted - taken), "online")
    if refreshed_in_the_graph:
        follow("target", "online")
    return [values]


def target_network():
    return _q_learning(refreshed_in_the_graph=True)


def target_network_refreshed_from_python():
    return _q_learning(refreshed_in_the_graph=False)


def duelling_heads():
    hidden = tf.nn.relu(dense(fed("state", 8), "trunk", 6))
    advantage = dense(hidden, "advantage", 3)
    values = dense(hidden, "value", 1) + (advantage - tf.reduce_mean(advantage))
    minimise(tf.square(fed("wanted") - tf.reduce_sum(values * fed("action", 3), 1)))
    return [values]


def policy_and_value_on_one_trunk():
    hidden = tf.nn.relu(dense(fed("state", 8), "trunk", 6))
    policy, value = tf.nn.softmax(dense(hidden, "policy", 3)), dense(hidden, "value", 1)
    tf.random.categorical(tf.math.log(policy), 1)
    advantage = fed("returns", 1) - value
    taken = tf.math.log(tf.reduce_sum(policy * fed("action", 3), 1, keepdims=True))
    entropy = -tf.reduce_sum(policy * tf.math.log(policy + 1e-9), 1, keepdims=True)
    minimise(-taken * tf.stop_gradient(advantage) + advantage**2 - entropy)
    return [policy, value]


def backpropagation_by_hand():
    x, y, first, second = (
        fed("x", 8),
        fed("y", 3),
        weight("first", (8, 6)),
        weight("second", (6, 3)),
    )
    hidden = tf.sigmoid(x @ first)
    result = tf.sigmoid(hidden @ second)
    error = (result - y) * result * (1 - result)
    earlier = (error @ tf.transpose(second)) * hidden * (1 - hidden)
    second.assign(second - 0.1 * tf.transpose(hidden) @ error)
    first.assign(first - 0.1 * tf.transpose(x) @ earlier)
    return [result]


def sum_built_with_assign():
    x, weights = v1.placeholder(tf.float32, [4], "x"), weight("weights", (4,))
    total = weight("total", (), trainable=False)
    for index in range(3):
        total.assign(total + weights[index] * x[index] * x[index + 1])
    score = tf.reduce_sum(weights * x) + total
    minimise(tf.math.log(1 + tf.exp(-v1.placeholder(tf.float32, [], "y") * score)))
    return [score]


def dead_branch():
    hidden = tf.nn.relu(dense(fed("x", 8), "trunk", 6))
    tf.nn.softmax(mlp(mlp(hidden, "abandoned", 5), "deeper", 5))
    logits = dense(hidden, "out", 3)
    minimise(cross_entropy(logits))
    return [logits]


def many_heads_under_one_concat():
    logits, labels = mlp(fed("x", 8), "net", 32), fed("labels", dtype=tf.int32)
    pairs = [logits[:, start : start + 2] for start in range(0, 32, 2)]
    minimise(tf.add_n([cross_entropy(pair, labels) for pair in pairs]))
    return [logits, tf.concat([tf.nn.softmax(pair) for pair in pairs], 1)]


def embedding_beside_a_classifier():
    features = mlp(fed("x", 8), "net", 4)
    embedding, logits = tf.math.l2_normalize(features, 1), dense(features, "classes", 9)
    minimise(cross_entropy(logits))
    return [logits, embedding]


def adversary_on_one_batch():
    made = tf.tanh(mlp(fed("z", 2), "generator", 8))
    verdicts = mlp(tf.concat([made, fed("real", 8)], 0), "discriminator", 1)
    fake, real = tf.split(verdicts, 2)
    minimise(fake - real, "discriminator")
    minimise(-fake, "generator")
    return [made]


def conditional_adversary():
    kind = fed("kind", 3)
    made = mlp(tf.concat([fed("z", 2), kind], 1), "generator", 8)
    fake, real = (mlp(tf.concat([x, kind], 1), "discriminator", 1) for x in (made, fed("real", 8)))
    minimise(tf.nn.softplus(fake) + tf.nn.softplus(-real), "discriminator")
    minimise(tf.nn.softplus(-fake), "generator")
    return [made]


def unrolled_steps():
    state, steps = tf.zeros([2, 4]), []
    for x in tf.unstack(v1.placeholder(tf.float32, [3, 2, 8], "x")):
        state = tf.tanh(dense(tf.concat([x, state], 1), "cell", 4))
        steps.append(dense(state, "out", 2))
    wanted = tf.unstack(v1.placeholder(tf.float32, [3, 2, 2], "y"))
    minimise(tf.add_n([tf.square(step - y) for step, y in zip(steps, wanted, strict=True)]))
    return steps


def state_that_is_fed():
    x = v1.placeholder(tf.float32, [3, 2, 8], "x")
    kernel = weight("cell", (12, 4))

    def step(time, state, total):
        state = tf.tanh(tf.concat([x[time], state], 1) @ kernel)
        return time + 1, state, total + state

    start = (0, v1.placeholder(tf.float32, [2, 4], "state"), tf.zeros([2, 4]))
    _, last, total = v1.while_loop(lambda time, *_: time < 3, step, start)
    logits = dense(total, "out", 3)
    minimise(cross_entropy(logits))
    return [logits, last]


def data_in_the_graph():
    rows = tf.constant(np.linspace(0, 1, 400, dtype=np.float32).reshape(50, 8), name="rows")
    logits = mlp(rows, "net", 3)
    minimise(cross_entropy(logits, tf.zeros([50], tf.int32)))
    return [logits]


def noise_in_the_graph():
    made = tf.tanh(mlp(tf.random.normal([4, 2], name="z"), "generator", 8))
    fake, real = (mlp(x, "discriminator", 1) for x in (made, fed("real", 8)))
    minimise(tf.reduce_mean(fake) - tf.reduce_mean(real), "discriminator")
    minimise(-fake, "generator")
    return [made]


PLAIN = [
    scaled_regression,
    clipped_cross_entropy,
    contrastive,
    triplets_in_one_batch,
    ranking,
    structural_similarity,
    crf,
    sampled_softmax,
    target_network,
    target_network_refreshed_from_python,
    duelling_heads,
    policy_and_value_on_one_trunk,
    backpropagation_by_hand,
    sum_built_with_assign,
    dead_branch,
    many_heads_under_one_concat,
    embedding_beside_a_classifier,
    adversary_on_one_batch,
    conditional_adversary,
    unrolled_steps,
    state_that_is_fed,
    data_in_the_graph,
    noise_in_the_graph,
]


# These hold several models. Each returns their outputs by name, with the likeliest first.


def actor_and_critic():
    state = fed("state", 8)
    value = mlp(mlp(state, "critic/first", 6), "critic/second", 1)
    policy = tf.nn.softmax(mlp(state, "actor", 3))
    minimise(tf.square(fed("returns", 1) - value), "critic")
    minimise(-tf.math.log(policy) * fed("advantages", 3), "actor")
    return {"actor": [policy], "critic": [value]}


def critic_that_takes_the_action():
    def critic(action):
        features = tf.nn.relu(dense(state, "critic/state", 6))
        return mlp(tf.concat([features, action], 1), "critic/both", 1)

    state = fed("state", 8)
    action = tf.tanh(mlp(state, "actor", 2)) * 3
    value = critic(fed("action", 2))
    minimise(tf.square(fed("returns", 1) - value), "critic")
    minimise(-critic(action), "actor")
    tf.tanh(mlp(fed("next", 8), "old_actor", 2))
    follow("old_actor", "actor")
    return {"actor": [action], "critic": [value]}


def both_directions():
    a, b = fed("a", 8), fed("b", 8)
    made_b, made_a = tf.tanh(mlp(a, "to_b", 8)), tf.tanh(mlp(b, "to_a", 8))
    cycles = abs(tf.tanh(mlp(made_b, "to_a", 8)) - a) + abs(tf.tanh(mlp(made_a, "to_b", 8)) - b)
    fake = mlp(made_a, "discriminator_a", 1) ** 2 + mlp(made_b, "discriminator_b", 1) ** 2
    real = (mlp(a, "discriminator_a", 1) - 1) ** 2 + (mlp(b, "discriminator_b", 1) - 1) ** 2
    minimise(cycles - fake, "to_")
    minimise(fake + real, "discriminator_")
    return {"to_b": [made_b], "to_a": [made_a]}


def variational_autoencoder():
    x = fed("x", 8)
    hidden = tf.nn.relu(dense(x, "vae/hidden", 6))
    mean, spread = dense(hidden, "vae/mean", 2), dense(hidden, "vae/spread", 2)
    code = mean + tf.exp(spread / 2) * tf.random.normal(tf.shape(mean))
    again = tf.sigmoid(mlp(code, "vae/back", 8))
    errors = -tf.reduce_sum(x * tf.math.log(again + 1e-9) + (1 - x) * tf.math.log(1 - again), 1)
    minimise(errors - tf.reduce_sum(1 + spread - mean**2 - tf.exp(spread), 1) / 2)
    return {"vae": [again], "encoder": [code], "decoder": [again]}


def similarity_as_the_prediction():
    left, right = (mlp(fed(side, 8), "net", 4) for side in ("left", "right"))
    similarity = tf.exp(-distance(left, right))
    minimise(tf.square(similarity - fed("y")))
    return {"net": [similarity], "tower": [left]}


SEVERAL = [
    both_directions,
    variational_autoencoder,
    similarity_as_the_prediction,
]
