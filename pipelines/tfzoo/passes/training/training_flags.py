"""Pins training flags, keep and drop rates and noise levels to what inference needs.

Names tell nothing (`Placeholder_2`). So each flag is tried with both values, and the one that
leaves less training behaviour in the graph wins. A flag that also chooses weights stays an input.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter, VariableReader
from tfzoo.graph.match import skip
from tfzoo.graph.randomness import Randomness
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import batch_statistics, never_updated
from tfzoo.graph.trial import MOVES
from tfzoo.graph.variables import collection_variables
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft, reads_data
from tfzoo.passes.reading import dead_branches
from tfzoo.passes.reading.pinned_tensors import UnfittingValue, is_pinned, pin
from tfzoo.passes.training import random_places
from tfzoo.passes.training.rates import Caveat, Draws, Rates
from tfzoo.records.doubt import Doubt

_FUNCTIONS = op_kinds.named("Relu Relu6 LeakyRelu Elu Selu Sigmoid Tanh Softmax MaxPool AvgPool")
_FURTHER_MODES = (2, 3)
_MOST_RATES = 32  # in one placeholder, one for each layer


@dataclass(frozen=True)
class TrainingFlag:
    """A tensor that switches training behaviour, with its value for either mode."""

    node: Node
    role: str
    inference: Any
    training: Any
    statistics: list[Node]  # the moving statistics that only inference reads
    caveat: Caveat | None = None
    is_read: bool = True  # by inference, once the other flags are pinned
    draws: Draws | None = None  # those that it governs, where the network reads it too


@dataclass(frozen=True)
class _Trial:
    """What is left of the graph with one value of a flag."""

    training_nodes: int
    batch_norms: int
    layers: int
    normal_draws: int
    samplers: int
    fed: set[str]  # the placeholders and readers
    functions: Counter[str]  # how often it applies each activation or pooling
    stored: set[str]  # the variables, and the constants that are large enough to be kernels
    kernels: set[str]  # those of them that layers multiply by


@Pass.define("training_flags", Phase.INFERENCE, exact=False)
def pin_flags(draft: Draft, report: Report) -> Draft:
    fed = {draft.graph[port.placeholder] for port in draft.inputs}
    pinned, described, values = [], [], {}
    flags = find(draft, draft.outputs)
    training_only = _training_only(draft, flags)
    for flag in flags:
        if flag.node in fed:
            report.declined(flag.node, "model.inputs names it")
        elif is_pinned(flag.node):
            draft = _follow_the_user(draft, report, flag)
        elif noise := _noise_beside_input(flag):
            _doubt_value(draft, report, flag, flag.inference)
            for node, mean in noise.items():
                random_places.hold(draft.graph, node, mean)
            report.fixed(noise, f"removed, while {flag.node.out()} stays an input", name="noise")
        else:
            value = value_for_inference(draft, flag)
            _doubt_value(draft, report, flag, value)
            _doubt_untrained(draft, report, flag)
            described.append(f"{flag.node.out()} = {value} ({flag.role})")
            values[str(flag.node.out())] = value if flag.is_read else None
            pinned.append(pin(draft.graph, flag.node.out(), value))
    report.fixed(pinned, ", ".join(described))
    if described:
        report.chose(f"Pinned {', '.join(described)}.")
    has_switch = any(flag.node not in fed for flag in flags)
    return replace(
        draft,
        has_inference_mode=has_switch or bool(draft.meta_graph.signature_def),
        training_only=training_only,
        metadata=replace(draft.metadata, pinned=values),
    )


def _training_only(draft: Draft, flags: list[TrainingFlag]) -> set[str]:
    """Returns the random ops that run only as a flag stays at training for its batch norms."""
    left = {
        flag.node: flag.inference
        for flag in flags
        if not is_pinned(flag.node) and value_for_inference(draft, flag) != flag.inference
    }
    pinned = _pinned_copy(draft, draft.outputs, left) if left else None
    if pinned is None:
        return set()
    needed = {node.name for node in pinned[0].ancestors(pinned[1], controls=False)}
    return {node.name for node in draft.path() if node.op in op_kinds.RANDOM} - needed


def _noise_beside_input(flag: TrainingFlag) -> dict[Node, float]:
    """Returns the mean of each draw, where the flag is a level of noise that the network reads."""
    if flag.draws is None or flag.draws.has_mask:
        return {}
    return {node: 0.5 * (node.op in op_kinds.UNIFORM_RANDOM) for node in flag.draws.sources}


def _doubt_value(draft: Draft, report: Report, flag: TrainingFlag, value: Any) -> None:
    if flag.caveat is None:
        return
    tensor, otherwise = flag.node.out(), ""
    alternatives = [answers.pinning(draft, "no randomness", {tensor: value})]
    if flag.caveat is Caveat.BLENDS:
        otherwise = "Or pin it in model.constants to the rate used in training."
    elif flag.caveat is Caveat.SWAPS_NETWORKS:
        alternatives.append(
            answers.pinning(draft, "the shallower network", {tensor: flag.training})
        )
    elif flag.draws and flag.draws.sources:
        kept = answers.keeping_random(draft, "feed it, with its randomness", flag.draws.sources)
        alternatives.append(kept)
    else:
        alternatives.append(answers.feeding(draft, "feed it", [tensor]))
    if noise := _noise_beside_input(flag):
        means = {node.out(): mean for node, mean in noise.items()}
        alternatives.insert(0, answers.pinning(draft, "feed it, and add no noise", means))
    text = f"{tensor} = {value} ends randomness of training. {flag.caveat.value}"
    kind = "rate" if isinstance(value, float) else "flag"
    report.ask(Doubt.between(kind, text, alternatives, otherwise))


def _doubt_untrained(draft: Draft, report: Report, flag: TrainingFlag) -> None:
    if draft.batch_norm == "auto" and _untrained(draft, flag):
        text = (
            f"{flag.node.out()} = {flag.inference} selects moving statistics that were never "
            "updated. Its authors may have run with them all the same."
        )
        meanings = {"batch": "the batch's statistics", "moving": "the untrained moving ones"}
        report.ask(
            Doubt.between("batch_norm", text, answers.choosing("model.batch_norm", meanings))
        )


def _is_bool(tensor: Tensor) -> bool:
    return tensor.dtype == "bool" and not recorded_shape(tensor)


def value_for_inference(draft: Draft, flag: TrainingFlag) -> Any:
    """Returns the flag's value, which is that of training where batch statistics are to stay."""
    wanted = draft.batch_norm
    keeps_batch = wanted == "batch" or (wanted == "auto" and _untrained(draft, flag))
    return flag.training if flag.statistics and keeps_batch else flag.inference


