"""Checks that a graph's nodes are as their ops say.

A graph file has no checksum, so this is the only way that damage shows. Every graph is checked
once, as it is read. The code behind that relies on it, and any error there is tfzoo's own.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import CycleError, Graph
from tfzoo.graph.node import Node
from tfzoo.graph.signatures import Signature, signature_of
from tfzoo.sources.checkpoint.tensors import DType
from tfzoo_runtime.errors import TfzooError

# The field of an AttrValue that holds each type of attribute.
_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_OUTPUT = re.compile(r"[^:]+:[^:]+:[0-9]{1,6}")  # inside a function: node, argument and index
# TensorFlow adds these to any node, whatever its op.
_COMMON_ATTRIBUTES = {"_output_shapes": "list(shape)", "_class": "list(string)"}
# Of the ops that reach outside the graph, only these have operands that tfzoo reads. The others
# make up input pipelines, which never run, and whose signatures changed between releases.
_READ_THOUGH_NEVER_RUN = op_kinds.READERS | op_kinds.RESTORES | op_kinds.FILLS_FROM_FILE


def damaged_graph(why: str) -> TfzooError:
    return TfzooError(f"The graph file is damaged: {why}. Copy or download it again.")


def validate(graph: Graph) -> None:
    """Raises a TfzooError that names the first malformed node, or a cycle."""
    validate_nodes(graph)
    try:
        graph.ancestors(graph)
    except CycleError as cycle:
        raise damaged_graph(str(cycle)) from cycle


def validate_nodes(nodes: Iterable[Node]) -> None:
    if flaw := first_flaw(nodes):
        raise damaged_graph(flaw)


def validate_function(function: Any, inputs: int, outputs: int | None) -> None:
    """Raises a TfzooError unless the function fits its caller, and has all that it refers to."""
    name, signature = function.signature.name, function.signature
    if len(signature.input_arg) != inputs or outputs not in (None, len(signature.output_arg)):
        raise damaged_graph(f"the function {name} has other inputs or outputs than its caller")
    arguments = {argument.name for argument in signature.input_arg}
    nodes = {node.name for node in function.node_def}
    read = [each for node in function.node_def for each in node.input if not each.startswith("^")]
    returned = [function.ret.get(argument.name, "") for argument in signature.output_arg]
    for reference in (*read, *returned):
        producer = reference.partition(":")[0]
        if producer not in arguments and not (producer in nodes and _OUTPUT.fullmatch(reference)):
            raise damaged_graph(f"the function {name} reads {reference!r}, which is not in it")


def first_broken_link(graph: Graph, nodes: Iterable[Node]) -> str | None:
    """Returns a clause on the first node whose links an edit has left inconsistent."""
    for node in nodes:
        if graph.nodes.get(node.name) is not node:
            return f"{node} is read, but is not in the graph"
        for parent in node.parents:
            if node not in parent.readers:
                return f"{node} reads {parent.name}, but is not among its readers"
    return None


def first_flaw(nodes: Iterable[Node]) -> str | None:
    """Returns a clause that says how the first malformed node departs from its op."""
    nodes = list(nodes)
    # All attributes come first, since they decide the dtypes that other nodes receive.
    for check in (_attribute_flaw, _input_flaw):
        for node in nodes:
            if flaw := check(node):
                return f"{node} {flaw}"
    return None


@cache
def _binding_signature(op: str) -> Signature | None:
    if op_kinds.touches_outside_world(op) and op not in _READ_THOUGH_NEVER_RUN:
        return None
    return signature_of(op)


@cache
def _attribute_types(op: str) -> dict[str, tuple[str, str]]:
    """Returns the type of each of the op's attributes, and the AttrValue field that holds it."""
    signature = _binding_signature(op)
    types = _COMMON_ATTRIBUTES | (signature.attribute_types if signature else {})
    return {name: (kind, _field(kind)) for name, kind in types.items()}


def _field(kind: str) -> str:
    item = kind.removeprefix("list(").removesuffix(")")
    return _FIELDS.get(item, item)


def _attribute_flaw(node: Node) -> str | None:
    attrs, types, signature = node.attrs, _attribute_types(node.op), _binding_signature(node.op)
    for name, attr in attrs.items():
        if name in types and not _holds(attr, *types[name]):
            return f"has an attribute {name} that is no {types[name][0]}"
    if node.array is not None:  # a constant that tfzoo has made or decoded
        return None
    if signature and not attrs.keys() >= signature.required:
        return f"lacks the attribute {min(signature.required - attrs.keys())}"
    if node.op == "Const" and (stored := attrs["value"].tensor.dtype) != attrs["dtype"].type:
        return f"is {node.attr('dtype')}, but holds {DType.from_number(stored)}"
    return None


def _holds(attr: Any, kind: str, field: str) -> bool:
    used = attr.WhichOneof("value")
    if not kind.startswith("list("):
        return used == field
    if used != "list":
        return used is None  # which is how old writers stored an empty list
    return bool(getattr(attr.list, field)) or not attr.list.ListFields()


def _input_flaw(node: Node) -> str | None:
    signature = _binding_signature(node.op)
    if signature is None or not (node.inputs or signature.inputs):
        return None
    # A damaged count may be huge, so no more is listed than shows a mismatch.
    wanted = list(islice(signature.tensors(signature.inputs, node.attrs), len(node.inputs) + 1))
    if len(wanted) != len(node.inputs):
        return f"has too {'few' if len(wanted) > len(node.inputs) else 'many'} inputs"
    for tensor, (name, number) in zip(node.inputs, wanted, strict=True):
        producer, port = tensor
        if producer.op in op_kinds.BACK_EDGES and node.op not in op_kinds.MERGES:
            return f"reads the loop's back edge {tensor}, which only a Merge can"
        theirs = _binding_signature(producer.op)
        if theirs is None or (received := theirs.output_type(producer.attrs, port)) == number:
            continue
        if received is None:
            return f"reads {tensor}, a port that {producer.op} does not have"
        given, taken = DType.from_number(received), DType.from_number(number)
        if not _are_interchangeable(given, taken):
            return f"takes {taken} as its {name}, but {tensor} is {given}"
    return None


def _are_interchangeable(given: DType, taken: DType) -> bool:
    # A variable's value stands in for its handle, and all float16 is widened in the end.
    return (
        given == taken or "resource" in (given, taken) or {given, taken} == {"float16", "float32"}
    )
