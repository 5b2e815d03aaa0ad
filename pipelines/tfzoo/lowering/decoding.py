"""Cuts a model after the decoding that it begins with, where a back end computes only numbers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.cuts import Cuts
from tfzoo.graph.shapes import infer_shapes
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.refusal import Refusal
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import listing
from tfzoo_runtime.ports import Input, Port, split_name

# Feature columns hash numbers too, by way of their text.
_HASHES = op_kinds.named(
    "SparseCross SparseCrossHashed StringToHashBucket StringToHashBucketFast "
    "StringToHashBucketStrong"
)
CARRIES_STRINGS = op_kinds.IDENTITIES | op_kinds.CONTROL_FLOW | {"IdentityN"}
_OTHER_TARGETS = "Use target=frozen_pb or target=saved_model, which TensorFlow runs."


def cut(keeping: Collection[str] = ()) -> Pass:
    """Returns the pass that makes a model begin at its first tensors of numbers.

    It leaves a model whose strings are read only by the ops in `keeping`.
    """

    def rewrite(draft: Lowered, report: Report) -> None:
        frozen = draft.frozen
        if frozen.detector or not (decoding := _decoding(frozen)):
            return
        readers = {n.op for n in decoding if any(t.dtype == "string" for t in n.inputs)}
        if not (keeping and readers <= set(keeping)):
            draft.restart_from(_after(decoding, frozen, report))

    return Pass("decoding_cut", Phase.ADAPTING, True, rewrite)


def _after(decoding: set[Node], frozen: FrozenModel, report: Report) -> FrozenModel:
    source = frozen.reference
    behind = set(source.ancestors(decoding))
    names = listing(port.tensor for port in frozen.inputs if source[port.placeholder] in behind)
    outputs = [port for port in frozen.outputs if source.tensor(port.tensor).node not in decoding]
    cuts = Cuts(source, [source.tensor(port.tensor) for port in outputs])
    if not outputs or not decoding.isdisjoint(cuts.layers):
        raise Refusal(
            f"This target cannot decode strings, and no tensor between {names} and the network can "
            "be fed, as both lie in one loop or nothing but strings is computed."
        )
    decoded = sorted(cuts.read_from(decoding), key=lambda t: (t.node.name, t.port))
    shortened = begin_at(frozen, decoded, outputs)
    new, ends = shortened.inputs[: len(decoded)], shortened.output_names
    shown = listing((f"{p.tensor} ({p.dtype} {p.shape or ''}".strip() + ")" for p in new), 20)
    report.fixed(sorted(n.name for n in decoding), "Left out; what it gives is fed directly.")
    report.note(
        f"This target lacks the string ops, so the result begins after the decoding of {names}. "
        f"Its input is now {shown}."
    )
    if lost := [name for name in frozen.output_names if name not in ends]:
        text = f"This target cannot give {listing(lost)}, which the decoding computes."
        without = Alternative.of("do without it", {"model.outputs": ends})
        report.ask(Doubt.between("outputs", text, [without], _OTHER_TARGETS))
    return shortened


def begin_at(frozen: FrozenModel, tensors: Sequence[Tensor], outputs: list[Port]) -> FrozenModel:
    """Returns the model whose first inputs are these tensors of the source."""
    shapes = infer_shapes(frozen.graph)
    new = [_as_input(tensor, shapes[_tidied(frozen, str(tensor))]) for tensor in tensors]
    ends = [port.tensor for port in outputs]
    reference = _cut(frozen.reference, {port.tensor: port for port in new}, ends)
    graph = _cut(frozen.graph, {_tidied(frozen, port.tensor): port for port in new}, ends)
    others = [p for p in frozen.inputs if p.placeholder in reference]
    return replace(
        frozen,
        graph=graph,
        reference=reference,
        unresized_reference=None,
        uncut=frozen,
        inputs=[*new, *others],
        outputs=outputs,
        variables={name: kind for name, kind in frozen.variables.items() if name in reference},
        fitting_guesses={},
    )


def _decoding(frozen: FrozenModel) -> set[Node]:
    """Returns the nodes from the strings and the hashes up to the first tensors that can be fed."""
    source = frozen.reference
    encoded = [port for port in frozen.inputs if port.dtype == "string"]
    if not encoded and not source.of_op(_HASHES):
        return set()
    cuts = Cuts(source, list(map(source.tensor, frozen.output_names)))
    early = cuts.varying - source.descendants(cuts.layers)
    hashes = [node for node in source.of_op(_HASHES) if node in early]
    nodes = cuts.up_to_next_cut([*hashes, *(source.tensor(port.tensor).node for port in encoded)])
    return nodes | {source[port.placeholder] for port in encoded}


def _as_input(tensor: Tensor, shape: list[int] | None) -> Input:
    name = f"{tensor.node.name}/decoded_{tensor.port}"
    return Input(str(tensor), str(tensor.dtype), shape, placeholder=name, device_shape=shape)


def _tidied(frozen: FrozenModel, name: str) -> str:
    """Returns the tensor that stands for this one where tidying has bypassed its node."""
    tensor = frozen.reference.tensor(name)
    while tensor.node.name not in frozen.graph and tensor.op in op_kinds.IDENTITIES:
        tensor = tensor.inputs[0]
    return str(tensor)


def _cut(whole: Graph, inputs: Mapping[str, Input], outputs: Sequence[str]) -> Graph:
    """Returns a copy in which each of these tensors is an input, and is fed by its source name."""
    graph = whole.copy()
    by_node: dict[str, dict[int, Tensor]] = {}
    for name, port in inputs.items():
        placeholder = graph.placeholder(port.placeholder, np.dtype(port.dtype), port.shape)
        graph.redirect(graph.tensor(name), placeholder)
        node, number = split_name(port.tensor)
        by_node.setdefault(node, {})[number] = placeholder
    graph.prune([*map(graph.tensor, outputs), *(graph[p.placeholder] for p in inputs.values())])
    for name, fed in by_node.items():
        # A Placeholder has one port. An IdentityN of them has as many as the source's node had.
        ports = [
            fed.get(number) or graph.constant(f"{name}/unused", 0, np.float32)
            for number in range(max(fed) + 1)
        ]
        bundle = graph.add("IdentityN", name, ports).node
        for number, placeholder in fed.items():
            graph.redirect(placeholder, bundle.out(number))
    return graph
