"""The one quiet import of TensorFlow, and what any use of it needs."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tfzoo_runtime.compat import cache
from tfzoo_runtime.errors import TensorFlowError
from tfzoo_runtime.op_safety import require_harmless_ops
from tfzoo_runtime.tf_environment import make_quiet

make_quiet()
_KERAS_PART = "keras.src.optimizers"


@contextmanager
def _without_keras() -> Iterator[None]:
    """TensorFlow would load Keras at once, for seconds. `tf.keras` still loads it on first use."""
    modules: dict[str, Any] = sys.modules
    if "keras" in modules:
        yield
        return
    modules[_KERAS_PART] = None  # makes its import fail, and TensorFlow goes on without it
    try:
        yield
    finally:
        del modules[_KERAS_PART]


with _without_keras():
    import tensorflow as tf

tf.get_logger().setLevel("ERROR")

_HEAVY_MODEL_BYTES = 2**27
_HEAVY_CONSTANT_BYTES = 2**18
_ALIGNMENT = 64  # TensorFlow shares memory only when it is aligned so


@cache
def op_definition(op: str) -> Any:
    """Returns the installed TensorFlow's definition of the op, or None if it has none."""
    try:
        return tf.Graph().op_def_for_type(op)
    except (tf.errors.NotFoundError, RuntimeError):
        return None


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turns TensorFlow's complaints about a graph into a short message."""
    try:
        yield
    except (tf.errors.OpError, ValueError, TypeError) as error:
        text = getattr(error, "message", None) or str(error)
        node = getattr(getattr(error, "node_def", None), "name", "")
        raise TensorFlowError.of(doing, text, node) from error


def session_options() -> Any:
    """Returns the options with which a result runs, on the CPU."""
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    options = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    # oneDNN is on where TensorFlow was imported first. Its fused layer norm has another epsilon.
    if IsMklEnabled():
        rewrites = options.graph_options.rewrite_options
        rewrites.remapping = rewrites.OFF
    return options


def heavy_weights(sizes: dict[str, int]) -> list[str]:
    """Returns which constants to keep out of the graph, given the bytes of each.

    TensorFlow's rewrites would hold about ten copies of them at once.
    """
    if sum(sizes.values()) < _HEAVY_MODEL_BYTES:
        return []
    return [name for name, size in sizes.items() if size >= _HEAVY_CONSTANT_BYTES]


def require_harmless_nodes(nodes: Iterable[Any]) -> None:
    require_harmless_ops(nodes, op_definition)


def aligned(array: np.ndarray) -> np.ndarray:
    """Returns the array in aligned memory, as TensorFlow copies any other on each run."""
    if array.ctypes.data % _ALIGNMENT == 0 and array.flags.c_contiguous:
        return array
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % _ALIGNMENT)
    copy[...] = array
    return copy
