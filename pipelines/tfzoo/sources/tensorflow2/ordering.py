"""Recovers the order of a SavedModel's inputs and outputs, which its signature sorts as text.

The signature's function only hands its arguments to the author's own, whose order is the source's.
"""

from typing import Any

from tfzoo.display.order import by_number
from tfzoo_runtime.ports import split_name

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def keys_in_order(meta: Any, signature: Any) -> tuple[list[str], list[str]]:
    """Returns the keys of the inputs, and those of the outputs."""
    places = _places(meta, signature)

    def ordered(ends: Any) -> list[str]:
        def place(key: str) -> tuple[int, list[str | int]]:
            return places.get(split_name(ends[key].name), 0), by_number(key)

        return sorted(ends, key=place)

    return ordered(signature.inputs), ordered(signature.outputs)


def _places(meta: Any, signature: Any) -> dict[tuple[str, int], int]:
    """Returns each tensor's place among the arguments or the results of the author's function."""
    makers = {split_name(info.name)[0] for info in signature.outputs.values()}
    calls = [node for node in meta.graph_def.node if node.name in makers and node.op in _CALLS]
    if len(calls) != 1:
        return {}
    (outer,) = calls
    functions = {each.signature.name: each for each in meta.graph_def.library.function}
    wrapper = functions.get(outer.attr["f"].func.name)
    inner = [node for node in wrapper.node_def if node.op in _CALLS] if wrapper else []
    if wrapper is None or len(inner) != 1 or "signature_wrapper" not in wrapper.signature.name:
        return {}
    (call,) = inner
    fed = dict(zip((each.name for each in wrapper.signature.input_arg), outer.input, strict=False))
    places = {split_name(fed[name]): place for place, name in enumerate(call.input) if name in fed}
    traces = meta.object_graph_def.concrete_functions
    called = call.attr["f"].func.name
    if called in traces and traces[called].output_signature.HasField("dict_value"):
        return places  # TensorFlow has sorted those results too
    copied = {node.name: node.input[0] for node in wrapper.node_def if node.op == "Identity"}
    for port, result in enumerate(wrapper.signature.output_arg):
        tensor = wrapper.ret[result.name]
        maker, _, place = copied.get(tensor.partition(":")[0], tensor).partition(":output:")
        if maker == call.name and place.isdecimal():
            places[outer.name, port] = int(place)
    return places
