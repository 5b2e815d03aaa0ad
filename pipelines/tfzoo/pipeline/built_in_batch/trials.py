"""Finds a built-in batch size by running a copy of the graph, and tries to free it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic import Synthetic
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.solver import Trials
from tfzoo.data.synthetic.sparse import sparse_inputs
from tfzoo.graph import op_kinds
from tfzoo.passes import order
from tfzoo.passes.batch import input_shapes
from tfzoo.passes.batch.per_sample import BakedBatches
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.comparison.values import FLOAT32_TOLERANCE, elements
from tfzoo_runtime.errors import TensorFlowError
from tfzoo_runtime.ports import Input, Port

_MOST_TRIED = 3


class Found(NamedTuple):
    """The one batch size at which a graph runs."""

    draft: Draft  # a copy that TensorFlow can run
    sample: Sample
    batch: int


def needed_batch(draft: Draft, opened: list[Input]) -> Found | None:
    """Returns None where the graph takes any batch size, or no sample at all."""
    sizes = BakedBatches(draft.graph, draft.path(controls=True), {}).likely_sizes()
    if not sizes or sparse_inputs(draft.graph, draft.inputs):  # whose first axes are no batch
        return None
    conversion = Conversion(_copied(draft))
    conversion.run(order.passes_between(order.BUILT_IN_BATCH, input_shapes.resize))
    draft = conversion.draft
    sizes = [*[size for size in sizes if size > 1][:_MOST_TRIED], 1]
    source = runnable(draft)
    synthetic, trials = Synthetic(source, draft.config, seed=0), Trials(source)
    other = next(size for size in (2, 3, 5, 7) if size not in sizes)
    try:
        if not trials.failure(synthetic.untried(with_batch(draft.inputs, opened, other))):
            return None
        for batch in sizes:
            sample = synthetic.sample(0, with_batch(draft.inputs, opened, batch))
            if not trials.failure(sample):
                fewer = _rows(sample, opened, other)
                return Found(draft, sample, batch) if trials.failure(fewer) else None
    except NoSample:  # which verification reports
        return None
    return None


def can_be_freed(draft: Draft, sample: Sample, batch: int) -> bool:
    """Returns whether a copy with the size freed gives the source's outputs at other sizes."""
    batched = [port for port in draft.inputs if np.shape(sample[port.tensor])[:1] == (batch,)]
    copy = replace(_copied(draft), inputs=with_batch(draft.inputs, batched, -1))
    source = runnable(draft)
    try:
        Conversion(copy).run([input_shapes.resize])
        freed = Trials(runnable(copy))
        if freed.failure(_rows(sample, batched, 1)):
            return False
        expected = Trials(source).session.run(source.output_names, sample)
        actual = freed.session.run(source.output_names, _rows(sample, batched, batch + 1))
    except (input_shapes.UnfittingShape, TensorFlowError):
        return False
    is_random = bool(copy.graph.of_op(op_kinds.RANDOM))
    return is_random or _begins_alike(expected, actual)


def _begins_alike(expected: Sample, actual: Sample) -> bool:
    """Returns whether the outputs for one more sample begin with the expected ones."""
    cut = {name: actual[name][tuple(map(slice, value.shape))] for name, value in expected.items()}
    return all(check.verdict != "failed" for check in elements(expected, cut, FLOAT32_TOLERANCE))


def _copied(draft: Draft) -> Draft:
    graph = draft.graph.copy([*draft.outputs, *(draft.graph[p.placeholder] for p in draft.inputs)])
    return replace(draft, graph=graph, outputs=[graph.tensor(str(each)) for each in draft.outputs])


def runnable(draft: Draft) -> FrozenModel:
    names = [str(output) for output in draft.outputs]
    needed = draft.graph.copy(draft.outputs)
    outputs = [Port(name, str(needed.tensor(name).dtype)) for name in names]
    return FrozenModel(needed, needed, list(draft.inputs), outputs, metadata=draft.metadata)


def _rows(sample: Sample, batched: Sequence[Input], count: int) -> Sample:
    """Returns the sample with so many rows in these inputs, repeating them if need be."""
    names = [port.tensor for port in batched]
    return sample | {name: sample[name][np.arange(count) % len(sample[name])] for name in names}


def with_batch(inputs: Sequence[Input], changed: Sequence[Input], batch: int) -> list[Input]:
    def sized(shape: list[int] | None) -> list[int] | None:
        return shape and [batch, *shape[1:]]

    return [
        replace(port, shape=sized(port.shape), device_shape=sized(port.device_shape))
        if port in changed
        else port
        for port in inputs
    ]
