"""The layers, activations and TensorFlow functions that a description may name."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from tfzoo.sources.tensorflow2.keras.stored import Json
from tfzoo_runtime.tf import tf

keras: Any = import_module("keras")  # after TensorFlow, which it would import noisily

MODELS = ("Sequential", "Functional", "Model")
OP_LAYERS = ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer")
RENAMED = {
    "CuDNNLSTM": "LSTM",
    "CuDNNGRU": "GRU",
    "SyncBatchNormalization": "BatchNormalization",
    "BatchNormalizationV1": "BatchNormalization",
    "BatchNormalizationV2": "BatchNormalization",
    "ThresholdedReLU": "ReLU",
    # These act only in training, and their arguments differ between releases.
    **dict.fromkeys(("RandomHeight", "RandomWidth", "AlphaDropout"), "Identity"),
    **dict.fromkeys(("SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D"), "Identity"),
}
# These take code, or read other files.
_UNSAFE = ("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer", "FeatureSpace")
_PURE_FUNCTION = re.compile(
    r"(math|nn|linalg|image|signal|dtypes|__operators__)\.[a-z]\w*|"
    r"cast|clip_by_value|concat|convert_to_tensor|einsum|expand_dims|fill|gather|gather_nd|"
    r"identity|norm|one_hot|ones|ones_like|pad|range|repeat|reshape|reverse|roll|shape|size|slice|"
    r"split|squeeze|stack|stop_gradient|strided_slice|tensordot|tile|transpose|unstack|where|zeros|"
    r"zeros_like|broadcast_to|sequence_mask|complex|argsort|sort|space_to_batch_nd|"
    r"batch_to_space|depth_to_space|space_to_depth"
)
_ACTIVATIONS_OF_KERAS_2 = (
    *("elu", "exponential", "gelu", "leaky_relu", "linear", "log_softmax", "mish", "relu", "relu6"),
    *("selu", "sigmoid", "silu", "softmax", "softplus", "softsign", "swish", "tanh"),
)
_FIRST_WITH_GELU = (2, 4)
# Authors wrote layers of these names before Keras had them. Keras's own have this argument.
_MARKS = {
    "Attention": "use_scale",
    "AdditiveAttention": "use_scale",
    "MultiHeadAttention": "key_dim",
    "LayerNormalization": "axis",
    "GroupNormalization": "groups",
    "Normalization": "axis",
}
_KERAS_MODULE = re.compile(r"(tf_)?keras(\.\w+)*")


def _hard_sigmoid_of_keras_2(x: Any) -> Any:
    return tf.clip_by_value(x * 0.2 + 0.5, 0.0, 1.0)


OWN_ACTIVATIONS = {_hard_sigmoid_of_keras_2.__name__: _hard_sigmoid_of_keras_2}


def activation(name: str, release: tuple[int, ...]) -> Callable[..., Any] | None:
    """Returns the function that this release of Keras meant by the name, if it had one."""
    name = name.removesuffix("_v2")
    if release < (3,):
        if name == "hard_sigmoid":  # Keras 3 changed its slope to 1/6
            return _hard_sigmoid_of_keras_2
        if name not in _ACTIVATIONS_OF_KERAS_2 or (name == "gelu" and release < _FIRST_WITH_GELU):
            return None
    found = getattr(keras.activations, name, None)
    is_function = inspect.isfunction(found) and name not in ("get", "serialize", "deserialize")
    return found if is_function else None


def layer_class(described: Json) -> Any:
    """Returns Keras's class for a layer or for one of its ops, or None."""
    kind, module = str(described["class_name"]), described.get("module", "keras")
    if kind in _UNSAFE or not _KERAS_MODULE.fullmatch(module or ""):
        return None
    found = getattr(keras.layers, RENAMED.get(kind, kind), None)
    # A layer says whether it is trainable, which tells the layer Add from the op of that name.
    is_op = ".ops" in module or (found is None and "trainable" not in described["config"])
    if is_op or (kind in _operations() and described["config"].keys() <= {"name"}):
        return _operations().get(kind)
    return found if inspect.isclass(found) and issubclass(found, keras.layers.Layer) else None


@cache
def _operations() -> dict[str, Any]:
    """Returns the classes behind `keras.ops`."""
    classes = [keras.Operation]
    for each in classes:  # it grows to hold the subclasses at any depth
        classes += each.__subclasses__()
    return {
        each.__name__: each
        for each in classes
        if re.fullmatch(r"keras\.src\.ops\.(numpy|nn|math|linalg|image|core)", each.__module__)
    }


def tensorflow_function(name: Json) -> Callable[..., Any] | None:
    """Returns the function that a TFOpLambda names, if it only computes."""
    if not isinstance(name, str) or not _PURE_FUNCTION.fullmatch(name.removeprefix("compat.v1.")):
        return None
    found = tf
    for part in name.split("."):
        found = getattr(found, part, None)
    return found if inspect.isfunction(found) else None


def is_known(described: Json) -> bool:
    kind, config = described["class_name"], described.get("config")
    if kind in MODELS:  # a subclass of Model keeps its layers in its code
        return isinstance(config, list) or "layers" in config
    if not isinstance(config, dict):
        return False
    if kind in OP_LAYERS:
        return "node_def" in config or tensorflow_function(config.get("function")) is not None
    has_mark = kind not in _MARKS or _MARKS[kind] in config
    return has_mark and layer_class(described) is not None
