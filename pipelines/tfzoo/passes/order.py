"""The order of all passes, from the source's graph to the frozen model."""

from typing import NamedTuple

from tfzoo.passes.base import Pass, Phase
from tfzoo.passes.batch import input_shapes, length_masks, static_branches
from tfzoo.passes.reading import (
    assignments,
    contrib_ops,
    cudnn_rnn,
    dead_branches,
    functions,
    gradient_paths,
    inputs,
    legacy_ops,
    lookup_tables,
    new_weights,
    old_arrays,
    pinned_tensors,
    placeholder_defaults,
    side_effects,
    signature,
    tpu_loop,
    unsupported_ops,
    variables,
)
from tfzoo.passes.tidying import (
    channels_first,
    fold_batch_norm,
    fold_constants,
    half_precision,
    loop_forms,
    placement,
    quantised_inputs,
)
from tfzoo.passes.training import (
    augmentation,
    batch_norm,
    drop_block,
    dropout,
    gated_draws,
    noise,
    quantisation,
    random_branches,
    random_choices,
    sampling,
    saved_switches,
    sparse_dropout,
    teacher_forcing,
    training_flags,
)


class Slot(NamedTuple):
    """The place of passes that need a higher layer. `pipeline/phases.py` fills it."""

    name: str
    phase: Phase


TASK_PREPARATION = Slot("task_preparation", Phase.PREPARING)
OUTPUTS = Slot("outputs", Phase.PREPARING)
REQUIRED_INPUTS = Slot("required_inputs", Phase.INFERENCE)
UNSTACKABLE_OUTPUTS = Slot("unstackable_outputs", Phase.FREEZING)
BUILT_IN_BATCH = Slot("built_in_batch", Phase.FREEZING)
TASK_DESCRIPTION = Slot("task_description", Phase.FREEZING)

PASSES: tuple[Pass | Slot, ...] = (
    new_weights.put_in,
    functions.inline,
    gradient_paths.remove,
    legacy_ops.modernise,
    tpu_loop.lift,
    TASK_PREPARATION,
    OUTPUTS,
    pinned_tensors.pin_configured,
    inputs.cut_configured,
    gated_draws.split,
    training_flags.pin_flags,
    saved_switches.doubt_values,
    placeholder_defaults.use_defaults,
    quantisation.end_delay,
    dead_branches.remove,
    augmentation.remove,
    random_branches.settle,
    quantisation.hold_ranges,
    batch_norm.use_moving_statistics,
    quantisation.drop_corrections,
    drop_block.remove,
    dropout.remove,
    sparse_dropout.remove,
    random_choices.settle,
    dropout.settle_unscaled,
    cudnn_rnn.rebuild,
    noise.remove,
    noise.hold_idle,
    assignments.replace_by_values,
    sampling.settle,
    lookup_tables.build_in,
    side_effects.remove,
    inputs.cut_remaining,
    placeholder_defaults.put_optional_last,
    signature.record,
    teacher_forcing.report_targets,
    length_masks.size_by_data,
    noise.report_remaining,
    contrib_ops.replace_dropped,
    unsupported_ops.refuse,
    REQUIRED_INPUTS,
    placement.clear,
    old_arrays.modernise,
    variables.freeze,
    half_precision.widen,
    quantised_inputs.take_integers,
    UNSTACKABLE_OUTPUTS,
    BUILT_IN_BATCH,
    placement.forget_shapes,
    channels_first.to_channels_last,
    static_branches.fold_unfitting,
    input_shapes.resize,
    TASK_DESCRIPTION,
    contrib_ops.replace_adopted,
    fold_constants.fold,
    fold_batch_norm.fold,
    loop_forms.restore,
)


def passes_of(phase: Phase) -> list[Pass | Slot]:
    return [each for each in PASSES if each.phase is phase]


def passes_until(last: Pass) -> list[Pass]:
    """Returns the passes of this one's phase, up to and including it."""
    passes = [each for each in passes_of(last.phase) if isinstance(each, Pass)]
    return passes[: passes.index(last) + 1]


def passes_between(first: Pass | Slot, last: Pass | Slot) -> list[Pass]:
    between = PASSES[PASSES.index(first) + 1 : PASSES.index(last)]
    return [each for each in between if isinstance(each, Pass)]
