"""Keras 2's layers that stand for one TensorFlow op, which Keras 3 lacks."""

from collections.abc import Callable
from typing import Any

from google.protobuf import json_format

from tfzoo.sources.tensorflow2.keras.catalogue import keras, tensorflow_function
from tfzoo.sources.tensorflow2.keras.stored import Json
from tfzoo_runtime.tf import tf


class Applied(keras.layers.Layer):
    """A function as a layer. Of its arguments, Keras gets to see only the tensors."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        super().__init__(name=name, autocast=False)
        self._function = function

    def on(self, *args: Any, **kwargs: Any) -> Any:
        leaves = tf.nest.flatten((args, kwargs))
        places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, keras.KerasTensor)]
        function = self._function

        def with_tensors(tensors: list[Any]) -> Any:
            given = dict(zip(places, tensors, strict=True))
            filled = [given.get(at, leaf) for at, leaf in enumerate(leaves)]
            new_args, new_kwargs = tf.nest.pack_sequence_as((args, kwargs), filled)
            return function(
                *map(_slices, new_args), **{k: _slices(v) for k, v in new_kwargs.items()}
            )

        self._function = with_tensors
        return self([leaves[at] for at in places])

    def call(self, tensors: list[Any]) -> Any:
        return self._function(tensors)


def function_of(described: Json) -> Callable[..., Any]:
    config = described["config"]
    if "node_def" not in config:
        function = tensorflow_function(config["function"])
        assert function
        return function
    node = json_format.ParseDict(config["node_def"], tf.compat.v1.NodeDef())
    constants = sorted((int(at), value) for at, value in (config.get("constants") or {}).items())

    def add_op(tensors: Any) -> Any:
        operands = tf.nest.flatten(tensors)
        for position, value in constants:
            operands.insert(position, tf.constant(value))
        attrs = {name: value for name, value in node.attr.items() if not name.startswith("_")}
        op = tf.compat.v1.get_default_graph().create_op(node.op, operands, attrs=attrs)
        return op.outputs[0] if len(op.outputs) == 1 else op.outputs

    return add_op


def _slices(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"start", "stop", "step"}:
        return slice(value["start"], value["stop"], value["step"])
    return type(value)(map(_slices, value)) if isinstance(value, list | tuple) else value
