"""Makes a small random network from a seed, for fixed or open sizes."""

import numpy as np

from tfzoo.tf import tf

v1 = tf.compat.v1
MOST_VALUES = 200_000
# Myriad's compiler merges an activation into these layers, by other rules for each.
MERGE_ACTIVATIONS = [
    f"layer_{n}" for n in ("convolution", "depthwise", "transposed", "dense", "pool")
]


class Maker:
    """Each `layer_*` method returns a new tensor, or None where the layer does not fit.

    Where sizes are open, `measure` returns a tensor's shape for each input that will be fed.
    """

    def __init__(self, seed, measure=None):
        self._measure = measure
        self.rng = np.random.default_rng([20, seed])
        self.recipe = []
        self.scale = self.pick(1, 1, 1, 1, 1, 0.01, 255)  # roughly, of the newest tensor

    def shapes(self, x):
        return [x.shape.as_list()] if x.shape.is_fully_defined() else self._measure(x)

    def least(self, x):
        """Returns each axis's least size."""
        return np.min(self.shapes(x), 0).tolist()

    def count(self, x):
        return np.prod(self.shapes(x), 1).max()

    def sizes(self, x):
        return [tf.shape(x)[axis] if n is None else n for axis, n in enumerate(x.shape)]

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def values(self, *shape, scale=1.0):
        return np.float32(self.rng.normal(size=shape) * scale)

    def input_shape(self):
        rank, batch = self.pick(2, 3, 3, 4, 4, 4, 4, 4, 5), self.pick(1, 1, 1, 1, 2, 3, 6)
        longest = {2: 0, 3: 70, 4: self.pick(12, 24, 24, 75), 5: 9}[rank]
        lengths = [self.number(2, longest) for _ in range(rank - 2)]
        return [batch, *lengths, self.pick(1, 2, 3, 3, 5, 8, 13, 40 if rank > 2 else 700)]

    def weighted(self, product, *shape):
        """Some layers have tiny or large weights, and some have a bias of several hundred."""
        gain = self.pick(1, 1, 1, 1, 1, 1, 0.02, 30) if 1e-3 < self.scale < 1e3 else 1 / self.scale
        y = product(self.values(*shape, scale=gain / np.sqrt(np.prod(shape[:-1]))))
        self.scale *= gain
        size = self.pick(0, self.scale, self.scale, self.scale, 500)
        self.scale = max(self.scale, size)
        return y + self.values(y.shape[-1], scale=size) if size else y

    def window(self, x, largest):
        axes = len(x.shape) - 2
        if self.pick(True, True, False):
            return [self.number(1, largest)] * axes, [self.pick(1, 1, 2, 3)] * axes
        sizes = [self.number(1, largest) for _ in range(axes)]
        return sizes, [self.pick(1, 1, 2, 3) for _ in range(axes)]

    def padding(self, x, reach):
        fits = all(size <= length for size, length in zip(reach, self.least(x)[1:], strict=False))
        return self.pick("SAME", "SAME", "VALID") if fits else "SAME"

    def broadcast_shape(self, x):
        whole = [length or 1 for length in x.shape]
        shape = [self.pick(1, length) for length in whole]
        return self.pick(shape, shape[1:], whole[-1:], whole[-1:], whole[1:], [])

    def layer_convolution(self, x):
        filters = self.pick(1, 3, 4, 7, 16, 33)
        if len(x.shape) == 2:
            return self.layer_dense(x)
        sizes, strides = self.window(x, self.pick(3, 3, 5, 7, 17) if len(x.shape) < 5 else 3)
        if len(x.shape) == 5:  # TensorFlow's CPU kernel shifts a window that is under its stride
            sizes = list(map(max, sizes, strides))
        rate = self.pick(1, 1, 1, 2, 3) if max(strides) == 1 and len(x.shape) < 5 else 1
        padding = self.padding(x, [(size - 1) * rate + 1 for size in sizes])

        def product(kernel):
            return tf.nn.convolution(x, kernel, strides, padding, dilations=rate)

        return self.weighted(product, *sizes, x.shape[-1], filters)

    def layer_depthwise(self, x):
        if len(x.shape) != 4:
            return None
        sizes, (stride, _) = self.window(x, 5)
        kernel = self.values(*sizes, x.shape[-1], self.pick(1, 1, 2), scale=0.4)
        return tf.nn.depthwise_conv2d(x, kernel, [1, stride, stride, 1], self.padding(x, sizes))

    def layer_transposed(self, x):
        if len(x.shape) != 4:
            return None
        sizes, strides = self.window(x, 5)
        padding, filters = self.pick("SAME", "VALID"), self.pick(1, 3, 8)
        lengths = [
            length * stride + (max(size - stride, 0) if padding == "VALID" else 0)
            for length, size, stride in zip(self.sizes(x)[1:], sizes, strides, strict=False)
        ]
        output = [self.sizes(x)[0], *lengths, filters]

        def product(kernel):
            return tf.nn.conv2d_transpose(x, kernel.swapaxes(2, 3), output, strides, padding)

        return self.weighted(product, *sizes, x.shape[-1], filters)

    def layer_dense(self, x):
        if self.pick(True, False) and (width := x.shape[1:].num_elements()) and width < 5000:
            x = tf.reshape(x, [-1, width])
        return self.weighted(lambda w: x @ w, x.shape[-1], self.pick(1, 6, 10, 33, 300))

    def layer_product(self, x):
        if len(x.shape) > 4 or max(self.least(x)[-2:]) > 100 or not 0.05 < self.scale < 20:
            return None
        self.scale **= 2
        first = self.pick(True, False)
        return tf.matmul(x, x * 0.25, transpose_a=first, transpose_b=not first)

    def layer_pool(self, x):
        if len(x.shape) == 2:
            return None
        sizes, strides = self.window(x, self.pick(3, 3, 5, 9))
        if len(x.shape) == 5:
            sizes = [
                min(size, length) for size, length in zip(sizes, self.least(x)[1:], strict=False)
            ]
            strides = list(map(min, sizes, strides))  # as for a convolution
        pool = self.pick(tf.nn.avg_pool, tf.nn.max_pool)
        return pool(x, sizes, strides, self.padding(x, sizes))

    def layer_prelu(self, x):
        slopes = self.values(*self.broadcast_shape(x), scale=0.5)
        return self.pick(
            lambda: tf.nn.relu(x) + -slopes * tf.nn.relu(-x),
            lambda: tf.maximum(x, 0) + slopes * tf.minimum(x, 0),
            lambda: tf.nn.relu(x) + slopes * (x - tf.abs(x)) * 0.5,
        )()

    def layer_rectifier(self, x):
        slope = self.pick(0.2, 0.25, 0.01, 0.5, -0.5, -1.0, 1e-4, 2.0)
        return self.pick(
            tf.nn.relu,
            tf.nn.relu,
            tf.abs,
            lambda x: tf.nn.leaky_relu(x, slope),
            lambda x: tf.maximum(x, slope * x),
            lambda x: tf.clip_by_value(x, self.pick(0.0, -self.scale), float(self.scale)),
        )(x)

    def layer_curve(self, x):
        x = x / np.float32(self.scale) if self.scale > 2 else x
        self.scale = 1
        return self.pick(
            *(tf.sigmoid, tf.tanh, tf.nn.elu, tf.nn.selu, tf.nn.softplus, tf.nn.softsign),
            *(tf.nn.relu6, tf.nn.gelu, tf.math.erf, tf.square, tf.nn.softmax, tf.nn.log_softmax),
            lambda x: x * tf.sigmoid(x),
            lambda x: x * tf.nn.relu6(x + 3) / 6,
            lambda x: x * tf.tanh(tf.nn.softplus(x)),
            lambda x: tf.exp(-tf.abs(x)),
            lambda x: tf.math.log(tf.abs(x) + 0.5),
            lambda x: tf.sqrt(x * x + 0.1),
            lambda x: x / (1 + tf.abs(x)) ** 1.5,
            lambda x: tf.nn.softmax(x, self.number(1, len(x.shape) - 1)),
        )(x)

    def layer_arithmetic(self, x):
        other = self.values(*self.broadcast_shape(x))
        shift = other * np.float32(self.scale)
        return self.pick(
            *(lambda: x + shift, lambda: shift - x, lambda: x * other, lambda: x * other + shift),
            *(lambda: tf.maximum(x, shift), lambda: tf.minimum(x, shift)),
            lambda: x / (np.abs(other) + np.float32(0.5)),
            lambda: tf.where(x > shift, x, 0.5 * (x + shift)),
        )()

    def some_axes(self, x):
        return sorted({self.number(1, len(x.shape) - 1) for _ in range(2)})

    def layer_reduction(self, x):
        reduce = self.pick(tf.reduce_mean, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
        axes, keep = self.some_axes(x), self.pick(True, False)
        if self.pick(True, False):
            # Without its first axis, so that the two operands differ in rank.
            return x + 0.5 * (reduce(x, axes, True) if keep else reduce(x, 0))
        reduce = self.pick(reduce, tf.reduce_sum)
        return reduce(x, axes, keep or len(axes) + 2 > len(x.shape))

    def layer_norm(self, x):
        axes, epsilon = self.some_axes(x), 0.05 * self.scale**2
        self.scale = 1
        if self.pick(True, False, False):
            return tf.nn.l2_normalize(x, axes, epsilon)
        mean, variance = tf.nn.moments(x, axes, keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + epsilon)

    def layer_resize(self, x):
        if len(x.shape) != 4:
            return None
        lengths = [
            self.pick(2 * n, 2 * n, 3 * n, self.number(1, 2 * least))
            for n, least in zip(self.sizes(x)[1:3], self.least(x)[1:3], strict=True)
        ]
        mode = self.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
        resize = self.pick(v1.image.resize_bilinear, v1.image.resize_nearest_neighbor)
        return resize(x, lengths, **mode)

    def layer_pad(self, x):
        margins = [[self.number(0, min(2, n - 1)) for _ in "ab"] for n in self.least(x)[1:]]
        margins[-1] = self.pick([0, 0], margins[-1])
        return tf.pad(x, [[0, 0], *margins], self.pick("CONSTANT", "REFLECT", "SYMMETRIC"))

    def layer_move(self, x):
        rank = len(x.shape)
        axis = self.number(1, rank - 1)
        length, before = self.least(x)[axis], (slice(None),) * axis
        return self.pick(
            lambda: tf.transpose(x, [0, *self.rng.permutation(range(1, rank))]),
            lambda: x[(*before, slice(self.number(0, length // 2), None, self.pick(1, 2, 3)))],
            lambda: tf.gather(x, self.rng.integers(length, size=self.number(1, 5)), axis=axis),
            lambda: tf.tile(x, [1 + (each == axis) for each in range(rank)]),
            lambda: tf.concat([x, tf.nn.relu(x), x], axis),
            lambda: tf.concat(tf.split(x, [length - length // 2, -1], axis)[::-1], axis),
            lambda: tf.reshape(x, [self.sizes(x)[0], -1, x.shape[-1]]),
            lambda: tf.stack([x, -x], axis) if rank < 5 else None,
            lambda: tf.nn.depth_to_space(tf.tile(x, [1, 1, 1, 4]), 2) if rank == 4 else None,
        )()

    def build(self, x):
        names = [name for name in dir(self) if name.startswith("layer_")]
        names += ["layer_convolution", "layer_pool", "layer_rectifier", "layer_move"]
        wanted, seen = self.number(2, 7), [x]
        weighted_at = self.number(0, wanted - 1)
        while len(seen) <= wanted:
            name = "layer_convolution" if len(seen) - 1 == weighted_at else self.pick(*names)
            scale = self.scale
            y = getattr(self, name)(seen[-1])
            if y is None or y.shape[-1] is None or self.count(y) > max(MOST_VALUES, self.count(x)):
                self.scale = scale
                continue
            if name in MERGE_ACTIVATIONS and self.pick(True, False):
                y = self.pick(tf.nn.relu, self.layer_rectifier)(y)
            if (
                self.shapes(y) == self.shapes(seen[-1])
                and scale == self.scale
                and self.pick(True, False, False)
            ):
                y += 0.5 * seen[-1]
            self.recipe.append(f"{name.removeprefix('layer_')} {y.shape}")
            seen.append(y)
        outputs = [seen[-1], *self.pick([], [], [seen[self.number(1, wanted - 1)]])]
        return [tf.identity(y, f"y{index}") for index, y in enumerate(outputs)]
