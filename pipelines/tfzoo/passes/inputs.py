"""Cut the graph at its inputs: the configured tensors, placeholders, queues and iterators."""

import numpy as np

from tfzoo.config.model import InputConfig
from tfzoo.errors import TfzooError, listing
from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import skip
from tfzoo.passes import names
from tfzoo.passes.work import Cut, Work
from tfzoo.ports import Input


def cut_configured(work: Work) -> None:
    for config in work.config.inputs:
        if config.optional and names.find(work, config.tensor) is None:
            continue
        tensor = names.require(work, config.tensor, "inputs")
        if tensor in work.outputs or any(cut.tensor == tensor for cut in work.cuts):
            raise TfzooError(f"{tensor} is named twice among the inputs and outputs. Name it once.")
        if Contexts(work.graph.ancestors([tensor])).of(tensor):
            raise TfzooError(
                f"model.inputs: {tensor} lies inside a loop or a branch, where nothing can be fed. "
                "Name the tensor that enters it."
            )
        work.cuts.append(_cut(work.graph, tensor, config))


def cut_remaining(work: Work) -> None:
    """Whatever else the outputs read from outside becomes an input too."""
    graph = work.graph
    configured = {cut.placeholder for cut in work.cuts}
    path = graph.ancestors(work.outputs, stop=lambda node: node.op in op_kinds.SOURCES)
    members = set(path)
    read = {tensor for node in path if node.op not in op_kinds.SOURCES for tensor in node.inputs}
    found = sorted(
        (
            tensor
            for tensor in read
            if tensor.op in op_kinds.SOURCES and tensor.node not in configured
        ),
        key=str,
    )
    unused = [str(cut.tensor) for cut in work.cuts if cut.placeholder not in members]
    work.cuts = [cut for cut in work.cuts if cut.placeholder in members]
    work.cuts += [_cut(graph, tensor, None) for tensor in found]
    if found and not work.config.family:
        work.notes.append(f"Chose the inputs {listing(found, 20)}.")
    if unused:
        work.facts["unused_inputs"] = unused
    if unused and not work.config.family:
        work.notes.append(
            f"The outputs do not depend on {listing(unused)}: no input of the result."
        )
    inner = [cut.tensor.node for cut in work.cuts if cut.placeholder is not cut.tensor.node]
    work.report("input_cuts", inner, False, "fed directly; what produced them is gone")
    tensors = [str(cut.tensor) for cut in work.cuts]
    _take_source_names(work)
    work.inputs = [_describe(cut, name) for cut, name in zip(work.cuts, tensors, strict=True)]


def declared_shape(tensor: Tensor) -> list[int] | None:
    if tensor.shape is not None or not tensor.op.startswith("QueueDequeue"):
        return tensor.shape
    shapes = tensor.inputs[0].node.attr("shapes") or []
    if tensor.port >= len(shapes) or shapes[tensor.port] is None:
        return None
    if len(tensor.inputs) == 1:
        return shapes[tensor.port]
    count = tensor.inputs[1]
    return [int(count.node.value) if count.op == "Const" else -1, *shapes[tensor.port]]


def _cut(graph: Graph, tensor: Tensor, config: InputConfig | None) -> Cut:
    attrs = {"dtype": tensor.dtype, "shape": shape_attr(declared_shape(tensor))}
    if tensor.op in op_kinds.PLACEHOLDERS:
        graph.become(tensor.node, "Placeholder", **attrs)
        graph.connect(tensor.node, controls=[])
        return Cut(tensor, tensor.node, config)
    placeholder = graph.add("Placeholder", f"{tensor.node.name}/port_{tensor.port}", **attrs)
    graph.redirect(tensor, placeholder)
    return Cut(tensor, placeholder.node, config)


def _take_source_names(work: Work) -> None:
    """So that the frozen graph is fed by the very names that the source was."""
    graph = work.graph
    by_node: dict[Node, dict[int, Node]] = {}
    for cut in work.cuts:
        if cut.placeholder is not cut.tensor.node:
            by_node.setdefault(cut.tensor.node, {})[cut.tensor.port] = cut.placeholder
    needed = set(work.path())
    for node, fed in by_node.items():
        name = node.name
        graph.rename(node, f"{name}/uncut")
        if list(fed) == [0] and node not in needed:
            graph.rename(fed[0], name)
            continue
        # A Placeholder has one port. An IdentityN of them has as many as the source had.
        own = {
            t.port
            for reader in node.readers
            if reader in needed
            for t in reader.inputs
            if t.node is node
        }
        own |= {output.port for output in work.outputs if output.node is node}
        ports = [
            fed[port].out()
            if port in fed
            else node.out(port)
            if port in own
            else graph.constant(f"{name}/unused_{port}", 0, np.float32)
            for port in range(max([*fed, *own]) + 1)
        ]
        bundle = graph.add("IdentityN", name, ports, T=[port.dtype for port in ports]).node
        for index, port in enumerate(ports):
            graph.redirect(port, bundle.out(index))
        work.outputs = [bundle.out(o.port) if o.node is node else o for o in work.outputs]


def _known_sizes(wanted: list[int], known: list[int] | None) -> list[int]:
    """A -1 keeps a size that is known."""
    if known is None or len(known) != len(wanted):
        return wanted
    return [old if new == -1 else new for new, old in zip(wanted, known, strict=True)]


def _guessed_shape(placeholder: Node) -> list[int] | None:
    """For an input of unknown rank: what the layer that reads it takes."""
    for reader in placeholder.readers:
        if reader.op in ("Conv2D", "MatMul") and reader.inputs[0].node is placeholder:
            kernel = skip(reader.inputs[1]).shape
            if (
                kernel
                and reader.attr("data_format", "NHWC") == "NHWC"
                and not reader.attr("transpose_b")
            ):
                return [*[-1] * (len(kernel) - 1), kernel[-2]]
    return None


def _describe(cut: Cut, tensor: str) -> Input:
    config = cut.config or InputConfig(tensor)
    declared = cut.placeholder.attr("shape")
    shape = _guessed_shape(cut.placeholder) if declared is None else declared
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
        dtype=str(cut.placeholder.attr("dtype")),
        shape=shape,
        placeholder=cut.placeholder.name,
        device_shape=device_shape,
        range=config.range,
        fill=config.fill,
    )
