"""Finds moving statistics that a graph keeps, but that its authors may never have used.

A mean and a variance that are tracked together and normalise together are a batch norm's. Weaker
signs than that prove nothing, as authors also keep averages only to watch them.
"""

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import reached_by_value
from tfzoo.graph.statistics import derived_from, in_training_mode
from tfzoo.passes.draft import Draft
from tfzoo.passes.training.moving_statistics import PASSING, Moving, Tracking, is_plain_mean

_PICTURE_CHANNELS = (1, 3)
_GUARDS = PASSING | op_kinds.ADDS | {"Abs", "Maximum"}  # they keep a divisor from zero
_DIVIDING = op_kinds.DIVISIONS | {"Reciprocal", "Inv"}


def lone(draft: Draft, tracking: Tracking, usable: dict[Tensor, Moving]) -> list[Tensor]:
    """Returns the tracked statistics that are no half of a batch norm, nor a quantiser's range."""

    def has_partner(statistic: Tensor) -> bool:
        others = (data for other, data in tracking.data.items() if other != statistic)
        return any(tracking.data[statistic] & data for data in others)

    return [
        statistic
        for statistic, moving in usable.items()
        if statistic.op not in op_kinds.FUSED_BATCH_NORMS
        if not has_partner(statistic) or _is_a_dividing_mean(draft.graph, statistic)
        if not _is_a_range(draft.graph, statistic) and not _is_read_by_inference(draft, [moving])
    ]


def is_likelier_watched(draft: Draft, statistic: Tensor, moving: Moving) -> bool:
    """Returns whether a summary shows the average, or no usual normalisation uses it so."""
    shown = reached_by_value([moving.variable], _before_updates(draft.graph))
    is_shown = any(node.op.endswith("Summary") for node in shown)
    return is_shown or _is_a_dividing_mean(draft.graph, statistic)


def are_a_by_product(draft: Draft, usable: dict[Tensor, Moving]) -> bool:
    """Returns whether a generator of pictures updates its moving statistics unasked.

    With `updates_collections=None`, each run updates them, whether or not anything will read them.
    DCGAN's code spread that form, and many of its heirs keep batch statistics at inference.
    """
    shapes = [recorded_shape(output) or [] for output in draft.outputs]
    if not any(len(shape) == 4 and shape[-1] in _PICTURE_CHANNELS for shape in shapes):
        return False
    updates = (node for node in draft.path(controls=True) if node.op in op_kinds.ASSIGNMENTS)
    updated = {variable_behind(update.inputs[0]) for update in updates}
    unasked = [moving for moving in usable.values() if moving.variable in updated]
    is_trained = any("Apply" in node.op for node in draft.graph)
    return is_trained and bool(unasked) and not _is_read_by_inference(draft, unasked)


def _is_a_dividing_mean(graph: Graph, statistic: Tensor) -> bool:
    """Returns whether the model divides by a mean of its data, and not of deviations from it."""
    mean = skip(statistic, PASSING)
    if not is_plain_mean(mean) or skip(mean.inputs[0], PASSING).op == "Abs":
        return False
    divisors = graph.descendants([mean], through=lambda node: node.op in _GUARDS)
    return any(
        reader.op in _DIVIDING and reader.inputs[-1].node is node
        for node in divisors
        for reader in node.readers
    )


def _is_a_range(graph: Graph, statistic: Tensor) -> bool:
    readers = (reader for node in derived_from(graph, [statistic.node]) for reader in node.readers)
    return any(
        reader.op.startswith(("Round", "Rint", "FakeQuant", "Quantize")) for reader in readers
    )


def _is_read_by_inference(draft: Draft, averages: list[Moving]) -> bool:
    """Returns whether another run through the layers, built for inference, reads the variables."""
    readers = reached_by_value((each.variable for each in averages), _before_updates(draft.graph))
    others = readers.difference(draft.path())
    return any(node.op in op_kinds.LAYERS | op_kinds.FUSED_BATCH_NORMS for node in others)


def _before_updates(graph: Graph) -> set[Node]:
    return {n for n in graph if n.op not in op_kinds.ASSIGNMENTS and not in_training_mode(n)}
