"""Networks with the layer shapes of the families' published models, and random weights."""

from collections.abc import Callable
from typing import Any

from tests.support.graphs import conv, weights
from tfzoo.tf import tf

Tensor = Any
# Jasper and Wave2Letter+ repeat each of these kernel lengths and channel counts.
_SPEECH_BLOCKS = ((11, 256), (13, 384), (17, 512), (21, 640), (25, 768))


def _activated(x: Tensor) -> Tensor:
    return tf.nn.relu(x + weights(x.shape[-1]) / 10)


def _upsampled(x: Tensor, channels: int, size: int) -> Tensor:
    batch, height, width, inputs = x.shape
    kernel = weights(size, size, inputs, channels).swapaxes(2, 3)
    return tf.nn.conv2d_transpose(x, kernel, [batch, 2 * height, 2 * width, channels], 2, "SAME")


def avod_trunk(x: Tensor) -> Tensor:
    skipped = []
    for channels, repeats in ((32, 2), (64, 2), (128, 3), (256, 3)):
        x = tf.nn.max_pool2d(x, 2, 2, "VALID") if skipped else x
        for seed in range(repeats):
            x = _activated(conv(x, channels, seed=seed))
        skipped.append(x)
    for earlier, channels in zip(skipped[2::-1], (64, 32, 32), strict=True):
        enlarged = _activated(_upsampled(x, earlier.shape[-1], 3))
        x = _activated(conv(tf.concat([earlier, enlarged], 3), channels))
    return x


def _speech_layer(x: Tensor, size: int, channels: int, stride: int = 1, rate: int = 1) -> Tensor:
    kernel = weights(size, x.shape[-1], channels)
    return tf.compat.v1.nn.convolution(x, kernel, "SAME", [stride], [rate])


def jasper(x: Tensor, mask: Tensor) -> Tensor:
    """It has one layer of each block. Without the shortcuts it is Wave2Letter+."""
    x = _activated(_speech_layer(x, 11, 256, stride=2))
    for size, channels in _SPEECH_BLOCKS:
        x = x * mask
        x = _activated(_speech_layer(x, size, channels) + _speech_layer(x, 1, channels))
    x = _activated(_speech_layer(x * mask, 29, 896, rate=2))
    return _activated(_speech_layer(x * mask, 1, 1024)) @ weights(1024, 29)


def deepspeech2_front(x: Tensor) -> Tensor:
    x = _activated(tf.nn.conv2d(x, weights(11, 41, 1, 32), [2, 2], "SAME"))
    return _activated(tf.nn.conv2d(x, weights(11, 21, 32, 32), [1, 2], "SAME"))


def _reflecting(x: Tensor, channels: int, size: int = 3, stride: int = 1, seed: int = 0) -> Tensor:
    margin = [size // 2] * 2
    padded = tf.pad(x, [[0, 0], margin, margin, [0, 0]], "REFLECT")
    return conv(padded, channels, size, stride, "VALID", seed)


def _normalised(x: Tensor) -> Tensor:
    mean, variance = tf.nn.moments(x, [1, 2], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def ugatit(x: Tensor) -> Tensor:
    """It has one of the eight residual blocks, and no attention."""
    for channels, size, stride in ((64, 7, 1), (128, 3, 2), (256, 3, 2)):
        x = _activated(_normalised(_reflecting(x, channels, size, stride)))
    x += _normalised(_reflecting(_activated(_normalised(_reflecting(x, 256))), 256, seed=1))
    for channels in (128, 64):
        x = tf.compat.v1.image.resize_nearest_neighbor(x, [2 * x.shape[1]] * 2)
        x = _activated(_normalised(_reflecting(x, channels)))
    return tf.tanh(_reflecting(x, 3, 7))


def mask_head(x: Tensor) -> Tensor:
    """It is Mask R-CNN's, for one box."""
    x = tf.compat.v1.image.resize_bilinear(x, [15, 15], align_corners=True)
    return conv(_activated(conv(x, 256)), 90)


def atrous_mask_head(x: Tensor) -> Tensor:
    """A dilated layer of the atrous ResNet's last block, and a head that enlarges by stride."""
    x = _activated(tf.nn.atrous_conv2d(x, weights(3, 3, 512, 512), 2, "SAME"))
    return conv(_activated(_upsampled(_activated(conv(x, 256)), 256, 2)), 90, 1)


# Each network, and the shapes of its inputs.
NETWORKS: dict[str, tuple[Callable[..., Tensor], list[list[int]]]] = {
    "avod_trunk": (avod_trunk, [[1, 704, 800, 6]]),
    "jasper": (jasper, [[1, 1024, 64], [1, 512, 1]]),
    "deepspeech2_front": (deepspeech2_front, [[1, 1024, 160, 1]]),
    "ugatit": (ugatit, [[1, 256, 256, 3]]),
    "mask_head": (mask_head, [[1, 4, 4, 1024]]),
    "atrous_mask_head": (atrous_mask_head, [[1, 14, 14, 512]]),
}
