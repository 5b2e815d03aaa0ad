"""Deals with a batch size that only shows when the graph runs, behind inputs that leave it open.

Trials find the size. It is then freed like a declared one; where that does not give the source's
outputs, the inputs get that size, so that the result says what it takes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic import MadeUp
from tfzoo.data.synthetic.solver import Trials
from tfzoo.data.synthetic.sparse import sparse_inputs
from tfzoo.graph import Graph, op_kinds
from tfzoo.graph.shapes import set_input_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.batch import input_shapes
from tfzoo.passes.batch.per_sample import BakedBatches
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.comparison.values import FLOAT32_TOLERANCE, elements
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import Input, Port

_MOST_TRIED = 3


@Pass.define("built_in_batch", Phase.FREEZING, exact=True)
def find(draft: Draft, report: Report) -> Draft | None:
    """Writes the size into the placeholders, from where `input_shapes` frees it."""
    graph = draft.graph
    declared = {port.tensor: graph[port.placeholder].attr("shape") for port in draft.inputs}
    opened = [port for port in draft.inputs if (declared[port.tensor] or [])[:1] == [-1]]
    is_changed = any(_changes_batch(declared[port.tensor], port) for port in draft.inputs)
    asked = {port.shape[0] for port in opened if port.shape} - {-1}
    if is_changed or not opened or draft.detector:
        return None
    if len(asked) > 1 or sparse_inputs(graph, draft.inputs):  # the first axes are no batch
        return None
    if (found := _needed_batch(draft, opened)) is None:
        return None
    batch, sample = found
    names = listing(port.tensor for port in opened)
    for port in opened:
        set_input_shape(graph[port.placeholder], [batch, *declared[port.tensor][1:]])
    is_mixed = any(
        port not in opened and (port.shape or [])[:1] == [batch] for port in draft.inputs
    )
    # With one sample, a constant that counts the samples looks like any other.
    may_be_freed = batch > 1 and not is_mixed
    if asked == {batch} or (may_be_freed and _can_be_freed(draft, sample, batch)):
        return None
    if asked:
        raise TfzooError(
            f"The graph has a batch size of {batch} built in, which cannot be changed. "
            f"Give {names} that size in model.inputs."
        )
    report.note(f"The graph has a batch size of {batch} built in, so {names} must have that size.")
    return replace(draft, inputs=_with_batch(draft.inputs, opened, batch))


def _changes_batch(declared: list[int] | None, port: Input) -> bool:
    return bool(declared and port.shape and declared[0] not in (-1, port.shape[0]))


def _needed_batch(draft: Draft, opened: list[Input]) -> tuple[int, Sample] | None:
    """Returns the one batch size at which the graph runs, with a sample; None if it takes any."""
    sizes = BakedBatches(draft.graph, draft.path(controls=True), {}).likely_sizes()
    if not sizes:
        return None
    sizes = [*[size for size in sizes if size > 1][:_MOST_TRIED], 1]
    source = _runnable(draft, draft.graph)
    made_up, trials = MadeUp(source, draft.config, seed=0), Trials(source)
    other = next(size for size in (2, 3, 5, 7) if size not in sizes)
    try:
        if not trials.failure(made_up.untried(_with_batch(draft.inputs, opened, other))):
            return None
        for batch in sizes:
            sample = made_up.sample(0, _with_batch(draft.inputs, opened, batch))
            if not trials.failure(sample):
                fewer = _rows(sample, opened, other)
                return (batch, sample) if trials.failure(fewer) else None
    except TfzooError:  # no sample can be made up, which verification reports
        return None
    return None


def _can_be_freed(draft: Draft, sample: Sample, batch: int) -> bool:
    """Returns whether a copy with the size freed gives the source's outputs at other sizes."""
    graph = draft.graph.copy(draft.outputs)
    batched = [port for port in draft.inputs if np.shape(sample[port.tensor])[:1] == (batch,)]
    outputs = [graph.tensor(str(output)) for output in draft.outputs]
    inputs = _with_batch(draft.inputs, batched, -1)
    source = _runnable(draft, draft.graph)
    try:
        Conversion(replace(draft, graph=graph, inputs=inputs, outputs=outputs)).run(
            [input_shapes.resize]
        )
        freed = Trials(_runnable(draft, graph))
        if freed.failure(_rows(sample, batched, 1)):
            return False
        expected = Trials(source).session.run(source.output_names, sample)
        actual = freed.session.run(source.output_names, _rows(sample, batched, batch + 1))
    except TfzooError:
        return False
    is_random = bool(graph.of_op(op_kinds.RANDOM))
    return is_random or _begins_alike(expected, actual)


def _begins_alike(expected: Sample, actual: Sample) -> bool:
    """Returns whether the outputs for one more sample begin with the expected ones."""
    cut = {name: actual[name][tuple(map(slice, value.shape))] for name, value in expected.items()}
    return all(check.verdict != "failed" for check in elements(expected, cut, FLOAT32_TOLERANCE))


def _runnable(draft: Draft, graph: Graph) -> FrozenModel:
    names = [str(output) for output in draft.outputs]
    needed = graph.copy(map(graph.tensor, names))
    outputs = [Port(name, str(needed.tensor(name).dtype)) for name in names]
    return FrozenModel(needed, needed, list(draft.inputs), outputs, metadata=draft.metadata)


def _rows(sample: Sample, batched: Sequence[Input], count: int) -> Sample:
    """Returns the sample with so many rows in these inputs, repeating them if need be."""
    names = [port.tensor for port in batched]
    return sample | {name: sample[name][np.arange(count) % len(sample[name])] for name in names}


def _with_batch(inputs: Sequence[Input], changed: Sequence[Input], batch: int) -> list[Input]:
    def sized(shape: list[int] | None) -> list[int] | None:
        return shape and [batch, *shape[1:]]

    return [
        replace(port, shape=sized(port.shape), device_shape=sized(port.device_shape))
        if port in changed
        else port
        for port in inputs
    ]