def _untrained(draft: Draft, flag: TrainingFlag) -> bool:
    values = map(draft.variables.read, flag.statistics)
    return bool(flag.statistics) and all(map(never_updated, values))


def _follow_the_user(draft: Draft, report: Report, flag: TrainingFlag) -> Draft:
    """Returns the draft with `batch_norm: auto` settled by a flag that is pinned to training."""
    if flag.node.value.flat[0] == flag.training:
        if flag.statistics:
            return replace(draft, is_pinned_to_training=True)
    elif _untrained(draft, flag):
        report.note(
            f"{flag.node.out()} selects moving statistics that were never updated. "
            f"The model may be meant to run with it {flag.training}."
        )
    return draft


def find(draft: Draft, outputs: Sequence[Tensor]) -> list[TrainingFlag]:
    """Returns the flags and rates on which these outputs depend."""
    # A flag that chooses between two constants reaches them by control inputs alone.
    path = draft.graph.ancestors(outputs, stop=reads_data)
    if not any(node.op in op_kinds.RANDOM | op_kinds.SWITCHES | op_kinds.SELECTS for node in path):
        return []
    members = set(path)
    candidates = {node: pairs for node in path if (pairs := _values_to_try(draft, node, members))}
    rates = Rates(draft, path, list(candidates), draft.variables.read)
    flags: list[TrainingFlag] = []
    for node, pairs in candidates.items():
        # A trial of the whole graph is slow, and a graph may have a rate for each layer.
        if not node.out().dtype.is_float or rates.steers_branch(node):
            tried = (_as_flag(draft, outputs, node, *pair) for pair in pairs)
            flags += islice(filter(None, tried), 1)
    switches = {flag.node for flag in flags}
    floats = [node for node in candidates if node.out().dtype.is_float and node not in switches]
    # Inference may read a rate in another way than training does, so it is tried as pinned.
    pins = {flag.node: value_for_inference(draft, flag) for flag in flags}
    pinned = _pinned_copy(draft, outputs, pins) if pins and floats else None
    copies = {node.name: node for node in pinned[0].ancestors(pinned[1])} if pinned else {}
    settings = [copies[node.name] for node in candidates if node.name in copies]
    pinned_rates = Rates(draft, list(copies.values()), settings, _reader_by_name(draft))
    for node in floats:
        copy = copies.get(node.name)
        if rate := pinned_rates.neutral(copy) if copy else rates.neutral(node):
            is_read = copy is not None or pinned is None
            off, on = rate.value, 1 - rate.value
            flags.append(TrainingFlag(node, _role(off), off, on, [], rate.caveat, is_read))
    read = [flag for flag in flags if flag.is_read and rates.enters_network(flag.node)]
    steering = (flag for flag in flags if flag.node in floats and rates.steers_branch(flag.node))
    read += [flag for flag in steering if _chooses_layers(draft, outputs, flag)]
    return [
        replace(flag, caveat=Caveat.CONDITIONS, draws=rates.draws(flag.node))
        if flag in read and not flag.caveat
        else flag
        for flag in flags
    ]


