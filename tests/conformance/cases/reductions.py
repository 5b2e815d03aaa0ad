"""Ops that combine, rank or group the values along an axis."""

from functools import partial

import numpy as np

from tests.conformance.harness import table
from tests.conformance.operands import (
    Operand,
    among,
    edges,
    flags,
    indices,
    integers,
    masked,
    normal,
    ties,
)
from tfzoo.tf import tf

raw = tf.raw_ops
_REDUCTIONS = ("sum", "mean", "max", "min", "prod", "logsumexp", "euclidean_norm", "variance")
_KINDS = ("sum", "mean", "max", "min", "prod")
_sorted = partial(Operand, lambda rng, shape: np.sort(rng.integers(0, 4, shape)), np.int32)
_permutation = partial(Operand, lambda rng, shape: rng.permutation(*shape), np.int32)
_rarely = among([False] * 5 + [True], np.bool_)


def _along_axes(reduce):
    return lambda x: [
        reduce(x),
        reduce(x, -1),
        reduce(x, [0, 2], True),
        reduce(x, 1),
        reduce(x, []),
    ]


def _each_way(scan):
    return lambda x: [
        scan(x, 1),
        scan(x, -1, True),
        scan(x, 0, False, True),
        scan(x, 1, True, True),
    ]


def _with_a_finite_value(x):
    return tf.concat([x, tf.zeros_like(x[:, :1])], 1)


def _unsorted(kind):
    return lambda x, groups: getattr(tf.math, f"unsorted_segment_{kind}")(x, groups, 5)


CASES = [
    *table(
        normal("n k 3"),
        **{name: _along_axes(getattr(tf.math, f"reduce_{name}")) for name in _REDUCTIONS},
        l2_normalize=lambda x: [tf.nn.l2_normalize(x, axis) for axis in (-1, 1, [1, 2], None)],
        L2Loss=tf.nn.l2_loss,
        softmax=lambda x: [tf.nn.softmax(x, axis) for axis in (-1, 0, 1)],
        log_softmax=lambda x: [tf.nn.log_softmax(x, axis) for axis in (-1, 0, 1)],
    ),
    *table(
        among([0, 0, 0, 1e-8, -1e-5, 1e-3])("m 2"),
        l2_normalize_tiny=lambda x: [tf.nn.l2_normalize(x, -1, e) for e in (1e-12, 1e-4)],
    ),
    *table(
        normal("n e"),
        empty_sum=lambda x: [tf.reduce_sum(x, 1), tf.reduce_sum(x, 0)],
        empty_product=lambda x: tf.reduce_prod(x, 1),
        empty_maximum=lambda x: tf.maximum(tf.reduce_max(x, 1), -9),
        empty_any=lambda x: [tf.reduce_any(x > 0, 1), tf.reduce_all(x > 0, 1)],
    ),
    *table(_rarely("n k 3"), Any=_along_axes(tf.reduce_any)),
    *table(_rarely("n k 3"), All=lambda x: _along_axes(tf.reduce_all)(~x)),
    *table(
        masked("m 3"),
        masked_softmax=lambda x: tf.nn.softmax(_with_a_finite_value(x)),
        masked_log_softmax=lambda x: tf.nn.log_softmax(_with_a_finite_value(x)),
        masked_log_of_softmax=lambda x: tf.math.log(tf.nn.softmax(_with_a_finite_value(x)) + 1e-7),
        masked_logsumexp=lambda x: tf.reduce_logsumexp(x, 1),
        masked_extremes=lambda x: [
            tf.reduce_max(_with_a_finite_value(x), 1),
            tf.reduce_min(x, 1),
            tf.argmax(x, 1),
        ],
    ),
    *table(edges("m 3"), large_softmax=lambda x: [tf.nn.softmax(x), tf.nn.log_softmax(x)]),
    *table(
        ties("n k w"),
        ArgMax=lambda x: [tf.argmax(x, axis) for axis in (0, 1, -1)],
        ArgMin=lambda x: [tf.argmin(x, axis, tf.int32) for axis in (0, 1, -1)],
        TopKV2=lambda x: [*tf.nn.top_k(x, 3), *tf.nn.top_k(x, 1)],
        sort=lambda x: [tf.sort(x), tf.argsort(x, 1, "DESCENDING", stable=True)],
        Cumsum=_each_way(tf.cumsum),
        Cumprod=_each_way(tf.math.cumprod),
        CumulativeLogsumexp=lambda x: tf.math.cumulative_logsumexp(x, 1),
        count_nonzero=lambda x: tf.math.count_nonzero(x, 1),
    ),
    *table(
        ties("n 70"), wide_ties=lambda x: [tf.argmax(x, 1), tf.argmin(x, 1), *tf.nn.top_k(x, 20)]
    ),
    *table(integers("n w"), integer_ranks=lambda x: [tf.argmax(x, 1), *tf.nn.top_k(x, 2)]),
    *table(flags("n w"), first_flag=lambda x: tf.argmax(tf.cast(x, tf.int32), 1)),
    *table(
        ties("m 5"),
        indices(0, 5, "m"),
        InTopK=lambda x, labels: tf.math.in_top_k(labels, x, 2),
        sparse_cross_entropy=lambda x, y: tf.nn.sparse_softmax_cross_entropy_with_logits(y, x),
    ),
    *table(
        _sorted("n w"),
        indices(-1, 6, "n k"),
        searchsorted=lambda x, y: [tf.searchsorted(x, y, side) for side in ("left", "right")],
    ),
    *table(
        normal("h 2"),
        _sorted("h"),
        **{f"segment_{kind}": getattr(tf.math, f"segment_{kind}") for kind in _KINDS},
        sparse_segment_mean=lambda x, groups: tf.sparse.segment_mean(x, groups, groups),
    ),
    *table(
        normal("h 2"),
        indices(0, 4, "h"),
        **{f"unsorted_{kind}": _unsorted(kind) for kind in _KINDS},
    ),
    *table(normal("h 2"), indices(-1, 4, "h"), dropped_segment=_unsorted("sum")),
    *table(
        indices(0, 6, "w"),
        Unique=lambda x: list(tf.unique(x)),
        UniqueWithCounts=lambda x: list(tf.unique_with_counts(x)),
        Bincount=lambda x: raw.Bincount(arr=x, size=4, weights=tf.zeros([0])),
        DenseBincount=lambda x: raw.DenseBincount(input=x, size=7, weights=tf.zeros([0], tf.int32)),
    ),
    *table(_permutation("w"), InvertPermutation=tf.math.invert_permutation),
]
