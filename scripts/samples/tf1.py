"""Layers and saving as TensorFlow 1 did them: reference variables and Switch/Merge control flow."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.tf import tf

v1 = tf.compat.v1
Tensor = Any


@contextmanager
def legacy_graph(seed: int = 1) -> Iterator[Any]:
    was_v2 = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph, v1.variable_scope("", use_resource=False):
            v1.set_random_seed(seed)
            yield graph
    finally:
        if was_v2:
            v1.enable_control_flow_v2()


def kernel(name: str, shape: Sequence[int], gain: float = 1.0, dtype: Any = tf.float32) -> Tensor:
    spread = gain * np.sqrt(2 / np.prod(shape[:-1]))
    return v1.get_variable(name, shape, dtype, v1.random_normal_initializer(stddev=spread))


def vector(name: str, size: int, value: float = 0.0, **options: Any) -> Tensor:
    return v1.get_variable(name, [size], initializer=v1.constant_initializer(value), **options)


def batch_norm(x: Tensor, scope: str, training: bool, scale: bool = True) -> Tensor:
    """Fused, with the mode fixed in the graph. In training only the updates read the statistics."""
    size = x.shape[-1]
    with v1.variable_scope(scope):
        gamma = vector("gamma", size, 1.0) if scale else tf.ones([size])
        beta = vector("beta", size)
        moving = [
            vector("moving_mean", size, trainable=False),
            vector("moving_variance", size, 1.0, trainable=False),
        ]
        if not training:
            return v1.nn.fused_batch_norm(x, gamma, beta, *moving, is_training=False)[0]
        y, *measured = v1.nn.fused_batch_norm(x, gamma, beta)
        for average, value in zip(moving, measured, strict=True):
            with tf.name_scope("AssignMovingAvg") as name:
                update = v1.assign_sub(average, (average - value) * 0.1, name=name)
            v1.add_to_collection(v1.GraphKeys.UPDATE_OPS, update)
        return y


def dropout(x: Tensor, keep: float, training: bool) -> Tensor:
    """As TensorFlow built it up to 1.13."""
    if not training:
        return x
    with tf.name_scope("dropout"):
        return x / keep * tf.floor(keep + v1.random_uniform(tf.shape(x), dtype=x.dtype))


def save(session: Any, prefix: Path, edit: Callable[[Any], None] | None = None) -> None:
    """Write a checkpoint. `edit` may change its GraphDef in ways that TensorFlow would refuse."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    saver = v1.train.Saver(save_relative_paths=True)
    saver.save(session, str(prefix), write_meta_graph=False, write_state=False)
    meta = saver.export_meta_graph()
    if edit:
        edit(meta.graph_def)
    Path(f"{prefix}.meta").write_bytes(meta.SerializeToString(deterministic=True))
    (prefix.parent / "checkpoint").write_text(f'model_checkpoint_path: "{prefix.name}"\n')
