"""Settles each placeholder with a default: it is an input that may be left out, or a constant."""

from dataclasses import replace

import numpy as np

from tfzoo.config.model import InputConfig
from tfzoo.graph import Node
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.shapes import set_input_shape
from tfzoo.graph.signal import count_layers, history
from tfzoo.graph.trial import ELEMENTWISE, MOVES
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading import signature
from tfzoo.records.doubt import Doubt
from tfzoo_runtime.errors import listing

_MOST_STORED = 2**16  # elements of a default that model.json holds


@Pass.define("placeholder_defaults", Phase.INFERENCE, exact=True)
def use_defaults(draft: Draft, report: Report) -> Draft:
    interpreter, path = draft.interpreter(), draft.path(controls=True)
    if not any(node.op == "PlaceholderWithDefault" for node in path):
        return draft
    feedable, sizing = _feedable(draft, path), _sizing(path)
    settled: list[Node] = []
    optional: list[Node] = []
    for node in path:
        if node.op != "PlaceholderWithDefault":
            continue
        is_batch = len(node.attr("shape") or []) >= 2
        default = interpreter.constant(node.inputs[0])
        is_hidden_layer = default is None and count_layers(history(node.inputs[0])) > 0
        if default is None and not is_hidden_layer:
            report.declined(node, "its default is not constant")
        elif default is not None and (is_batch or (node in feedable and _is_data(node, sizing))):
            draft = _as_optional_input(draft, node, default)
            optional.append(node)
        else:
            draft.graph.become_identity(node, node.inputs[0])
            settled.append(node)
    report.fixed(settled, "left at their default values")
    report.fixed(
        optional, "inputs that tfzoo.load fills if they are not given", name="optional_inputs"
    )
    if guessed := [node.out() for node in settled if node in feedable]:
        text = f"{listing(guessed)} has a default, but can also be fed in the source."
        alternatives = [
            answers.pinning(draft, "build the default in", dict.fromkeys(guessed)),
            answers.feeding(draft, "feed it", guessed),
        ]
        report.ask(Doubt.between("default", text, alternatives))
    return draft


def _feedable(draft: Draft, path: list[Node]) -> set[Node]:
    """Returns the nodes that a caller may mean to feed, as no signature rules it out."""
    contexts = Contexts(path)
    found = {node for node in draft.path() if not contexts.of(node.out())}
    if served := signature.tensors(draft, "inputs"):
        return {node for node in found if str(node.out()) in served.values()}
    return found


def _sizing(path: list[Node]) -> set[Node]:
    """Returns the nodes from which ops take sizes, axes and counts. Static targets need these."""
    operands = (
        tensor
        for node in path
        for index, tensor in enumerate(node.inputs)
        if tensor.dtype in ("int32", "int64") and not _takes_as_data(node, index)
    )
    return {node for tensor in set(operands) for node in history(tensor)}


def _takes_as_data(node: Node, index: int) -> bool:
    if node.op.startswith(("Gather", "ResourceGather")):
        return index < 2
    if node.op in MOVES | {"OneHot"}:
        return index == 0 and node.op != "Split"
    return node.op in ELEMENTWISE or node.op == "PlaceholderWithDefault"


def _is_data(node: Node, sizing: set[Node]) -> bool:
    """Returns whether it is a plain value, and neither a size, a text nor made of weights."""
    dtype = node.out().dtype
    is_number = dtype.is_float or (dtype != "string" and node not in sizing)
    return is_number and evaluate(node.inputs[0]) is not None


def _as_optional_input(draft: Draft, node: Node, default: np.ndarray) -> Draft:
    name = str(node.out())
    if node.attr("shape") is None:
        set_input_shape(node, [-1, *default.shape[1:]] if default.ndim >= 2 else default.shape)
    if default.size > _MOST_STORED or default.dtype.kind not in "fiub":
        return draft
    if default.ndim == 0:  # a synthetic value may be out of its range
        port = InputConfig(name, fill=default.item())
        draft = replace(draft, added_inputs=[*draft.added_inputs, port])
    metadata = replace(draft.metadata, defaults={**draft.metadata.defaults, name: default.tolist()})
    return replace(draft, metadata=metadata)


@Pass.define("input_order", Phase.INFERENCE, exact=True)
def put_optional_last(draft: Draft, report: Report) -> Draft:
    """Lists first the inputs that a caller has to give, and forgets defaults that are not read."""
    metadata, fed = draft.metadata, {port.tensor for port in draft.inputs}
    defaults = {name: value for name, value in metadata.defaults.items() if name in fed}
    optional = {*defaults, *(state["input"] for state in metadata.state)}
    inputs = sorted(draft.inputs, key=lambda port: port.tensor in optional)
    return replace(draft, inputs=inputs, metadata=replace(metadata, defaults=defaults))
