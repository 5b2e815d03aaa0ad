"""Cuts a model at inner tensors, so that those can be converted and compared like outputs."""

import io
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from tfzoo.checking.probes.probe import Probe
from tfzoo.checking.reference import Source
from tfzoo.checking.runs import Run, Standard
from tfzoo.graph import Graph, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.provenance import counterpart
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.comparison.values import elements
from tfzoo_runtime.ports import Port

# Writes a cut of the model into a folder, and returns the device on which to run it.
CutWriter = Callable[[FrozenModel, Path], str | None]


def comparable_tensors(frozen: FrozenModel, outputs: Iterable[Tensor]) -> list[Tensor]:
    """Returns, producers first, the computed tensors that have a counterpart in the source and
    can be fetched from both."""
    graph, reference, outputs = frozen.graph, frozen.reference, list(outputs)
    path = graph.ancestors(outputs)
    contexts = Contexts(path)
    placeholders = [graph[port.placeholder] for port in frozen.inputs]
    computed = graph.descendants(placeholders).difference(placeholders)
    computed -= graph.descendants(graph.of_op(op_kinds.RANDOM))
    read = {tensor for node in path for tensor in node.inputs if _is_float(tensor)} | set(outputs)

    def is_in_source(tensor: Tensor) -> bool:
        name = counterpart(tensor)
        return name is not None and name.rpartition(":")[0] in reference

    position = {node: index for index, node in enumerate(path)}
    found = (
        tensor
        for tensor in read
        if tensor.node in computed and not contexts.of(tensor) and is_in_source(tensor)
    )
    return sorted(found, key=lambda tensor: (position[tensor.node], tensor.port))


def _is_float(tensor: Tensor) -> bool:
    """A TensorArray's flow is typed as a float, but only orders the steps."""
    is_flow = tensor.op.startswith("TensorArray") and tensor.op != "TensorArrayGatherV3"
    return str(tensor.dtype).startswith("float") and not is_flow and tensor.op not in op_kinds.EXITS


def cut_at(frozen: FrozenModel, tensors: Sequence[Tensor]) -> FrozenModel:
    """Returns the model with these tensors as its outputs, in their order, and all its inputs."""
    sources = [str(counterpart(tensor)) for tensor in tensors]
    ends = [source.replace(":", "/tfzoo_cut_") for source in sources]

    def cut(whole: Graph, names: list[str]) -> Graph:
        inputs = [whole[port.placeholder] for port in frozen.inputs]
        graph = whole.copy([*inputs, *map(whole.tensor, names)])
        for name, end in zip(names, ends, strict=True):
            graph.add("Identity", end, [graph.tensor(name)])
        return graph

    reference = cut(frozen.reference, sources)
    return replace(
        frozen,
        graph=cut(frozen.graph, [str(tensor) for tensor in tensors]),
        reference=reference,
        outputs=[Port(f"{end}:0", str(t.dtype)) for end, t in zip(ends, tensors, strict=True)],
        variables={name: kind for name, kind in frozen.variables.items() if name in reference},
        metadata=replace(frozen.metadata, state=[]),
        unresized_reference=None,
        detector=None,
        independent=None,
    )


def source_name(output: str) -> str:
    """Returns the source's name for an output of a cut."""
    node, is_cut, port = output.rpartition("/tfzoo_cut_")
    return f"{node}:{port.partition(':')[0]}" if is_cut else output


def run_cut(
    whole: Standard, cut: FrozenModel, probes: Sequence[Probe], write_cut: CutWriter
) -> tuple[Standard, list[Run]]:
    """Converts the cut like the whole, and holds it to the same standard, value by value."""
    source = Source(cut)
    answered = [replace(probe, expected=source.run(probe.inputs).outputs) for probe in probes]
    source.close()
    standard = Standard(cut, elements, whole.tolerance, whole.is_exact)
    with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
        with redirect_stdout(io.StringIO()):
            device = write_cut(cut, Path(scratch))
        return standard, standard.run(answered, Path(scratch), device)