def _chooses_layers(draft: Draft, outputs: Sequence[Tensor], rate: TrainingFlag) -> bool:
    off, on = (_try(draft, outputs, rate.node, value) for value in (rate.inference, rate.training))
    return bool(off and on and (off.kernels, off.functions) != (on.kernels, on.functions))


def _as_flag(
    draft: Draft, outputs: Sequence[Tensor], node: Node, off: Any, on: Any
) -> TrainingFlag | None:
    """Returns the node as a flag, if the two values differ in training behaviour alone."""
    low, high = (_try(draft, outputs, node, value) for value in (off, on))
    if low is None or high is None or low.training_nodes == high.training_nodes:
        return None
    if low.training_nodes > high.training_nodes:
        low, high, off, on = high, low, on, off
    if low.layers < high.layers and not isinstance(off, bool):
        return None  # a length or a count, which switches off layers as well
    if low.samplers < high.samplers and low.fed > high.fed:
        return None  # inference samples where training reads the truth
    if not isinstance(off, bool) and _has_further_modes(draft, outputs, node, low, high):
        return None
    only_low, only_high = low.stored - high.stored, high.stored - low.stored
    trainable = collection_variables(draft.meta_graph, "trainable_variables")
    learnt = [name for name in only_high & trainable if recorded_shape(draft.graph[name].out())]
    statistics = sorted(name for name in only_low if draft.graph[name].op in op_kinds.VARIABLES)
    swaps_weights = not only_low.isdisjoint(low.kernels) or (learnt and only_low <= trainable)
    if low.batch_norms < high.batch_norms and statistics and not swaps_weights:
        return TrainingFlag(node, _role(off), off, on, [draft.graph[name] for name in statistics])
    sizes_noise = high.normal_draws > low.normal_draws and high.layers <= low.layers
    chooses_weights = (
        only_low & (low.kernels | trainable)
        or only_high & high.kernels
        or (learnt and not sizes_noise)
    )
    if chooses_weights:
        return None
    lost, taken = high.functions - low.functions, low.functions - high.functions
    return TrainingFlag(
        node, _role(off), off, on, [], Caveat.SWAPS_FUNCTIONS if lost and taken else None
    )


def _has_further_modes(
    draft: Draft, outputs: Sequence[Tensor], node: Node, low: _Trial, high: _Trial
) -> bool:
    """Returns whether a third value of a number or a text selects weights that these two do not."""
    tried = _values_to_try(draft, node, set(draft.graph))
    others = [mode for _, mode in tried] if node.out().dtype == "string" else _FURTHER_MODES
    trials = filter(None, (_try(draft, outputs, node, value) for value in others))
    return any(trial.kernels - low.kernels - high.kernels for trial in trials)


