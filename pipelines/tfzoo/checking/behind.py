"""Looks behind outputs that show too little: constant, saturated, a few classes, or random.

The model is cut at the last tensors that do vary, or is fed its noise, and is converted again.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfzoo.checking.cuts import CutWriter, comparable_tensors, cut_at, run_cut
from tfzoo.checking.probes.probe import Probe
from tfzoo.checking.reference import run_reference
from tfzoo.checking.runs import Run, Standard
from tfzoo.checking.verdicts import spread
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.match import skip
from tfzoo.graph.provenance import counterpart
from tfzoo.graph.shapes import set_input_shape
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input, Port

_ENOUGH_DECISIONS = 64  # that change between the probes, for an output of classes to tell enough
_MOST_FETCHED = 64
_MOST_CUT = 8
_MOST_PROBES = 3
_REORDERS = op_kinds.SUPPRESSIONS | {"TopKV2", "Where"}  # a near-tie moves all that follows them


class Look(NamedTuple):
    """What was found behind some outputs."""

    outputs: list[str]  # those that it vouches for
    standard: Standard | None  # this is None, and there is no run, if other outputs show it all
    runs: list[Run]


def is_telling(samples: list[np.ndarray], tolerance: float) -> bool:
    """Returns whether a fault before this tensor would show in these of its values."""
    if not samples or not any(each.size for each in samples) or spread(samples) == 0:
        return False
    if samples[0].dtype.kind not in "fiub":
        return True
    if samples[0].dtype.kind == "f":
        for each in samples:
            if np.any(np.minimum(np.abs(each), np.abs(each - 1)) > tolerance):
                return True
        if all(each.max(initial=0) < 0.5 for each in samples):
            return True  # small, and compared at its own scale
    first, *others = (np.rint(each.astype(float)) for each in samples)
    alike = (each for each in others if each.shape == first.shape)
    return sum(int(np.sum(each != first)) for each in alike) >= _ENOUGH_DECISIONS


def is_vanished_sigmoid(tensor: Tensor, samples: list[np.ndarray], tolerance: float) -> bool:
    """Runtimes compute a sigmoid to a fixed number of places, so a tiny one shows in its logit."""
    return skip(tensor).op == "Sigmoid" and any(
        each.size and each.max() < tolerance for each in samples
    )


def look_behind(
    standard: Standard,
    weak: list[str],
    strong: list[str],
    probes: Sequence[Probe],
    write_cut: CutWriter,
) -> Look | None:
    """Returns None where nothing can be compared behind the `weak` outputs. The `strong` ones
    have passed, and vouch for what lies before them."""
    probes = [probe for probe in probes if probe.kind == "usual"][:_MOST_PROBES]
    try:
        frozen, probes = _fed_its_noise(standard.frozen, probes)
        graph = frozen.graph
        last = {name: _last_telling(frozen, name, probes, standard.tolerance) for name in weak}
        vouched = [name for name in weak if last[name]]
        shown = set(graph.ancestors(map(graph.tensor, strong)))
        hidden = dict.fromkeys(t for each in last.values() for t in each if t.node not in shown)
        if not hidden:
            return Look(vouched, None, []) if vouched else None
        inner, runs = run_cut(standard, cut_at(frozen, list(hidden)), probes, write_cut)
    except TfzooError:  # the target cannot write that cut
        return None
    return Look(vouched, inner, runs) if all(run.actual for run in runs) else None


def _last_telling(
    frozen: FrozenModel, output: str, probes: Sequence[Probe], tolerance: float
) -> list[Tensor]:
    """Returns the nearest telling tensors on the ways to this output."""
    graph = frozen.graph
    reordered = graph.descendants(graph.of_op(_REORDERS))
    end = graph.tensor(output)
    tensors = [t for t in comparable_tensors(frozen, [end]) if t.node not in reordered]
    by_name = {str(counterpart(tensor)): tensor for tensor in tensors[-_MOST_FETCHED:]}
    if not by_name:
        return []
    ports = [Port(name, str(tensor.dtype)) for name, tensor in by_name.items()]
    values = run_reference(replace(frozen, outputs=ports), [probe.inputs for probe in probes])
    samples = {tensor: [each[name] for each in values] for name, tensor in by_name.items()}
    telling = {
        tensor.node: tensor
        for tensor, seen in samples.items()
        if is_telling(seen, tolerance) and not is_vanished_sigmoid(tensor, seen, tolerance)
    }
    reached = graph.ancestors([end], stop=lambda node: node in telling)
    return [telling[node] for node in reached if node in telling][-_MOST_CUT:]


def _fed_its_noise(frozen: FrozenModel, probes: list[Probe]) -> tuple[FrozenModel, list[Probe]]:
    """Returns the model with an input in place of each draw, and the probes with seeded noise."""
    kinds = op_kinds.UNIFORM_RANDOM | op_kinds.NORMAL_RANDOM
    if not (draws := frozen.graph.of_op(kinds)):
        return frozen, probes
    contexts = Contexts(frozen.graph.ancestors(draws))
    draws = [n for n in draws if not contexts.running(n) and n.name in frozen.reference]
    ports = [Port(str(node.out()), str(node.out().dtype)) for node in draws]
    (drawn,) = run_reference(replace(frozen, outputs=ports), [probes[0].inputs])
    graph, reference, inputs = frozen.graph.copy(), frozen.reference.copy(), list(frozen.inputs)
    for node, port in zip(draws, ports, strict=True):
        shape = list(drawn[port.tensor].shape)
        inputs.append(Input(port.tensor, port.dtype, shape, node.name, shape))
        for each in (graph, reference):
            each.become(each[node.name], "Placeholder", dtype=node.out().dtype)
            set_input_shape(each[node.name], shape)
    rng = np.random.default_rng(0)

    def with_noise(probe: Probe) -> Probe:
        noise = {}
        for node, (name, like) in zip(draws, drawn.items(), strict=True):
            draw = rng.random if node.op in op_kinds.UNIFORM_RANDOM else rng.standard_normal
            noise[name] = np.asarray(draw(like.shape), like.dtype)
        return replace(probe, inputs=probe.inputs | noise)

    fed = replace(frozen, graph=graph, reference=reference, inputs=inputs)
    return fed, [with_noise(probe) for probe in probes]
