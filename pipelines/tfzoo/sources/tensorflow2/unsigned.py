"""Makes signatures of the functions of a SavedModel that has none, as TensorFlow Hub's often do."""

from collections.abc import Iterator, Mapping
from typing import Any

from tfzoo.sources.tensorflow2.naming import Namer


def sign_functions(meta: Any, variables: Mapping[int, str]) -> None:
    """Adds one for each trace of the root object's functions. `variables` has nodes by object."""
    saved = meta.object_graph_def
    library = {each.signature.name: each.signature for each in meta.graph_def.library.function}
    captured = dict(variables) | {
        place: node.constant.operation
        for place, node in enumerate(saved.nodes)
        if node.HasField("constant")
    }
    namer = Namer(meta)
    children = [(each.local_name, saved.nodes[each.node_id]) for each in saved.nodes[0].children]
    for own_name, node in [("__call__", saved.nodes[0]), *children]:  # the root may be a function
        names = [
            *node.function.concrete_functions,
            node.bare_concrete_function.concrete_function_name,
        ]
        traces = [
            (library[name], saved.concrete_functions[name])
            for name in names
            if name and _is_for_inference(saved.concrete_functions[name], captured)
        ]
        for number, (function, trace) in enumerate(traces):
            key = own_name + (f"_{number}" if number else "")
            operands = [captured[place] for place in trace.bound_inputs]
            _sign(meta.signature_def[key], namer, function, trace, operands)


def _is_for_inference(trace: Any, captured: Mapping[int, str]) -> bool:
    """Returns whether it maps tensors to tensors, and has no argument like `training=True`."""
    arguments = [leaf for _, leaf in _leaves(trace.canonicalized_input_signature)]
    results = [leaf for _, leaf in _leaves(trace.output_signature)]
    return (
        all(
            any(leaf.HasField("tensor_spec_value") for leaf in side)
            for side in (arguments, results)
        )
        and not any(leaf.HasField("type_spec_value") for leaf in arguments + results)
        and not any(leaf.bool_value for leaf in arguments)
        and all(place in captured for place in trace.bound_inputs)
    )


def _sign(signature: Any, namer: Namer, function: Any, trace: Any, captures: list[str]) -> None:
    fed = []
    specs = _tensors(trace.canonicalized_input_signature)
    for argument, (_, spec) in zip(function.input_arg, specs, strict=False):  # then come captures
        placeholder = namer.add("Placeholder", argument.name)
        placeholder.attr["dtype"].type = spec.dtype
        placeholder.attr["shape"].shape.CopyFrom(spec.shape)
        _describe(signature.inputs[argument.name], f"{placeholder.name}:0", spec)
        fed.append(placeholder.name)
    call = namer.add("StatefulPartitionedCall", "StatefulPartitionedCall", *fed, *captures)
    call.attr["f"].func.name = function.name
    call.attr["Tin"].list.type[:] = [argument.type for argument in function.input_arg]
    call.attr["Tout"].list.type[:] = [result.type for result in function.output_arg]
    for port, (path, spec) in enumerate(_tensors(trace.output_signature)):
        key = path if path[:1].isalpha() else f"output_{path or 0}"
        _describe(signature.outputs[key], f"{call.name}:{port}", spec)


def _describe(info: Any, tensor: str, spec: Any) -> None:
    info.name, info.dtype = tensor, spec.dtype
    info.tensor_shape.CopyFrom(spec.shape)


def _tensors(structure: Any) -> list[tuple[str, Any]]:
    leaves = _leaves(structure)
    return [(path, x.tensor_spec_value) for path, x in leaves if x.HasField("tensor_spec_value")]


def _leaves(structure: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the values in nested lists and dicts with their paths, in TensorFlow's order."""
    kind = structure.WhichOneof("kind")
    if kind == "dict_value":
        items = sorted(structure.dict_value.fields.items())
    elif kind == "named_tuple_value":
        items = [(pair.key, pair.value) for pair in structure.named_tuple_value.values]
    elif kind in ("list_value", "tuple_value"):
        items = list(enumerate(getattr(structure, kind).values))
    else:
        yield path, structure
        return
    for key, item in items:
        yield from _leaves(item, f"{path}_{key}" if path else str(key))
