"""Reads a source of any format as one graph with its weights."""

from pathlib import Path

from tfzoo.config.model import ModelConfig
from tfzoo.sources.checkpoint.files import GRAPH_ASSET
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.sources.checkpoint.keras_files import is_keras_file, is_keras_graph
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.checkpoint.tensorflow_js_files import is_tensorflow_js
from tfzoo.sources.checkpoint.weights import OBJECT_GRAPH_KEY, Entry, open_weights
from tfzoo.sources.code_files import HOW_TO_GIVE_CODE
from tfzoo.sources.tensorflow2 import object_graph, saved_model
from tfzoo.sources.tensorflow2.contents import Contents
from tfzoo.sources.tensorflow2.tensorflow_js.graph_model import is_graph_model, read_graph_model
from tfzoo_runtime.errors import TfzooError


def read(source: Source, config: ModelConfig) -> Contents:
    """Returns the model in the form of a TensorFlow 1 checkpoint, which all passes work on."""
    if config.code:
        from tfzoo.sources.tensorflow2.code.reading import read_with_code

        return read_with_code(source, config)
    if source.graph is None:
        raise TfzooError(missing_graph(source))
    if is_tensorflow_js(source.graph) and is_graph_model(source.graph):
        return read_graph_model(source.graph)
    if is_keras_graph(source.graph):
        from tfzoo.sources.tensorflow2.keras.reading import read_keras

        return read_keras(source.graph, source.weights, config)
    if source.weights and is_keras_file(source.weights):
        raise TfzooError(
            f"{source.weights} holds a Keras model's weights, which only Keras's own description "
            "of the layers can take. In model.graph, name a .json, .keras or .h5 file."
        )
    meta = read_meta_graph(source.graph)
    weights = None if source.weights is None else open_weights(source.weights)
    kept_graph = source.graph.parent / "assets" / GRAPH_ASSET
    is_unsigned = meta.HasField("object_graph_def") and not saved_model.signature_keys(meta)
    if weights and is_unsigned and kept_graph.is_file():
        return Contents(read_meta_graph(kept_graph), saved_model.by_variable_names(weights))
    if meta.HasField("object_graph_def"):
        return saved_model.flattened(source, meta, weights, config)
    is_apart = str(source.graph) != f"{source.weights}.meta"
    if weights and OBJECT_GRAPH_KEY in weights.entries and is_apart and config.graph:
        weights = saved_model.by_variable_names(weights)
    return Contents(meta, weights)


def entries_without_graph(prefix: str) -> dict[str, Entry]:
    """Returns the tensors of weights that come alone."""
    if is_keras_file(prefix):
        from tfzoo.sources.tensorflow2.keras.stored import saved_entries

        return saved_entries(Path(prefix))
    weights = open_weights(prefix)
    return object_graph.entries(weights) if OBJECT_GRAPH_KEY in weights.entries else weights.entries


def missing_graph(source: Source) -> str:
    """Returns the sentences that say which graph these weights need."""
    prefix = source.weights or ""
    if is_keras_file(prefix):
        entries_without_graph(prefix)  # reports a damaged file as that
        return (
            f"{prefix} holds a Keras model's weights, but not its layers. {HOW_TO_GIVE_CODE}"
            "Or, in model.graph, name the .json file that model.to_json() gave, or a .keras or .h5 "
            "file of the whole model."
        )
    if OBJECT_GRAPH_KEY in open_weights(prefix).entries:
        return (
            f"{prefix} is a TensorFlow 2 or Keras checkpoint, which holds no graph. "
            f"{HOW_TO_GIVE_CODE}Or save the model once with tf.saved_model.save or model.export, "
            "with any weights, and name that SavedModel in model.graph."
        )
    return (
        f"{prefix} has weights but no graph: no .meta file is beside it. Put one there, or name a "
        ".meta, .pb or .pbtxt file of the same model in model.graph."
    )
