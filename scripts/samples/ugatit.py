"""Make the UGATIT sample: `python -m scripts.samples.ugatit`.

Two narrow generators with UGATIT's structure and tensor names. They are trained briefly to
rotate the colour channels, one each way.
"""

from dataclasses import dataclass

from scripts.samples.tf1 import Tensor, kernel, legacy_graph, save, v1, vector
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf

STEPS = 400
PREFIX = ZOO / "ugatit" / "sample" / f"UGATIT.model-{STEPS}"


@dataclass(frozen=True)
class Size:
    pixels: int = 32
    channels: int = 4
    blocks: int = 1
    critic: tuple[int, ...] = (4, 8)  # the discriminator's channels, layer by layer
    light: bool = False


def generator(x: Tensor, domain: str, size: Size) -> Tensor:
    wide = 4 * size.channels
    with v1.variable_scope(f"generator_{domain}", reuse=v1.AUTO_REUSE):
        x = tf.nn.relu(_instance_norm(_convolve(x, "conv", size.channels, 7), "ins_norm"))
        for level in range(2):
            x = _convolve(x, f"conv_{level}", 2 * x.shape[-1], stride=2)
            x = tf.nn.relu(_instance_norm(x, f"ins_norm_{level}"))
        for block in range(size.blocks):
            with v1.variable_scope(f"resblock_{block}"):
                inner = tf.nn.relu(_instance_norm(_convolve(x, "res1", wide), "ins_norm_1"))
                x += _instance_norm(_convolve(inner, "res2", wide), "ins_norm_2")

        attended = x * tf.transpose(kernel("CAM_logit/kernel", [wide, 1]))[0]
        x = tf.nn.relu(_convolve(tf.concat([attended, attended], 3), "conv_1x1", wide, 1))
        with v1.variable_scope("MLP"):
            style = tf.reduce_mean(x, [1, 2]) if size.light else tf.reshape(x, [1, -1])
            for layer in range(2):
                style = tf.nn.relu(_dense(style, f"linear_{layer}", wide))
            gamma, beta = (
                tf.reshape(_dense(style, name, wide), [1, 1, 1, wide]) for name in ("gamma", "beta")
            )
        for block in range(size.blocks):
            with v1.variable_scope(f"adaptive_resblock{block}"):
                inner = _blended_norm(_convolve(x, "res1", wide), "norm_1") * gamma + beta
                inner = _convolve(tf.nn.relu(inner), "res2", wide)
                x += _blended_norm(inner, "norm_2") * gamma + beta

        for level in range(2):
            x = v1.image.resize_nearest_neighbor(x, [2 * x.shape[1]] * 2)
            x = _convolve(x, f"up_conv_{level}", x.shape[-1] // 2)
            scope = f"layer_ins_norm_{level}"
            x = tf.nn.relu(_affine(_blended_norm(x, scope), scope))
        return tf.tanh(_convolve(x, "G_logit", 3, 7))


def training_graph(size: Size) -> tuple[Tensor, Tensor]:
    """The generators' loss, and the op that trains them and the discriminators."""
    real = {domain: _pictures(size.pixels) for domain in "AB"}
    made = {"B": generator(real["A"], "B", size), "A": generator(real["B"], "A", size)}
    wanted = {"B": tf.roll(real["A"], 1, 3), "A": tf.roll(real["B"], -1, 3)}
    # The cycle puts a second, decoy output of generator_A into the graph.
    tf.reduce_mean(tf.abs(generator(made["B"], "A", size) - real["A"]), name="cycle_loss")
    loss = tf.add_n([tf.reduce_mean(tf.abs(made[domain] - wanted[domain])) for domain in "AB"])
    critic_loss = tf.add_n(
        [
            (_critic(real[domain], domain, size) - 1) ** 2
            + _critic(made[domain], domain, size) ** 2
            for domain in "AB"
        ]
    )
    steps = [
        v1.train.AdamOptimizer(0.003).minimize(cost, var_list=v1.trainable_variables(scope))
        for cost, scope in ((loss, "generator"), (critic_loss, "discriminator"))
    ]
    return loss, tf.group(steps)


def _pictures(pixels: int) -> Tensor:
    def paint(_: Tensor) -> Tensor:
        return tf.image.resize(tf.random.uniform([1, 4, 4, 3], -1, 1), [pixels, pixels])

    names = v1.data.Dataset.from_tensor_slices(["dataset/train/0001.jpg"]).repeat()
    return v1.data.make_one_shot_iterator(names.map(paint)).get_next()


def _critic(x: Tensor, domain: str, size: Size) -> Tensor:
    with v1.variable_scope(f"discriminator_{domain}", reuse=v1.AUTO_REUSE):
        for layer, channels in enumerate(size.critic):
            x = tf.nn.leaky_relu(_convolve(x, f"conv_{layer}", channels, 4, stride=2))
        return tf.reduce_mean(x)


def _convolve(x: Tensor, scope: str, channels: int, width: int = 3, stride: int = 1) -> Tensor:
    with v1.variable_scope(f"{scope}/conv2d"):
        border = [(width - 1) // 2] * 2
        x = tf.pad(x, [[0, 0], border, border, [0, 0]], "REFLECT")
        weights = kernel("kernel", [width, width, x.shape[-1], channels], gain=0.5)
        return tf.nn.bias_add(tf.nn.conv2d(x, weights, stride, "VALID"), vector("bias", channels))


def _dense(x: Tensor, scope: str, size: int) -> Tensor:
    with v1.variable_scope(f"{scope}/dense"):
        return tf.nn.bias_add(x @ kernel("kernel", [x.shape[-1], size]), vector("bias", size))


def _standardise(x: Tensor, axes: list[int]) -> Tensor:
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return (x - mean) / tf.sqrt(variance + 1e-5)


def _affine(x: Tensor, scope: str) -> Tensor:
    return x * vector(f"{scope}/gamma", x.shape[-1], 1.0) + vector(f"{scope}/beta", x.shape[-1])


def _instance_norm(x: Tensor, scope: str) -> Tensor:
    return _affine(_standardise(x, [1, 2]), scope)


def _blended_norm(x: Tensor, scope: str) -> Tensor:
    rho = tf.clip_by_value(vector(f"{scope}/rho", x.shape[-1], 0.5), 0, 1)
    return rho * _standardise(x, [1, 2]) + (1 - rho) * _standardise(x, [1, 2, 3])


def main() -> None:
    with legacy_graph(), v1.Session() as session:
        loss, train = training_graph(Size())
        session.run(v1.global_variables_initializer())
        for _ in range(STEPS):
            last_loss, _ = session.run([loss, train])
        save(session, PREFIX)
    print(f"Wrote {PREFIX}, at a loss of {last_loss:.3f}")


if __name__ == "__main__":
    main()
