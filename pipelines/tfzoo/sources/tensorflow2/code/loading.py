"""Loads a checkpoint into the user's model. Each has to have all of the other's weights."""

import re
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tfzoo.display.order import by_number
from tfzoo.sources.checkpoint.keras_files import is_keras_file
from tfzoo.sources.checkpoint.weights import OBJECT_GRAPH_KEY, WEIGHTS, Entry, open_weights
from tfzoo.sources.tensorflow2 import object_graph
from tfzoo.sources.tensorflow2.code.order import Order
from tfzoo.sources.tensorflow2.keras import stored
from tfzoo.sources.tensorflow2.keras.own_loader import load_with_keras
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.tf import tf


def load(model: Any, order: Order) -> None:
    of_metrics = {id(each) for metric in model.metrics for each in metric.variables}
    floats = [each for each in model.weights if tf.as_dtype(each.dtype).is_floating]
    variables = [each for each in floats if id(each) not in of_metrics]
    if is_keras_file(order.weights):
        saved = _load_keras_file(model, variables, Path(order.weights))
    else:
        saved = _load_checkpoint(model, variables, order)
    if unset := _unset(variables):
        raise _mismatch(f"the checkpoint has no values for {listing(unset, 4)}")
    spare = Counter(tuple(each.shape) for each in saved.values() if each.role == WEIGHTS)
    spare -= Counter(tuple(each.shape) for each in variables)
    if left := [key for key, each in saved.items() if tuple(each.shape) in spare]:
        raise _mismatch(f"the model has no place for {spare.total()} of {listing(left, 4)}")
    for layer in model._flatten_layers():
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()


def _load_keras_file(model: Any, variables: list[Any], file: Path) -> dict[str, Entry]:
    """Returns those of the file's arrays that Keras would pass over in silence."""
    content = stored.read_weights(file)  # it refuses links to other files
    if content.is_of_theano:
        raise TfzooError("The weights are Theano's. Give the layers as a .json file in model.graph")
    _clear(variables)
    try:
        if content.by_layer is not None:
            load_with_keras(model, file, is_legacy=True)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                load_with_keras(model, _renumbered(file, Path(scratch)), is_legacy=False)
    except ValueError as error:
        raise _mismatch(str(error)) from error
    return {} if content.by_layer is not None else stored.saved_entries(file)


def _renumbered(file: Path, scratch: Path) -> Path:
    """Returns the weights with their layers numbered without the gaps of Keras 2.12 and 2.13."""
    copy = scratch / "model.weights.h5"
    is_zip = zipfile.is_zipfile(file)
    copy.write_bytes(stored.member(file, copy.name) if is_zip else file.read_bytes())
    with h5py.File(copy, "r+") as root:
        paths: list[str] = []
        root.visit(paths.append)
        for path in reversed(paths):  # the inner ones first
            if path.rpartition("/")[2] in ("layers", "_layer_checkpoint_dependencies"):
                seen: Counter[str] = Counter()
                for name in sorted(root[path], key=by_number):
                    kind = re.sub(r"_\d+$", "", name)
                    root[path].move(name, f"{kind}_{seen[kind]}" if seen[kind] else kind)
                    seen[kind] += 1
    return copy


def _load_checkpoint(model: Any, variables: list[Any], order: Order) -> dict[str, Entry]:
    """Returns the tensors that were saved for the model, wherever in the checkpoint that lies."""
    weights = open_weights(order.weights)
    if OBJECT_GRAPH_KEY not in weights.entries:  # TensorFlow 1's, which go by name
        _clear(variables)
        model.load_weights(order.weights)
        return {}
    paths = object_graph.paths_of_models(weights)
    if rules := order.config.scope_map:
        paths = [path for path in paths if path == rules[0].checkpoint]
    missing = {path: _restore(model, variables, order.weights, path) for path in paths}
    whole = [path for path, names in missing.items() if not names]
    if len(whole) > 1:
        raise TfzooError(
            f"The checkpoint holds several models that fit: {listing(whole)}. Choose one, as in "
            f"""'model.scope_map=[{{graph: "^", checkpoint: "{max(whole)}"}}]'"""
        )
    if not whole:
        fewest = min(missing.values(), key=len, default=["any weight"])
        raise _mismatch(f"the checkpoint has no values of the right shape for {listing(fewest, 4)}")
    _restore(model, variables, order.weights, whole[0])
    entries = object_graph.entries(weights)
    return {key: entry for key, entry in entries.items() if key.startswith(whole[0])}


def _restore(model: Any, variables: list[Any], prefix: str, path: str) -> list[str]:
    """Restores the model from one object of the checkpoint, and returns what that leaves unset."""
    _clear(variables)
    root = model if path else tf.train.Checkpoint(root=model)
    for name in reversed(path.split("/")[:-1]):
        root = tf.train.Checkpoint(**{name: root})
    try:
        root.read(prefix).expect_partial()
    except (ValueError, tf.errors.OpError) as error:  # another shape or type
        return _unset(variables) or [str(error)]
    return _unset(variables)


def _clear(variables: list[Any]) -> None:
    """Fills the variables with NaN, by which one that no loader sets is known afterwards."""
    for variable in variables:
        variable.assign(tf.cast(np.full(tuple(variable.shape), np.nan, np.float32), variable.dtype))


def _unset(variables: list[Any]) -> list[str]:
    values = ((each, np.asarray(each.numpy())) for each in variables)
    return [getattr(each, "path", each.name) for each, x in values if x.size and np.isnan(x).all()]


def _mismatch(why: str) -> TfzooError:
    return TfzooError(f"The weights do not fit the model: {why}")
