"""Has Keras's own loader read a file, so that verification does not share tfzoo's mistakes.

The loader gets only the audited description, and runs in its safe mode.
"""

import json
import shutil
import tempfile
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import h5py

from tfzoo.config.model import ModelConfig
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.files import head
from tfzoo.sources.checkpoint.keras_files import HDF5_MAGIC
from tfzoo.sources.tensorflow2.contents import NoIndependentGraph, OwnLoader
from tfzoo.sources.tensorflow2.keras import extra_layers, older_releases, tracing
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.stored import Description
from tfzoo.sources.tensorflow2.keras.training_calls import TrainingCalls
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input, split_name
from tfzoo_runtime.tf import require_harmless_nodes, tf

_KERAS_2 = "tf_keras"
_MOST_BYTES = 2**30  # the weights pass through a protobuf, which holds 2 GiB
COMPLAINTS = (ValueError, TypeError, LookupError, AttributeError, RuntimeError, AssertionError)


@dataclass(frozen=True)
class KerasFile:
    """An audited model, and the names that tfzoo gave its inputs and outputs."""

    source: Description
    weights: Path
    is_legacy: bool  # the weights are in Keras 2's HDF5 format
    is_of_theano: bool
    config: ModelConfig
    calls: TrainingCalls
    keys: Mapping[str, str]  # by tensor
    obstacles: Mapping[str, bool]  # reasons why Keras cannot give the reference, and if they hold

    def own_loader(self) -> OwnLoader:
        is_old = self.source.release < (3,)
        version = _keras_2_version() if is_old else keras.__version__
        return OwnLoader(f"{_KERAS_2 if is_old else 'Keras'} {version}'s own loader", self._trace)

    def _trace(self, inputs: Sequence[Input], outputs: Sequence[str]) -> Any:
        if reason := self._obstacle():
            raise NoIndependentGraph(reason)
        try:
            with warnings.catch_warnings(action="ignore"):
                model = self._loaded()
                self.calls.settle(model, in_plain_ops=False)
                return self._frozen(model, inputs, outputs)
        except (*COMPLAINTS, OSError, tf.errors.OpError) as error:
            raise NoIndependentGraph(
                f"Keras's own loader fails on the file ({type(error).__name__})"
            ) from error

    def _obstacle(self) -> str | None:
        source, config = self.source, self.config
        is_old = source.release < (3,)
        obstacles = {
            "model.constants changes the model": config.constants,
            **self.obstacles,
            "the model keeps state": source.has_setting("stateful"),
            "its weights pass 1 GiB": self.weights.stat().st_size > _MOST_BYTES,
            f"no Keras of today computes as Keras {source.version} did": is_old
            and (self.is_of_theano or older_releases.differs_from_last_keras_2(source, config)),
            f"Keras 2 is not installed (pip install --no-deps {_KERAS_2})": is_old
            and not _keras_2_version(),
        }
        return next((reason for reason, holds in obstacles.items() if holds), None)

    def _loaded(self) -> Any:
        is_old = self.source.release < (3,)
        library = import_module(_KERAS_2) if is_old else keras
        described = json.dumps(self.source.model)
        with library.utils.custom_object_scope(extra_layers.classes(library)):
            if self.is_legacy and "module" not in self.source.model:
                with tempfile.TemporaryDirectory() as scratch:
                    self._write_whole_model(whole := Path(scratch, "model.h5"), described)
                    model = library.models.load_model(whole, compile=False, safe_mode=True)
            else:
                model = library.utils.deserialize_keras_object(
                    json.loads(described), safe_mode=True
                )
                load_with_keras(model, self.weights, is_legacy=self.is_legacy)
        if not is_old:
            older_releases.hand_masks_on(model, self.source)
        return model

    def _write_whole_model(self, path: Path, described: str) -> None:
        with h5py.File(self.weights, "r") as stored, h5py.File(path, "w") as whole:
            stored.copy(stored.get("model_weights", stored), whole, "model_weights")
            whole.attrs["model_config"] = described

    def _frozen(self, model: Any, inputs: Sequence[Input], outputs: Sequence[str]) -> Any:
        """Returns the GraphDef of one call of the model, with tfzoo's names at its ends."""
        from tensorflow.python.framework.convert_to_constants import (
            convert_variables_to_constants_v2,
        )

        if not all(port.tensor in self.keys for port in inputs):
            raise NoIndependentGraph("model.inputs cuts the model")
        layers = list(dict.fromkeys(model._flatten_layers(include_self=False)))
        results: dict[Any, Any] = {}
        if not set(outputs) <= set(self.keys):
            for layer in layers:
                tracing.record_result(layer, results)
        for layer in layers:
            if hasattr(layer, "use_cudnn"):  # the reference runs on the CPU
                layer.use_cudnn = False

        def predict(*tensors: Any) -> list[Any]:
            fed = {self.keys[port.tensor]: each for port, each in zip(inputs, tensors, strict=True)}
            with tf.name_scope("own_loader"):
                result = model(_arranged(model, fed), training=False)
            count = Counter(layer.name for layer in results)
            named = {layer.name: each for layer, each in results.items() if count[layer.name] == 1}
            makers = [each._keras_history[0].name for each in model.outputs]
            keys = tracing.output_keys(result, makers)
            named |= dict(zip(keys, tf.nest.flatten(result), strict=True))
            wanted = [self.keys.get(name, split_name(name)[0]) for name in outputs]
            if not set(wanted) <= set(named):
                raise NoIndependentGraph("model.outputs names a tensor that is no layer's")
            return [
                tf.identity(named[key], split_name(name)[0])
                for key, name in zip(wanted, outputs, strict=True)
            ]

        specs = list(map(_spec, inputs))
        # Unlike `tf.function`, this leaves out the updates of a batch norm's moving statistics.
        traced = tf.compat.v1.wrap_function(predict, specs)
        needed = traced.prune(traced.inputs[: len(specs)], list(outputs))
        frozen = convert_variables_to_constants_v2(needed, lower_control_flow=False)
        graph = protos.GraphDef.FromString(frozen.graph.as_graph_def().SerializeToString())
        inner = [node for function in graph.library.function for node in function.node_def]
        try:
            require_harmless_nodes([*graph.node, *inner])
        except TfzooError as error:
            raise NoIndependentGraph("Keras's own graph of the model keeps state") from error
        return graph


def load_with_keras(model: Any, weights: Path, *, is_legacy: bool) -> None:
    newer = ".weights.h5" if head(weights, 4) == HDF5_MAGIC else ".keras"
    with tempfile.TemporaryDirectory() as scratch:  # Keras tells the format by the name
        copy = Path(scratch, "model" + (".h5" if is_legacy else newer))
        shutil.copyfile(weights, copy)  # Windows may refuse a link
        model.load_weights(str(copy))


def _spec(port: Input) -> Any:
    shape = None if port.shape is None else [None if size < 0 else size for size in port.shape]
    return tf.TensorSpec(shape, port.dtype, port.placeholder)


def _arranged(model: Any, fed: Mapping[str, Any]) -> Any:
    """Returns the inputs in the structure that the model takes."""
    if type(model).__name__ == "Sequential":
        return next(iter(fed.values()))
    return tf.nest.map_structure(lambda each: fed[each._keras_history[0].name], model.input)


def _keras_2_version() -> str | None:
    return next((each.version for each in metadata.distributions(name=_KERAS_2)), None)
