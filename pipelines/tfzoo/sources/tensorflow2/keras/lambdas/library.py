"""The fixed list of functions and constants that a Lambda layer may use. All only compute."""

import builtins
import math
import re
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np

from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Unreadable
from tfzoo_runtime.tf import tf

_DTYPES = "bool|u?int(8|16|32|64)|float(16|32|64)"
_ELEMENTWISE = (
    "abs|add|subtract|multiply|divide|negative|exp|expm1|log|log1p|sqrt|rsqrt|square|pow|sign|"
    "sin|cos|tan|tanh|floor|ceil|round|maximum|minimum|reciprocal|erf|equal|not_equal|greater|"
    "greater_equal|less|less_equal|logical_(and|or|not)|sigmoid|softplus|softsign|softmax|"
    "log_softmax|relu6?|leaky_relu|elu|selu|gelu|silu|swish|l2_normalize"
)
_ARRAYS = (
    "arg(max|min)|cast|cumsum|cumprod|einsum|expand_dims|matmul|one_hot|(ones|zeros)_like|pad|"
    "repeat|reshape|roll|shape|split|squeeze|stack|unstack|stop_gradient|tensordot|tile|transpose|"
    "where"
)
_REDUCTIONS = "sum|mean|max|min|prod|std|any|all|logsumexp"
_LISTED = {
    "tensorflow": (
        rf"((math|nn|linalg|dtypes)\.)?({_DTYPES}|{_ELEMENTWISE}|{_ARRAYS}|newaxis|constant|"
        rf"reduce_({_REDUCTIONS}|variance)|add_n|div|truediv|divide_no_nan|squared_difference|"
        r"scalar_mul|clip_by_value|concat|convert_to_tensor|identity|gather|gather_nd|norm|range|"
        r"reverse|slice|strided_slice|broadcast_to|fill|ones|zeros|to_float|to_int32|moments|"
        r"depth_to_space|space_to_depth|bias_add|top_k|(max|avg)_pool(2d)?|lrn|"
        r"local_response_normalization)|random[._]normal|"
        r"image\.(resize(_images|_bilinear|_nearest_neighbor|_bicubic|_area)?|ResizeMethod\.[A-Z_]+|"
        r"rgb_to_(grayscale|hsv|yuv)|(grayscale|hsv|yuv)_to_rgb|per_image_standardization|"
        r"central_crop|crop_to_bounding_box|flip_(left_right|up_down)|convert_image_dtype)"
    ),
    "keras": (
        rf"backend\.({_ELEMENTWISE}|{_ARRAYS}|{_REDUCTIONS}|var|clip|concatenate|constant|dot|"
        r"batch_dot|batch_flatten|flatten|epsilon|floatx|gather|hard_sigmoid|int_shape|ndim|"
        r"permute_dimensions|repeat_elements|reverse|resize_images|spatial_2d_padding|"
        r"temporal_padding|random_normal)|"
        rf"ops\.({_ELEMENTWISE}|{_ARRAYS}|{_REDUCTIONS}|var|clip|concatenate|dot|flip|norm|"
        r"normalize|power|take|image\.resize)|"
        rf"activations\.({_ELEMENTWISE})|applications\.[a-z]\w*\.preprocess_input"
    ),
    "numpy": rf"{_DTYPES}|pi|e|inf|newaxis|array|asarray|sqrt|log|log2|log10|exp|floor|ceil|prod",
    "math": "pi|e|inf|sqrt|log|log2|log10|exp|floor|ceil",
    "builtins": "abs|float|int|len|list|tuple",
}
# Older and newer paths to the same modules.
_PATHS = (
    (r"^(tensorflow(\.compat\.v[12]|\.python)?\.keras|tf_keras)\b", "keras"),
    (r"^keras\.backend\.tf\b", "tensorflow.compat.v1"),
    (r"^keras\.backend\.backend\b", "keras.backend"),  # after `import keras as K`
)
# The same call of these computes something else in TensorFlow 1 and 2.
CHANGED_IN_2 = ("tensorflow.image.resize", "tensorflow.where", "keras.backend.resize_images")


def canonical(name: str) -> str:
    for pattern, replacement in _PATHS:
        name = re.sub(pattern, replacement, name)
    return name


def look_up(name: str, major: int) -> Any:
    """Returns what the dotted name was in this major release of TensorFlow."""
    root, _, path = canonical(name).partition(".")
    homes = {"keras": [keras], "numpy": [np], "math": [math], "builtins": [builtins]}.get(root, [])
    if root == "tensorflow":
        # A name that only one release has shows which the author imported.
        homes = [tf.compat.v1, tf.compat.v2][:: 1 if major == 1 else -1]
        if explicit := re.match(r"compat\.(v[12])\.(.*)", path):
            homes, path = [getattr(tf.compat, explicit[1])], explicit[2]
    if homes and re.fullmatch(_LISTED[root], path):
        if root == "keras" and path.startswith("backend."):
            homes, path = [_Backend(major)], path.removeprefix("backend.")
        for home in homes:
            try:
                return reduce(getattr, path.split("."), home)
            except AttributeError:
                continue
    raise Unreadable(f"uses {name}, which is not among the functions that tfzoo rebuilds")


class _Backend:
    """Keras 2's backend functions, which Keras 3 keeps for `tf.keras`."""

    def __init__(self, major: int) -> None:
        self._major = major
        self._kept = import_module("keras._tf_keras.keras.backend")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kept, name)

    def random_normal(
        self, shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
    ) -> Any:
        return tf.random.normal(shape, mean, stddev, dtype or "float32", seed)

    def batch_dot(self, x: Any, y: Any, axes: Any = None) -> Any:
        if max(len(x.shape), len(y.shape)) > 3:
            raise Unreadable("uses batch_dot on over three axes, where Keras's releases differ")
        return self._kept.batch_dot(x, y, axes)

    def resize_images(
        self,
        x: Any,
        height_factor: int,
        width_factor: int,
        data_format: str,
        interpolation: str = "nearest",
    ) -> Any:
        is_planar = data_format == "channels_first"
        pixels = tf.transpose(x, (0, 2, 3, 1)) if is_planar else x
        height, width = keras.ops.shape(pixels)[1:3]
        resize = look_up("tensorflow.image.resize", self._major)
        resized = resize(pixels, (height * height_factor, width * width_factor), interpolation)
        return tf.transpose(resized, (0, 3, 1, 2)) if is_planar else resized