def _role(inference: Any) -> str:
    if isinstance(inference, float):
        return "keep probability" if inference else "drop rate or noise level"
    return "training flag"


def _values_to_try(draft: Draft, node: Node, path: set[Node]) -> list[tuple[Any, Any]]:
    tensor = node.out()
    if node.op in op_kinds.VARIABLES or is_pinned(node):
        return [(False, True)] if _is_bool(tensor) else []
    shape = recorded_shape(tensor) or []
    if node.op not in op_kinds.PLACEHOLDERS or len(shape) > 1:
        return []
    if shape and not (0 < shape[0] <= _MOST_RATES):
        return []
    readers = [reader for reader in draft.graph.consumers(node) if reader in path]
    if any(reader.op in op_kinds.SHAPE_READERS for reader in readers):
        return []
    if tensor.dtype == "string":
        constants = [t.node.value for r in readers for t in r.inputs if t.op == "Const"]
        modes = [value.flat[0] for value in constants if value.size]
        named = [mode.decode(errors="replace") for mode in modes if isinstance(mode, bytes)]
        return [("", mode) for mode in dict.fromkeys(named)]
    if tensor.dtype == "bool":
        return [(False, True)]
    return [(0.0, 1.0)] if tensor.dtype.is_float else [(0, 1)]


def _reader_by_name(draft: Draft) -> VariableReader:
    """Returns a reader of variables that serves a copy of the draft's graph."""
    return lambda variable: draft.variables.read(draft.graph[variable.name])


def _pinned_copy(
    draft: Draft, outputs: Sequence[Tensor], values: Mapping[Node, Any]
) -> tuple[Graph, list[Tensor]] | None:
    """Returns a copy of the graph and its outputs with these values, if they can run so."""
    graph = draft.graph.copy(outputs)
    copies = [graph.tensor(str(output)) for output in outputs]
    try:
        for node, value in values.items():
            pin(graph, graph[node.name].out(), value)
        dead_branches.fold(graph, copies, _reader_by_name(draft))
    except (UnfittingValue, dead_branches.DeadOutput):
        return None
    return graph, copies


def _try(draft: Draft, outputs: Sequence[Tensor], flag: Node, value: Any) -> _Trial | None:
    if (pinned := _pinned_copy(draft, outputs, {flag: value})) is None:
        return None
    graph, copies = pinned
    path = graph.ancestors(copies, controls=False, stop=reads_data)
    batch_norms = len(batch_statistics(graph, path))
    updates = sum(n.op in op_kinds.ASSIGNMENTS for n in graph.ancestors(copies, stop=reads_data))
    randomness = Randomness.of(path, Interpreter(read_variable=_reader_by_name(draft)))
    sources = [
        node
        for node in path
        if node.op in op_kinds.RANDOM and not random_places.is_kept(draft, [node])
    ]
    layers = [node for node in path if node.op in op_kinds.LAYERS]
    operands = [skip(tensor, MOVES | {"Cast"}).node for node in layers for tensor in node.inputs]
    return _Trial(
        training_nodes=batch_norms + updates + sum(not randomness.is_idle(s) for s in sources),
        batch_norms=batch_norms,
        layers=len(layers),
        functions=Counter(node.op for node in path if node.op in _FUNCTIONS),
        normal_draws=sum(source.op in op_kinds.NORMAL_RANDOM for source in sources),
        samplers=sum(source.op == "Multinomial" for source in sources),
        fed={node.name for node in path if node.op in op_kinds.SOURCES},
        stored={n.name for n in path if n.op in op_kinds.VARIABLES or _is_kernel(n)},
        kernels={node.name for node in operands if _is_kernel(node)},
    )


def _is_kernel(node: Node) -> bool:
    is_stored = node.op in op_kinds.VARIABLES or node.op == "Const"
    return is_stored and len(recorded_shape(node.out()) or ()) >= 2
