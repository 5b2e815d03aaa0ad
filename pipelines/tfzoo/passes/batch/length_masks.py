"""Sizes sequence masks and padding by the data, not by the longest of the lengths.

A graph that sizes them by the lengths' values takes no more padding than its trainer added, and
has no static shapes. Where that graph ran at all, the result stays the same.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import Interpreter, Traced, evaluate
from tfzoo.graph.match import Op, match, matches_at, skip
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.batch.run_time_sizes import dimension
from tfzoo.passes.draft import Draft

_TIME = 1
_TRIAL_LENGTHS = range(2, 130)
_SAME_VALUES = op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Cast"}
_PRODUCT = Op("Mul", "features", "factor")
_PADDED_PRODUCT = Op("Mul", Op("Pad", "features", "paddings", direct=True), "factor")
_SEQUENCE_MASK = Op("Less", Op("Range", "start", "size", "step"), "lengths")


class _Masked(NamedTuple):
    """An input of shape batch, time, channels, multiplied by a mask along its time."""

    features: Tensor
    paddings: Tensor | None  # what the graph adds to the input before that
    lengths: Tensor
    size: Tensor


@Pass.define("length_masks", Phase.INFERENCE, exact=True)
def size_by_data(draft: Draft, report: Report) -> None:
    graph = draft.graph
    for masked in list(_masked_inputs(draft)):
        path = draft.path()
        longest = [node for node in path if _is_longest(node, masked.lengths)]
        required = _required_sizes(graph, masked, longest, set(path))
        if required is None:
            for node in longest:
                report.declined(node, "the size of the data in its place would change other values")
            continue
        consumers = graph.consumers(masked.features)
        frames = dimension(graph, masked.features, _TIME)
        for node in longest:
            graph.become(node, "Cast", [frames], DstT=node.out().dtype)
        if required != list(_TRIAL_LENGTHS):
            _pad_to_mask(graph, masked, frames, consumers)
        detail = f"sized by {masked.features}, which may now hold any amount of padding"
        report.fixed(longest, detail)


def _masked_inputs(draft: Draft) -> Iterator[_Masked]:
    fed = {draft.graph.tensor(port.tensor): port for port in draft.inputs}
    for node in draft.path():
        for found in matches_at(node, _PADDED_PRODUCT, _PRODUCT):
            features, factor = found["features"], found["factor"]
            if features not in fed or len(fed[features].shape or ()) != 3:
                continue
            mask = match(skip(factor, _SAME_VALUES), _SEQUENCE_MASK)
            if mask and _adds_channel_axis(factor):
                lengths = skip(mask["lengths"], _SAME_VALUES)
                yield _Masked(features, found.get("paddings"), lengths, mask["size"])


def _adds_channel_axis(mask: Tensor) -> bool:
    mask = skip(mask, op_kinds.IDENTITIES | {"Cast"})
    return mask.op == "ExpandDims" and Interpreter().scalar(mask.inputs[1]) in (2, -1)


def _is_longest(node: Node, lengths: Tensor) -> bool:
    return (
        node.op == "Max"
        and not node.attr("keep_dims")
        and skip(node.inputs[0], _SAME_VALUES) == lengths
        and Interpreter().scalar(node.inputs[1]) == 0
    )


def _required_sizes(
    graph: Graph, masked: _Masked, longest: list[Node], path: set[Node]
) -> list[int] | None:
    """Returns for each trial length the input size that fits the mask.

    None unless that size, put in the length's place, gives the rest of the graph the same values.
    """

    def given(length: int) -> Callable[[Tensor], np.ndarray | None]:
        return Interpreter(
            {n.out(): Traced(np.asarray(length, n.out().dtype.numpy)) for n in longest}
        ).constant

    known = given(_TRIAL_LENGTHS[0])
    if not longest or evaluate(masked.size) is not None or known(masked.size) is None:
        return None
    if masked.paddings is not None and known(masked.paddings) is None:
        return None
    derived = graph.descendants(longest, through=lambda node: known(node.out()) is not None)
    used = {t for node in path - derived for t in node.inputs if t.node in derived}
    sizes = []
    for length in _TRIAL_LENGTHS:
        before = given(length)
        added = 0 if masked.paddings is None else np.asarray(before(masked.paddings))[_TIME].sum()
        sizes.append(int(np.asarray(before(masked.size)) - added))
        after = given(sizes[-1])
        if not all(np.array_equal(np.asarray(before(t)), np.asarray(after(t))) for t in used):
            return None
    return sizes if masked.paddings is None or sizes == list(_TRIAL_LENGTHS) else None


def _pad_to_mask(graph: Graph, masked: _Masked, frames: Tensor, consumers: list[Node]) -> None:
    """Pads the input to the mask's rounded-up length, which the source left to its caller."""
    features = masked.features
    add = Builder(graph, f"{features.node.name}/padded")
    missing = add("Sub", add.cast(masked.size, np.int32), frames)
    padded = add("Pad", features, add("Mul", [[0, 0], [0, 1], [0, 0]], missing))
    for node in consumers:
        graph.connect(node, [padded if tensor == features else tensor for tensor in node.inputs])
