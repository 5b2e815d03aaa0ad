"""Layers of Keras's own that `keras.layers` lacks, and the one that stands for a Lambda."""

import json
from functools import cache
from typing import Any

import numpy as np

from tfzoo.sources.tensorflow2.keras.lambdas.function import Function
from tfzoo.sources.tensorflow2.keras.lambdas.layers import OF_ANY_LAYER, REBUILT
from tfzoo.sources.tensorflow2.keras.stored import Json, dicts_in
from tfzoo_runtime.tf import tf

# An HDF5 file names no module, so only these settings tell the layers from an author's namesakes.
_OF_APPLICATIONS = {
    "LayerScale": {"init_values", "projection_dim"},
    "StochasticDepth": {"drop_path_rate"},
    "CustomScaleLayer": {"scale"},
}
_LOCALLY_CONNECTED = ("LocallyConnected1D", "LocallyConnected2D")
_NAMES = (*_OF_APPLICATIONS, *_LOCALLY_CONNECTED, REBUILT)


def is_one(described: Json) -> bool:
    kind, config = _kind(described), described.get("config")
    if not isinstance(config, dict):
        return False
    if not str(described.get("module", "keras")).startswith(("keras", "tf_keras")):
        return False
    if kind in _LOCALLY_CONNECTED:
        is_planar = config.get("data_format") == "channels_first"
        return config.get("implementation", 1) == 1 and not is_planar
    return bool(config.keys() - OF_ANY_LAYER == _OF_APPLICATIONS.get(kind))


def point_at_them(model: Json) -> None:
    """Has an audited description name these layers as `classes` does."""
    for described in dicts_in(model):
        if (kind := _kind(described)) in _NAMES:
            described["class_name"] = kind
            if "module" in described:
                described["registered_name"] = kind


def _kind(described: Json) -> str:
    return str(described.get("class_name")).removeprefix("Custom>")


@cache
def classes(library: Any) -> dict[str, Any]:
    """Returns the classes for Keras 3 or for `tf_keras`, by name."""

    class Described(library.layers.Layer):
        def __init__(self, **config: Any) -> None:
            super().__init__(**{key: config[key] for key in OF_ANY_LAYER & config.keys()})
            # As text, since Keras would track the lists in it.
            self._settings = json.dumps({k: v for k, v in config.items() if k != "activation"})

        def setting(self, name: str) -> Any:
            return json.loads(self._settings)[name]

        def compute_output_shape(self, input_shape: Any) -> Any:
            """TimeDistributed asks for it, with the shape of one tensor."""
            traced = tf.function(self.call, autograph=False)
            return tuple(traced.get_concrete_function(tf.TensorSpec(input_shape)).output_shapes)

        def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
            # Otherwise Keras 3 takes the method above, which knows no dtypes.
            return library.Operation.compute_output_spec(self, *args, **kwargs)

        def get_config(self) -> Any:
            return json.loads(self._settings)

    class RebuiltLambda(Described):
        def call(self, inputs: Any, mask: Any = None) -> Any:
            """Keras 3 stores a mask with each call. A formula that uses it was refused."""
            function = Function(json.loads(self.setting("stored")), self.setting("major"))
            return tf.nest.map_structure(tf.identity, function(inputs))

    class LayerScale(Described):
        def build(self, _: Any) -> None:
            self.gamma = self.add_weight(name="gamma", shape=(self.setting("projection_dim"),))

        def call(self, inputs: Any) -> Any:
            return inputs * self.gamma

    class StochasticDepth(Described):
        def call(self, inputs: Any) -> Any:
            return inputs

    class CustomScaleLayer(Described):
        def call(self, inputs: Any) -> Any:
            return inputs[0] + inputs[1] * self.setting("scale")

    class LocallyConnected(Described):
        def __init__(self, **config: Any) -> None:
            super().__init__(**config)
            self.activation = config["activation"]

        def build(self, shape: Any) -> None:
            places, sizes = self._windows(shape)
            filters = self.setting("filters")
            each = (len(places), places.shape[1] * shape[-1], filters)
            self.kernel = self.add_weight(name="kernel", shape=each)
            if self.setting("use_bias"):
                self.bias = self.add_weight(name="bias", shape=(*sizes, filters))

        def call(self, inputs: Any) -> Any:
            places, sizes = self._windows(inputs.shape)
            flat = tf.reshape(inputs, (-1, np.prod(inputs.shape[1:-1]), inputs.shape[-1]))
            patches = tf.reshape(tf.gather(flat, places, axis=1), (-1, *self.kernel.shape[:2]))
            products = tf.matmul(tf.transpose(patches, (1, 0, 2)), self.kernel)
            sums = tf.reshape(tf.transpose(products, (1, 0, 2)), (-1, *sizes, self.kernel.shape[2]))
            return self.activation(sums + self.bias if self.setting("use_bias") else sums)

        def _windows(self, shape: Any) -> tuple[np.ndarray, tuple[int, ...]]:
            """Returns the flat places that each output reads, and the output's spatial sizes."""
            grid = np.arange(np.prod(shape[1:-1]), dtype=np.int32).reshape(tuple(shape[1:-1]))
            windows = np.lib.stride_tricks.sliding_window_view(grid, self.setting("kernel_size"))
            windows = windows[tuple(slice(None, None, step) for step in self.setting("strides"))]
            sizes = windows.shape[: grid.ndim]
            return windows.reshape(np.prod(sizes), -1), sizes

    own = (RebuiltLambda, LayerScale, StochasticDepth, CustomScaleLayer)
    found: dict[str, Any] = {each.__name__: each for each in own}
    return found | {n: getattr(library.layers, n, LocallyConnected) for n in _LOCALLY_CONNECTED}
