"""Writes a SavedModel with a `serving_default` signature.

It is in TensorFlow 1's layout, which both `tf.saved_model.load` and session code read, and which
keeps while loops and old op versions as they are.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.graph import Graph, Node, shape_attr
from tfzoo.graph.importing import WEIGHT_BYTES
from tfzoo.graph.serialise import large_constants
from tfzoo.lowering.draft import lower
from tfzoo.lowering.tensorflow import static_model
from tfzoo.lowering.tensorflow.options import SavedModelOptions
from tfzoo.lowering.tensorflow.trainable import SIGNATURE, prepare
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.base import Artifact
from tfzoo.targets.signature import signature_keys
from tfzoo.targets.tensorflow import assets
from tfzoo.tf import imported, tf
from tfzoo_runtime.tf import heavy_weights

PASSES = (static_model.fix_sizes, prepare)


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    options = SavedModelOptions.of(config.target)
    lowering = lower(PASSES, frozen, config)
    graph, heads = lowering.draft.graph, lowering.draft.runtime.pop(SIGNATURE, {})
    # As variables, large weights stay out of the protobuf, and so clear of its 2 GiB limit.
    sizes = {node.name: node.value.nbytes for node in large_constants(graph, WEIGHT_BYTES)}
    large = dict.fromkeys(heavy_weights(sizes), False)
    trainable = frozen.variables if options.variables else large
    values = {name: graph[name].value for name in trainable}
    reads = {f"{name}:0": f"{name}/variable_value:0" for name in trainable}
    handles = {name: _as_variable(graph, graph[name]) for name in trainable}
    own = frozen.metadata.signature
    input_keys = signature_keys((port.tensor for port in frozen.inputs), own.get("inputs", {}))
    output_keys = signature_keys(frozen.output_names, own.get("outputs", {}))

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf_graph = imported(graph)
        tensor = tf_graph.get_tensor_by_name
        for name, handle in handles.items():
            variable = _register(tf_graph, handle.name, trainable[name])
            session.run(variable.initializer, {variable.initial_value: values[name]})
        fed = {input_keys[port.tensor]: tensor(f"{port.placeholder}:0") for port in frozen.inputs}
        served = {key: name for name, key in output_keys.items()}
        signatures = {
            signature: _signature(fed, {key: tensor(reads.get(n, n)) for key, n in outputs.items()})
            for signature, outputs in (("serving_default", served), (SIGNATURE, heads))
            if outputs
        }
        if options.variables:
            assets.declare(tf_graph, frozen.metadata.labels)
        _save(session, signatures, folder)
    if options.variables:
        assets.write(folder, frozen.metadata.labels)
    runtime = {"inputs": input_keys, "outputs": output_keys}
    return Artifact.of(lowering, runtime)


def _as_variable(graph: Graph, constant: Node) -> Node:
    """Turns a constant into a variable, and returns the variable's handle.

    A resource variable takes the constant's name, and the constant becomes its read.
    """
    name, dtype, shape = constant.name, constant.attr("dtype"), shape_attr(constant.value_shape)
    graph.rename(constant, f"{name}/variable_value")
    handle = graph.add("VarHandleOp", name, dtype=dtype, shape=shape, shared_name=name)
    graph.become(constant, "ReadVariableOp", [handle], dtype=dtype)
    initial = graph.add("Placeholder", f"{name}/variable_initial", dtype=dtype, shape=shape)
    graph.add("AssignVariableOp", f"{name}/variable_assign", [handle, initial], dtype=dtype)
    return handle.node


def _signature(inputs: dict[str, Any], outputs: dict[str, Any]) -> Any:
    """TensorFlow's `predict_signature_def` would refuse a table, which has no inputs."""
    api = tf.compat.v1.saved_model
    sides = ({key: api.build_tensor_info(t) for key, t in s.items()} for s in (inputs, outputs))
    return api.build_signature_def(*sides, api.PREDICT_METHOD_NAME)


def _register(tf_graph: Any, name: str, trainable: bool) -> Any:
    """Returns the variable behind a handle, which is now in the graph's collections."""
    from tensorflow.core.framework.variable_pb2 import VariableDef

    variable = tf.compat.v1.Variable(
        variable_def=VariableDef(
            variable_name=f"{name}:0",
            initializer_name=f"{name}/variable_assign",
            initial_value_name=f"{name}/variable_initial:0",
            snapshot_name=f"{name}/variable_value:0",
            is_resource=True,
            trainable=trainable,
        ),
        use_resource=True,
    )
    collections = ["variables", "trainable_variables"] if trainable else ["variables"]
    tf_graph.add_to_collections(collections, variable)
    return variable


def _save(session: Any, signatures: dict[str, Any], folder: Path) -> None:
    # TensorFlow's saver reads brackets in a path as a pattern, so it writes to a plain one.
    with tempfile.TemporaryDirectory() as scratch:
        builder = tf.compat.v1.saved_model.Builder(scratch)
        saver = tf.compat.v1.train.Saver(allow_empty=True)  # a sharded one has a random name
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, saver=saver)
        builder.save()
        for path in Path(scratch).iterdir():
            shutil.move(path, folder / path.name)
