"""The order of the fixes."""

from collections.abc import Callable

from tfzoo.passes import (
    assignments,
    baked_shapes,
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
from tfzoo.passes.work import Work

Fix = Callable[[Work], None]

# On the whole graph, before its outputs are known.
ON_READING: tuple[Fix, ...] = (functions.apply, legacy_ops.apply)

# Before any pruning: moving statistics and table initialisers are no ancestors of an output.
FOR_INFERENCE: tuple[Fix, ...] = (
    legacy_ops.report,
    pinned_tensors.apply,
    inputs.cut_configured,
    training_flags.apply,
    placeholder_defaults.apply,
    dead_branches.apply,
    batch_norm.apply,
    dropout.apply,
    cudnn_rnn.apply,
    noise.apply,
    assignments.apply,
    lookup_tables.apply,
    side_effects.apply,
    inputs.cut_remaining,
    length_masks.apply,
    noise.report_remaining,
    unsupported_ops.apply,
    placement.apply,
)

# The graph after these is verification's reference.
ON_FREEZING: tuple[Fix, ...] = (
    variables.apply,
    half_precision.apply,
    hidden_batch.apply,
    placement.forget_shapes,
    channels_first.apply,
    baked_shapes.apply,
)

# Exact rewrites, which verification checks against the reference.
TIDYING: tuple[Fix, ...] = (fold_constants.apply, fold_batch_norm.apply)


def run(fixes: tuple[Fix, ...], work: Work) -> None:
    for fix in fixes:
        fix(work)
