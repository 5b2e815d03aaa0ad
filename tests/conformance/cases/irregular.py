"""Ragged tensors, sets, scatters, and sizes that are fed."""

import numpy as np

from tests.conformance.harness import table
from tests.conformance.operands import among, flags, indices, integers, normal, ties, unit
from tfzoo.tf import tf

raw = tf.raw_ops
_KERNEL = np.random.default_rng(0).normal(0, 0.3, (3, 2, 3, 2, 2)).astype(np.float32)


def _ragged(lengths, inner=()):
    """Returns rows of these lengths, which hold the numbers from 1 on."""
    values = tf.cast(tf.range(tf.reduce_sum(lengths)) + 1, tf.float32)
    values = values[:, None] * inner if inner else values
    return tf.RaggedTensor.from_row_lengths(values, lengths, validate=False)


def _nested(lengths):
    splits = tf.minimum([0, 2, 2, 99], tf.size(lengths))
    return tf.RaggedTensor.from_row_splits(_ragged(lengths), splits, validate=False)


def _by_row_ids(ids):
    rows = tf.RaggedTensor.from_value_rowids(ids * 2, tf.sort(ids), 4, validate=False)
    return rows.to_tensor(-1)


def _parts(composite):
    return tf.nest.flatten(composite, expand_composites=True)


def _sets(a, b):
    kinds = ("union", "intersection", "a-b", "b-a")
    return [raw.DenseToDenseSetOperation(set1=a, set2=b, set_operation=kind) for kind in kinds]


def _diagonals(x, k):
    part = tf.linalg.diag_part(x, k=k)
    made = [tf.linalg.diag(part, k=k), tf.linalg.diag(part, k=k, num_rows=20, padding_value=7)]
    return [part, *made, tf.linalg.set_diag(x, -part, k=k)]


def _transposed(x, spare):
    """The result's size may be any that gives the operand's when it is convolved."""
    batch, *lengths, _ = tf.unstack(tf.shape(x))
    shape = [batch, *(2 * length - spare for length in lengths), 2]
    kernel = _KERNEL if len(lengths) == 3 else _KERNEL[:, :, 0]
    return tf.nn.conv_transpose(x, kernel, tf.stack(shape), 2, "SAME")


def _crops(x, corner, side):
    boxes = tf.concat([corner * 0.4 + 0.05, corner * 0.3 + 0.6], 1)
    return tf.image.crop_and_resize(x, boxes, [0, 0], [side, 3])


CASES = [
    *table(
        indices(0, 4, "k"),
        ragged_to_dense=lambda n: [_ragged(n, [1.0, 2]).to_tensor(7), _nested(n).to_tensor()],
        ragged_to_size=lambda n: _nested(n).to_tensor(-1, shape=[4, None, 2]),
        ragged_by_row_ids=_by_row_ids,
        ragged_to_sparse=lambda n: _parts(_nested(n).to_sparse()),
        ragged_gather=lambda n: _parts(tf.gather(_nested(n), tf.concat([[2, 0], n % 3], 0))),
    ),
    *table(
        indices(-4, 5, "w"),
        among([-3, -1, 1, 2], np.int32)("w"),
        ragged_range=lambda n, step: _parts(tf.ragged.range(1, n, step)),
        ragged_float_range=lambda n, step: _parts(
            tf.ragged.range(0.25, n, tf.cast(step, "float32") / 2)
        ),
    ),
    *table(indices(-2, 4, "n w"), indices(-2, 4, "n k"), sets=_sets),
    *table(
        indices(0, 4, "h"),
        normal("h 2"),
        repeated_stitch=lambda places, x: tf.dynamic_stitch(
            [tf.reshape(tf.range(4), [2, 2]), places], [tf.reshape(x[:4], [2, 2, 2]), -x]
        ),
        vector_to_dense=lambda places, x: raw.SparseToDense(
            sparse_indices=[1, 4], output_shape=[6], sparse_values=x[0], default_value=2.0
        ),
        extremes_over_infinity=lambda places, x: [
            tf.tensor_scatter_nd_max(tf.fill([6, 2], -np.inf), places[:, None], x),
            tf.tensor_scatter_nd_min(tf.fill([6, 2], np.inf), places[:, None], x),
        ],
        weighted_counts=lambda bins, x: raw.DenseBincount(input=bins, size=3, weights=x[:, 0]),
    ),
    *table(
        integers("n w"),
        indices(-1, 3, "n w"),
        groups_of_two_axes=lambda x, groups: [
            tf.math.unsorted_segment_max(x, groups, 4),
            tf.math.unsorted_segment_min(x, groups, 4),
        ],
    ),
    *table(
        normal("e 2"),
        indices(0, 3, "e"),
        groups_of_nothing=lambda x, groups: tf.math.unsorted_segment_sum(x, groups, 3),
    ),
    *table(
        among([-1290, 1289, 3], np.int32)("5"),
        product_past_float32=lambda x: tf.math.unsorted_segment_prod(x, [0, 1, 1, 0, 1], 3),
    ),
    *table(normal("n h w"), indices(-3, 4, ""), computed_diagonal=_diagonals),
    *table(
        normal("n h w"),
        indices(-3, 3, "2"),
        roll_of_computed_axes=lambda x, axes: tf.roll(x, [2, -1], axes),
    ),
    *table(
        among([0, 1], np.int32)("3"),
        broadcast_of_zero=lambda shape: tf.broadcast_dynamic_shape(shape, [1, 1]),
        reshape_to_zero=lambda shape: tf.reshape(
            tf.ones(shape * [1, 2, 3]), shape[::-1] * [3, 2, 1]
        ),
    ),
    *table(normal("n h w 2"), indices(0, 2, ""), floor=1, transposed_to_fed_size=_transposed),
    *table(normal("n 3 2 4 2"), indices(0, 2, ""), floor=1, volume_to_fed_size=_transposed),
    *table(normal("n h w 2"), unit("2 2"), indices(1, 4, ""), floor=1, crops_of_fed_size=_crops),
    *table(
        among([-128, -3, 1, 127], np.int8)("n 3 3"),
        product_of_bytes=lambda x: [
            raw.BatchMatMulV3(x=x, y=x, Tout=tf.int32, adj_y=True),
        ],
    ),
    *table(ties("n k"), wrapped_floats=lambda x: [tf.cast(x * 99.5, t) for t in ("int8", "uint8")]),
    *table(
        among([2**24, 2**24 + 1, 2**24 + 2, -5], np.int32)("n w"),
        ranks_past_float32=lambda x: list(tf.nn.top_k(x, 3)),
    ),
    *table(
        normal("h w"), indices(0, 4, ""), rest_of_axis=lambda x, i: tf.slice(x, [i, 1], [-1, 2])
    ),
    *table(flags("n w"), first_of_flags=lambda x: tf.argmax(x, 1)),
    *table(
        normal("4 h w"),
        floor=None,
        blocks_without_channels=lambda x: tf.batch_to_space(x, [2, 2], [[0, 1], [2, 1]]),
        plane_spectrum=lambda x: tf.abs(tf.signal.rfft2d(x, [5, 6])),
    ),
]
