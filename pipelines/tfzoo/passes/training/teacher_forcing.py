"""Tells of a decoder that reads the true target sequence, as it does in training.

Its outputs then score a given target. They are no translation, which needs a graph that feeds the
decoder its own outputs.
"""

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.uses import rows_indexed, uses
from tfzoo.passes import answers, names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading import signature
from tfzoo.records.doubt import Doubt
from tfzoo_runtime.errors import listing
from tfzoo_runtime.ports import Input

_LOOKUPS = op_kinds.named("Gather GatherV2 ResourceGather OneHot")
_ARITHMETIC = op_kinds.ADDS | op_kinds.named("Sub Mul Minimum Maximum")
_SCORES_LABELS = op_kinds.named(
    "SparseSoftmaxCrossEntropyWithLogits LogUniformCandidateSampler UniformCandidateSampler"
)
_COMPARES_SYMBOLS = _SCORES_LABELS | {"OneHot"}
_COMPARES_VALUES = op_kinds.named("Sub SquaredDifference")
_FEWEST_STEPS = 2
_MOST_TAGS = 16  # a larger table holds words, and not the segment or the case of another's


@Pass.define("teacher_forcing", Phase.INFERENCE, exact=True)
def report_targets(draft: Draft, report: Report) -> None:
    path = set(draft.path())
    targets = [port.tensor for port in _whole_target(draft, path) or _target_by_step(draft, path)]
    # Whoever names the target as an input of their own model means to feed it.
    named = [each for each in draft.config.inputs if each in draft.wanted_inputs]
    meant = {str(names.find(draft, each.tensor)) for each in named}
    if targets and _is_served_step_by_step(draft, targets):
        report.note(f"To decode, append each predicted symbol to {listing(targets)} and run again.")
    elif targets and meant.isdisjoint(targets):
        text = (
            f"The decoder reads the true target from {listing(targets)}, as in training. So "
            "the result would score a given target, and could not make one alone."
        )
        scoring = answers.feeding(draft, "score a given target", targets)
        report.ask(Doubt.between("teacher_forcing", text, [scoring], answers.OTHER_GRAPH))


def _is_served_step_by_step(draft: Draft, targets: list[str]) -> bool:
    """Returns whether a SavedModel's signature takes the target at any length, so that its caller
    can feed it the symbols so far."""
    if not draft.source.is_saved_model:
        return False
    signed = signature.tensors(draft, "inputs").values()
    ports = [port for port in draft.inputs if port.tensor in targets]
    return all(port.tensor in signed and (port.shape or [])[1:] == [-1] for port in ports)


def _whole_target(draft: Draft, path: set[Node]) -> list[Input]:
    """Returns the one input that holds the target sequence, if there is such."""
    sequences = [port for port in draft.inputs if _is_sequence(draft, port, path)]
    for port in reversed(sequences):
        others = [other for other in sequences if other is not port]
        if others and _is_target(draft, port, others, path):
            return [port]
    return []


def _target_by_step(draft: Draft, path: set[Node]) -> list[Input]:
    """Returns the inputs of an unrolled decoder, each of which is also the step before's label."""
    steps = []
    for port in filter(_is_symbols, draft.inputs):
        readers = [node for node, _ in uses(draft.graph, _fed(draft, port))]
        is_read = any(node in path and node.op in _LOOKUPS for node in readers)
        if is_read and any(node not in path and node.op in _SCORES_LABELS for node in readers):
            steps.append(port)
    return steps if len(steps) >= _FEWEST_STEPS else []


def _fed(draft: Draft, port: Input) -> Tensor:
    return draft.graph[port.placeholder].out()


def _is_symbols(port: Input) -> bool:
    return "int" in port.dtype


def _is_sequence(draft: Draft, port: Input, path: set[Node]) -> bool:
    rank = None if port.shape is None else len(port.shape)
    if not _is_symbols(port):
        return port.dtype.startswith("float") and rank is not None and rank >= 3
    fed = _fed(draft, port)
    # The symbols may first be clipped or masked, or be handed to a loop.
    sources = [fed.node, *(node for node, _ in uses(draft.graph, fed))]
    numbers = draft.graph.descendants(
        [node for node in sources if node.op not in op_kinds.SHAPE_READERS],
        through=lambda node: node.op in _LOOKUPS | _ARITHMETIC and node in path,
    )
    return rank in (2, None) and any(node in path and node.op in _LOOKUPS for node in numbers)


def _is_target(draft: Draft, port: Input, others: list[Input], path: set[Node]) -> bool:
    graph, fed = draft.graph, _fed(draft, port)
    in_loss = {node.op for node, _ in uses(graph, fed) if node not in path}
    if not _is_symbols(port):
        if port.shape is None or len(port.shape) != 3:
            return False
        is_synthesis = bool(in_loss & _COMPARES_VALUES) and any(map(_is_symbols, others))
        is_one_hot = port.shape[-1] in map(_symbols_scored, draft.outputs)
        return is_synthesis or (is_one_hot and port.shape[-1] > _MOST_TAGS)
    if in_loss & _COMPARES_SYMBOLS:
        return True
    # The shifted target may be an input of its own. The outputs then score its vocabulary.
    shapes = [recorded_shape(output) or [] for output in draft.outputs]
    widths = {shape[-1] for shape in shapes if len(shape) == 3}
    words = rows_indexed(graph, fed) or 0
    has_source = any(
        not _is_symbols(other) or (rows_indexed(graph, _fed(draft, other)) or 0) > _MOST_TAGS
        for other in others
    )
    return words > _MOST_TAGS and words in widths and has_source


def _symbols_scored(output: Tensor) -> int | None:
    """Returns the number of symbols, if the output gives their probabilities at each step."""
    shape, last = recorded_shape(output) or [], skip(output, op_kinds.CARRIERS | op_kinds.RESHAPES)
    is_softmax = last.op == "Softmax" or (
        last.op in op_kinds.DIVISIONS and last.inputs[0].op == "Exp"
    )
    return shape[-1] if is_softmax and len(shape) == 3 else None
