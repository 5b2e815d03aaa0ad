"""Turns a Keras model into a graph for inference, with a tensor named after each layer."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.tensors import DType, fill_shape_proto, to_proto
from tfzoo.sources.checkpoint.weights import COUNTERS, WEIGHTS, Entry
from tfzoo.sources.tensorflow2.contents import Contents, NamedWeights, list_trainable
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.plain_ops import use_plain_ops
from tfzoo.sources.tensorflow2.naming import Namer
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import with_port
from tfzoo_runtime.tf import tf

_tree = getattr(keras, "tree", tf.nest)  # Keras 2 has none of its own


def trace(model: Any, source_names: Mapping[str, str], *, is_users: bool = False) -> Contents:
    """Returns the model's graph and weights. `source_names` has the layers that were renamed.

    A user's own model may be of Keras 2, and is traced just as its code has it.
    """
    layers = list(dict.fromkeys(_layers_in(model)))
    results: dict[Any, Any] = {}
    for layer in layers:
        if hasattr(layer, "use_cudnn"):  # else a machine with a GPU would trace another graph
            layer.use_cudnn = False
        if not is_users:
            use_plain_ops(layer)
        record_result(layer, results)
    graph = _traced(model, autograph=is_users)
    meta = protos.MetaGraphDef()
    meta.graph_def.ParseFromString(graph.as_graph_def(add_shapes=True).SerializeToString())
    namer = Namer(meta)

    def name_of(layer: Any) -> str:
        return source_names.get(layer.name, str(layer.name))

    for symbol, tensor in zip(model.inputs, graph.inputs, strict=False):  # then come the captures
        namer.sign_input(name_of(symbol._keras_history[0]), _info(tensor))
    makers = [name_of(symbol._keras_history[0]) for symbol in model.outputs]
    keys = output_keys(
        getattr(model, "_outputs_struct", getattr(model, "_nested_outputs", None)), makers
    )
    for key, tensor in zip(keys, graph.outputs, strict=True):
        namer.sign_output(key, _info(tensor))
    inner = {name_of(layer): tensor for layer, tensor in results.items() if tensor.graph is graph}
    _name_inner_tensors(meta, namer, inner)
    return Contents(meta, _bind_captures(meta, namer, graph, model))


def _layers_in(model: Any) -> Iterator[Any]:
    for layer in model._flatten_layers(include_self=False):
        if not isinstance(layer, keras.layers.InputLayer):
            yield layer


def record_result(layer: Any, results: dict[Any, Any]) -> None:
    """Has the layer put the first tensor of its first call into `results`."""
    call = layer.call

    @functools.wraps(call)
    def recorded(*args: Any, **kwargs: Any) -> Any:
        result = call(*args, **kwargs)
        first = next(iter(tf.nest.flatten(result)), None)
        if tf.is_symbolic_tensor(first):
            results.setdefault(layer, first)
        return result

    layer.call = recorded


def _traced(model: Any, *, autograph: bool) -> Any:
    structure = model.inputs[0] if isinstance(model, keras.Sequential) else model.input

    def predict(*tensors: Any) -> list[Any]:
        given = _tree.pack_sequence_as(structure, tensors)
        return list(_tree.flatten(model(given, training=False)))

    specs = [tf.TensorSpec(each.shape, each.dtype) for each in model.inputs]
    is_stateful = any(getattr(layer, "stateful", False) for layer in _layers_in(model))
    if isinstance(model, keras.Sequential) and not is_stateful:
        # It keeps the size of the first batch that it was called with, but takes any.
        specs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in specs]
    return tf.function(predict, autograph=autograph).get_concrete_function(*specs).graph


def _info(tensor: Any) -> Any:
    info = protos.TensorInfo(name=tensor.name, dtype=tensor.dtype.as_datatype_enum)
    info.tensor_shape.ParseFromString(tensor.shape.as_proto().SerializeToString())
    return info


def output_keys(given: Any, makers: list[str]) -> list[str]:
    """Returns the keys of a dict of outputs, or else the names of the layers that give them."""
    if isinstance(given, dict) and len(given) == len(makers):
        return sorted(given)
    earlier = [makers[:place].count(name) for place, name in enumerate(makers)]
    return [
        f"{name}/{count}" if count else name for name, count in zip(makers, earlier, strict=True)
    ]


def _name_inner_tensors(meta: Any, namer: Namer, tensors: Mapping[str, Any]) -> None:
    """Leads each layer's result through a node of the layer's name, where a user can cut."""
    nodes = list(meta.graph_def.node)
    named: dict[str, str] = {}
    for name, tensor in tensors.items():
        if namer.free(name) == name:
            info = _info(tensor)
            earlier = named.get(info.name, info.name)  # a layer may hand its input on unchanged
            named[info.name] = namer.identity(name, earlier, info.dtype, info.tensor_shape).name
    for node in nodes:
        node.input[:] = [named.get(with_port(name), name) for name in node.input]


def _bind_captures(meta: Any, namer: Namer, graph: Any, model: Any) -> NamedWeights:
    """Puts variables and constants in place of the placeholders through which a trace gets them."""
    paths = {
        id(each.handle): getattr(each, "path", each.name.removesuffix(":0"))
        for each in model.weights
    }
    variables = {id(variable.handle): variable for variable in graph.variables}
    nodes = {node.name: node for node in meta.graph_def.node}
    by_name, renamed = {}, {}
    for outer, inner in graph.captures:
        node = nodes[inner.op.name]
        if id(outer) not in variables and outer.dtype == tf.resource:
            _make_table(node, namer, outer, inner)
            continue
        if id(outer) not in variables:
            _make_constant(node, outer)
            continue
        variable = variables[id(outer)]
        if variable.trainable and id(outer) not in paths:
            raise TfzooError(
                f"The model uses the variable {variable.name}, which is none of its weights, so "
                "nothing was loaded into it. Make it with add_weight."
            )
        handle = namer.add("VarHandleOp", paths.get(id(outer), variable.name.removesuffix(":0")))
        handle.attr["dtype"].type = variable.dtype.as_datatype_enum
        fill_shape_proto(handle.attr["shape"].shape, variable.shape)
        by_name[handle.name], renamed[node.name] = variable, handle.name
    for index in reversed(range(len(meta.graph_def.node))):
        node = meta.graph_def.node[index]
        node.input[:] = [renamed.get(name, name) for name in node.input]
        if node.name in renamed:
            del meta.graph_def.node[index]
    list_trainable(meta, [name for name, variable in by_name.items() if variable.trainable])
    entries = {
        name: Entry(
            DType(variable.dtype.name),
            list(variable.shape),
            WEIGHTS if id(variable.handle) in paths and variable.dtype.is_floating else COUNTERS,
        )
        for name, variable in by_name.items()
    }
    return NamedWeights(entries, lambda name: np.asarray(by_name[name].numpy()))


def _make_constant(node: Any, tensor: Any) -> str:
    node.CopyFrom(type(node)(name=node.name, op="Const"))
    dtype = tensor.dtype.as_numpy_dtype
    node.attr["value"].tensor.CopyFrom(to_proto(np.asarray(tensor.numpy(), dtype)))
    node.attr["dtype"].type = tensor.dtype.as_datatype_enum
    return str(node.name)


def _make_table(node: Any, namer: Namer, handle: Any, placeholder: Any) -> None:
    """Makes the node a lookup table, and adds the one that fills it."""
    finds = [op for op in placeholder.consumers() if op.type == "LookupTableFindV2"]
    if not finds:
        raise ValueError(f"{node.name} is a resource, but no variable or lookup table")
    dtypes = [finds[0].get_attr(name) for name in ("Tin", "Tout")]
    pairs = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=dtypes[0], Tvalues=dtypes[1])
    order = np.argsort(pairs[0].numpy())  # a hash table's own differs between runs
    node.CopyFrom(type(node)(name=node.name, op="HashTableV2"))
    constants = [
        _make_constant(namer.add("Const", f"{node.name}/{name}"), tf.gather(tensor, order))
        for name, tensor in zip(("keys", "values"), pairs, strict=True)
    ]
    fill = namer.add("LookupTableImportV2", f"{node.name}/fill", node.name, *constants)
    for own, its, dtype in zip(("key_dtype", "value_dtype"), ("Tin", "Tout"), dtypes, strict=True):
        node.attr[own].type = fill.attr[its].type = dtype.as_datatype_enum
