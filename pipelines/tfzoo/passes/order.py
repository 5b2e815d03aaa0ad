"""The order of the passes."""

from tfzoo.passes import (
    assignments,
    batch_norm,
    channels_first,
    cudnn_rnn,
    dead_branches,
    dropout,
    fold_batch_norm,
    fold_constants,
    functions,
    half_precision,
    hidden_batch,
    input_shapes,
    inputs,
    legacy_ops,
    length_masks,
    lookup_tables,
    noise,
    pinned_tensors,
    placeholder_defaults,
    placement,
    side_effects,
    training_flags,
    unsupported_ops,
    variables,
)
from tfzoo.passes.base import Pass, Phase

PASSES: tuple[Pass, ...] = (
    functions.inline,
    legacy_ops.modernise,
    pinned_tensors.pin_configured,
    inputs.cut_configured,
    training_flags.pin_flags,
    placeholder_defaults.use_defaults,
    dead_branches.remove,
    batch_norm.use_moving_statistics,
    dropout.remove,
    cudnn_rnn.rebuild,
    noise.remove,
    assignments.replace_by_values,
    lookup_tables.build_in,
    side_effects.remove,
    inputs.cut_remaining,
    length_masks.size_by_data,
    noise.report_remaining,
    unsupported_ops.refuse,
    placement.clear,
    variables.freeze,
    half_precision.widen,
    hidden_batch.reveal,
    placement.forget_shapes,
    channels_first.to_channels_last,
    input_shapes.resize,
    fold_constants.fold,
    fold_batch_norm.fold,
)


def passes_of(phase: Phase) -> list[Pass]:
    return [each for each in PASSES if each.phase is phase]
