"""Finds a batch size that a graph has built in, behind inputs that leave it open.

The size is written into the placeholders, from where `input_shapes` frees it like a declared one.
Where that would not give the source's outputs, the inputs get the size, and so say what they take.
"""

from dataclasses import replace

from tfzoo.graph.shapes import set_input_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.pipeline.built_in_batch import recorded, trials
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import Input


@Pass.define("built_in_batch", Phase.FREEZING, exact=True)
def find(draft: Draft, report: Report) -> Draft:
    opened = [port for port in draft.inputs if _declared(draft, port)[:1] == [-1]]
    rows = recorded.rows_needed(draft, opened)
    if rows and not rows.is_group:
        _write_size(draft, opened, rows.size)
        return draft
    if rows:
        draft = _in_groups(draft, report, rows.size)
        opened = [port for port in draft.inputs if _declared(draft, port)[:1] == [-1]]
    asked = {port.shape[0] for port in opened if port.shape} - {-1}
    is_changed = any(_changes_batch(_declared(draft, port), port) for port in draft.inputs)
    if is_changed or not opened or draft.detector or len(asked) > 1:
        return draft
    if (found := trials.needed_batch(draft, opened)) is None:
        return draft
    batch, names = found.batch, listing(port.tensor for port in opened)
    _write_size(draft, opened, batch)
    _write_size(found.draft, opened, batch)
    is_mixed = any(
        port not in opened and (port.shape or [])[:1] == [batch] for port in draft.inputs
    )
    # With one sample, a constant that counts the samples looks like any other.
    may_be_freed = batch > 1 and not is_mixed
    if asked == {batch} or (may_be_freed and trials.can_be_freed(*found)):
        return draft
    if asked:
        raise TfzooError(
            f"The graph has a batch size of {batch} built in, which cannot be changed. "
            f"Give {names} that size in model.inputs."
        )
    report.note(f"The graph has a batch size of {batch} built in, so {names} must have that size.")
    return replace(draft, inputs=trials.with_batch(draft.inputs, opened, batch))


def _declared(draft: Draft, port: Input) -> list[int]:
    return draft.graph[port.placeholder].attr("shape") or []


def _changes_batch(declared: list[int], port: Input) -> bool:
    return bool(declared and port.shape and declared[0] not in (-1, port.shape[0]))


def _write_size(draft: Draft, opened: list[Input], batch: int) -> None:
    for port in opened:
        set_input_shape(draft.graph[port.placeholder], [batch, *_declared(draft, port)[1:]])


def _in_groups(draft: Draft, report: Report, group: int) -> Draft:
    """Makes one group the batch wherever a size has to be chosen, as for synthetic inputs."""
    opened = [port for port in draft.inputs if (port.device_shape or [])[:1] == [-1]]
    if not opened:
        return draft
    names = listing(port.tensor for port in opened)
    report.note(f"The graph takes rows in groups, so {names} needs a multiple of {group} rows.")
    inputs = [
        replace(port, device_shape=[group, *port.device_shape[1:]])
        if port in opened and port.device_shape
        else port
        for port in draft.inputs
    ]
    return replace(draft, inputs=inputs)
