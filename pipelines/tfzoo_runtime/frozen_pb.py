"""Runs a frozen graph with TensorFlow."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.compat import cache
from tfzoo_runtime.errors import damaged_result
from tfzoo_runtime.model import require_cpu
from tfzoo_runtime.tf import (
    aligned,
    explained,
    heavy_weights,
    require_harmless_nodes,
    session_options,
    tf,
)


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[Arrays], Arrays]:
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    require_cpu(device)
    graph_def = _read(folder / runtime["file"])
    inner = [node for function in graph_def.library.function for node in function.node_def]
    require_harmless_nodes([*graph_def.node, *inner])
    fetches = runtime["outputs"]
    # TensorFlow refuses to feed what it fetches.
    nodes = {f"{node.name}:0": node for node in graph_def.node if f"{node.name}:0" not in fetches}
    heavy = heavy_weights({name: _weight_bytes(node) for name, node in nodes.items()})
    weights = {name: _take_value(nodes[name]) for name in heavy}
    with tf.Graph().as_default(), explained("import the graph"):
        tf.import_graph_def(graph_def, name="")
        session = tf.compat.v1.Session(config=session_options())

    @cache
    def prepared(fed: tuple[str, ...]) -> Callable[..., list[np.ndarray]]:
        # `Session.run` looks up every name on every call, which costs more than a small model.
        call = CallableOptions(feed=[*weights, *fed], fetch=fetches)
        return session._make_callable_from_options(call)

    def run(feeds: Arrays) -> Arrays:
        with explained("run the graph"):
            return dict(zip(fetches, prepared(tuple(feeds))(*weights.values(), *feeds.values())))

    return run


def _read(path: Path) -> Any:
    from google.protobuf.message import DecodeError

    try:
        graph_def = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    except (OSError, DecodeError) as error:
        raise damaged_result(path, "it is missing, cut short or no graph") from error
    if not graph_def.node:
        raise damaged_result(path, "it holds no graph")
    return graph_def


def _weight_bytes(node: Any) -> int:
    if node.op != "Const" or node.input:
        return 0
    tensor = node.attr["value"].tensor
    dtype = tf.as_dtype(tensor.dtype)
    count = np.prod([dimension.size for dimension in tensor.tensor_shape.dim])
    return int(count * dtype.size) if dtype.is_floating else 0


def _take_value(constant: Any) -> np.ndarray:
    """Returns the constant's value, and leaves a Placeholder that is to be fed with it."""
    tensor = constant.attr["value"].tensor
    value = aligned(tf.make_ndarray(tensor))
    constant.op = "Placeholder"
    constant.attr["shape"].shape.CopyFrom(tensor.tensor_shape)
    del constant.attr["value"]
    return value
