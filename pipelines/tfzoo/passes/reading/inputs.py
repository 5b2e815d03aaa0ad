"""Cuts the graph at its inputs: the configured tensors, placeholders, queues and iterators."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfzoo.config.model import InputConfig
from tfzoo.display.order import by_number
from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import fed_shape, recorded_shape
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import Input


class _Cut(NamedTuple):
    """A tensor of the source graph, and the placeholder through which the caller feeds it."""

    tensor: Tensor
    placeholder: Node


@Pass.define("configured_inputs", Phase.INFERENCE, exact=True)
def cut_configured(draft: Draft, report: Report) -> Draft:
    """Makes inputs of the tensors in `model.inputs`, so that no pass looks behind them."""
    inputs: dict[Tensor, Input] = {}
    for tensor, _ in _configured(draft):
        if tensor in draft.outputs or tensor in inputs:
            raise TfzooError(f"{tensor} is named twice among the inputs and outputs. Name it once.")
        if Contexts(draft.graph.ancestors([tensor])).of(tensor):
            raise TfzooError(
                f"model.inputs: {tensor} lies inside a loop or a branch, where nothing can be fed. "
                "Name the tensor that enters it."
            )
        placeholder = _cut(draft.graph, tensor).placeholder
        inputs[tensor] = _describe(placeholder, str(tensor), None)
    return replace(draft, inputs=list(inputs.values()))


@Pass.define("input_cuts", Phase.INFERENCE, exact=True)
def cut_remaining(draft: Draft, report: Report) -> Draft:
    """Makes inputs of whatever else the outputs read from outside, and drops unread inputs."""
    graph = draft.graph
    configured = [_Cut(graph.tensor(port.tensor), graph[port.placeholder]) for port in draft.inputs]
    settings = dict(_configured(draft))
    path = set(graph.ancestors(draft.outputs, stop=lambda node: node.op in op_kinds.SOURCES))
    read = {tensor for node in path if node.op not in op_kinds.SOURCES for tensor in node.inputs}
    fed = {cut.placeholder for cut in configured}
    found = [t for t in read if t.op in op_kinds.SOURCES and t.node not in fed]
    found.sort(key=lambda tensor: by_number(str(tensor)))
    unused = [str(cut.tensor) for cut in configured if cut.placeholder not in path]
    cuts = [cut for cut in configured if cut.placeholder in path]
    cuts += [_cut(graph, tensor) for tensor in found]
    if found and not draft.config.family:
        report.chose(f"Chose the inputs {listing(found, 20)}.")
    if unused and not draft.config.family:
        report.note(f"The outputs do not depend on {listing(unused)}: no input of the result.")
    inner = [cut for cut in cuts if cut.placeholder is not cut.tensor.node]
    report.fixed([cut.tensor.node for cut in inner], "fed directly; what produced them is gone")
    source_names = [str(cut.tensor) for cut in cuts]
    outputs = _take_source_names(draft, inner)
    inputs = [
        _describe(cut.placeholder, name, settings.get(cut.tensor))
        for cut, name in zip(cuts, source_names, strict=True)
    ]
    if draft.config.batch_size is not None:
        given = zip(source_names, (settings.get(cut.tensor) for cut in cuts), strict=True)
        shaped = {name for name, each in given if each and each.shape is not None}
        inputs = _with_batch(inputs, draft.config.batch_size, shaped)
    metadata = replace(draft.metadata, unused_inputs=unused)
    return replace(draft, inputs=inputs, outputs=outputs, metadata=metadata)


def _with_batch(inputs: list[Input], size: int, shaped: set[str]) -> list[Input]:
    """Returns the inputs, with this size in place of the largest one's built-in batch.

    Those in `shaped` keep the shape that the user gave them.
    """
    largest = max(
        (port.shape or [] for port in inputs), key=lambda s: abs(math.prod(s)), default=[]
    )
    is_lone_picture = len(largest) == 3 and largest[-1] in (1, 3)
    if len(largest) < 2 or largest[0] == -1 or is_lone_picture:
        return inputs

    def changed(shape: list[int] | None) -> list[int] | None:
        return [size, *shape[1:]] if shape and shape[0] == largest[0] else shape

    return [
        port
        if port.tensor in shaped
        else replace(port, shape=changed(port.shape), device_shape=changed(port.device_shape))
        for port in inputs
    ]


def _configured(draft: Draft) -> Iterator[tuple[Tensor, InputConfig]]:
    for config in (*draft.wanted_inputs, *draft.added_inputs):
        if not config.optional or names.find(draft, config.tensor) is not None:
            yield names.require(draft, config.tensor, "inputs"), config


def _cut(graph: Graph, tensor: Tensor) -> _Cut:
    attrs = {"dtype": tensor.dtype, "shape": shape_attr(fed_shape(tensor))}
    if tensor.op in op_kinds.PLACEHOLDERS:
        graph.become(tensor.node, "Placeholder", **attrs)
        graph.connect(tensor.node, controls=[])
        return _Cut(tensor, tensor.node)
    placeholder = graph.add("Placeholder", f"{tensor.node.name}/port_{tensor.port}", **attrs)
    graph.redirect(tensor, placeholder)
    return _Cut(tensor, placeholder.node)


def _take_source_names(draft: Draft, inner: list[_Cut]) -> list[Tensor]:
    """Lets the graph be fed by the very names that the source was. Returns the outputs."""
    graph, outputs = draft.graph, list(draft.outputs)
    by_node: dict[Node, dict[int, Node]] = {}
    for cut in inner:
        by_node.setdefault(cut.tensor.node, {})[cut.tensor.port] = cut.placeholder
    needed = set(draft.path())
    for node, fed in by_node.items():
        name = node.name
        graph.rename(node, f"{name}/uncut")
        if list(fed) == [0] and node not in needed:
            graph.rename(fed[0], name)
            continue
        # A Placeholder has one port. An IdentityN of them has as many as the source had.
        read = [tensor for reader in node.readers if reader in needed for tensor in reader.inputs]
        still_computed = {tensor.port for tensor in (*read, *outputs) if tensor.node is node}
        ports = []
        for number in range(max([*fed, *still_computed]) + 1):
            if number in fed:
                ports.append(fed[number].out())
            elif number in still_computed:
                ports.append(node.out(number))
            else:
                ports.append(graph.constant(f"{name}/unused_{number}", 0, np.float32))
        bundle = graph.add("IdentityN", name, ports).node
        for index, port in enumerate(ports):
            graph.redirect(port, bundle.out(index))
        outputs = [bundle.out(o.port) if o.node is node else o for o in outputs]
    return outputs


def _known_sizes(wanted: list[int], known: list[int] | None) -> list[int]:
    """Returns the wanted sizes, in which a -1 keeps a size that is known."""
    if known is None or len(known) != len(wanted):
        return wanted
    return [old if new == -1 else new for new, old in zip(wanted, known, strict=True)]


def _guessed_shape(placeholder: Node) -> list[int] | None:
    """Returns the shape that the first layer takes, for an input of unknown rank."""
    for reader in placeholder.readers:
        if reader.op in ("Conv2D", "MatMul") and reader.inputs[0].node is placeholder:
            kernel = recorded_shape(skip(reader.inputs[1]))
            if (
                kernel
                and reader.attr("data_format", "NHWC") == "NHWC"
                and not reader.attr("transpose_b")
            ):
                return [*[-1] * (len(kernel) - 1), kernel[-2]]
    return None


def _describe(placeholder: Node, tensor: str, config: InputConfig | None) -> Input:
    config = config or InputConfig(tensor=tensor)
    declared = placeholder.attr("shape")
    shape = _guessed_shape(placeholder) if declared is None else declared
    if config.shape is not None:
        shape = [*config.shape[:1], *_known_sizes(config.shape, declared)[1:]]
    for key, sizes in (("shape", config.shape), ("device_shape", config.device_shape)):
        if sizes and (min(sizes) < -1 or 0 in sizes):
            raise TfzooError(
                f"model.inputs: the {key} {sizes} of {tensor} needs sizes above 0, or -1."
            )
    if config.range is not None and (len(config.range) != 2 or config.range[0] > config.range[1]):
        raise TfzooError(f"model.inputs: the range of {tensor} must be [lowest, highest].")
    device_shape = _known_sizes(config.device_shape, shape) if config.device_shape else shape
    return Input(
        tensor=tensor,
        dtype=str(placeholder.attr("dtype")),
        shape=shape,
        placeholder=placeholder.name,
        device_shape=device_shape,
        range=config.range,
        fill=config.fill,
    )
