"""Runs a phase of `passes/order.py`, and fills its slots."""

from collections.abc import Callable, Sequence

from tfzoo.analysis.choice import require_inputs, settle_outputs
from tfzoo.passes import order
from tfzoo.passes.base import Pass, Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft
from tfzoo.pipeline import built_in_batch, unstackable
from tfzoo.tasks import registry as tasks


def run_phase(conversion: Conversion, phase: Phase) -> None:
    for step in order.passes_of(phase):
        conversion.run([step] if isinstance(step, Pass) else _SLOTS[step](conversion.draft))


def _task_preparation(draft: Draft) -> list[Pass]:
    passes = tasks.for_model(draft.config).passes()
    return [each for each in passes if each.phase is not Phase.FREEZING]


def _task_description(draft: Draft) -> list[Pass]:
    task = tasks.find(None if draft.metadata.without_task else draft.config.processing)
    return [each for each in task.passes() if each.phase is Phase.FREEZING]


_SLOTS: dict[order.Slot, Callable[[Draft], Sequence[Pass]]] = {
    order.TASK_PREPARATION: _task_preparation,
    order.OUTPUTS: lambda draft: [settle_outputs],
    order.REQUIRED_INPUTS: lambda draft: [require_inputs],
    order.UNSTACKABLE_OUTPUTS: lambda draft: [unstackable.leave_out],
    order.BUILT_IN_BATCH: lambda draft: [built_in_batch.find],
    order.TASK_DESCRIPTION: _task_description,
}
