"""Ops that pick, place or rearrange values."""

import numpy as np

from tests.conformance.harness import table
from tests.conformance.operands import among, flags, indices, integers, normal, special, ties
from tfzoo.tf import tf

raw, v1 = tf.raw_ops, tf.compat.v1
_MARGINS = [[0, 0], [2, 1], [0, 3], [1, 0]]


def _scatter(kind):
    update = getattr(tf, f"tensor_scatter_nd_{kind}")
    return lambda x, places, rows: update(x, places, rows)


def _loop(x):
    def step(i, total):
        return i + 1, total * 0.5 + x[:, i]

    return tf.while_loop(lambda i, _: i < tf.shape(x)[1], step, [0, x[:, 0]])[1]


def _partition_and_stitch(x, groups):
    places = tf.dynamic_partition(tf.range(tf.shape(x)[0]), groups, 2)
    first, second = tf.dynamic_partition(x, groups, 2)
    return tf.dynamic_stitch(places, [first, -second])


CASES = [
    *table(
        normal("n h w 4"),
        slices=lambda x: [x[:, 1:-1], x[:, -3:, :99], x[:, -99:2], x[:, ::2, 1::3], x[..., 1:3]],
        reversed_slices=lambda x: [x[:, ::-1], x[:, 4:1:-1], x[:, -2::-2, :0:-3], x[:, 99:-99:-1]],
        dropped_axes=lambda x: [x[0], x[:, -1], x[..., -1], x[-1, ..., 2], x[0, 1, -2, 3]],
        dropped_and_reversed=lambda x: [x[:, -1, ::-1], x[0, ::-2, ..., 1]],
        new_axes=lambda x: [x[..., None], x[None], x[:, None, 1:]],
        new_and_dropped_axes=lambda x: [x[:, None, -1], x[0, ..., None, 1:], x[None, ..., 0, None]],
        many_axes=lambda x: x[None, :, None, ..., None, ::2],
        empty_slice=lambda x: tf.concat([x[:, 3:1], x], 1),
        Slice=lambda x: tf.slice(x, [0, 1, 2, 0], [-1, 3, -1, 2]),
        slice_by_int64=lambda x: tf.slice(
            x, np.int64([0, 1, 0, 1]), tf.shape(x, tf.int64) - [0, 2, 0, 1]
        ),
        Transpose=lambda x: [tf.transpose(x), tf.transpose(x, [0, 3, 1, 2])],
        Reshape=lambda x: [tf.reshape(x, [-1]), tf.reshape(x, [tf.shape(x)[0], -1, 2, 2])],
        Squeeze=lambda x: [tf.squeeze(x[:, :1], 1), tf.squeeze(x[..., :1], -1)],
        squeezed_after_a_transpose=lambda x: [
            tf.squeeze(tf.transpose(tf.nn.relu(x[:, :1, :3]), [0, 3, 1, 2]), axis) + 1
            for axis in (2, -2)
        ],
        reshaped_after_a_transpose=lambda x: (
            tf.reshape(tf.transpose(tf.nn.relu(x[:, :1, :3]), [0, 3, 1, 2]), [-1, 4, 3]) + 1
        ),
        ExpandDims=lambda x: [tf.expand_dims(x, axis) for axis in (0, -1, -2)],
        ConcatV2=lambda x: [tf.concat([x, -x, x], axis) for axis in (0, 2, -1)],
        Pack=lambda x: [tf.stack([x, -x], axis) for axis in (0, 2, -1)],
        Unpack=lambda x: tf.unstack(x, axis=-1),
        Split=lambda x: [*tf.split(x, 2, -1), *tf.split(x, [1, -1, 2], 1)],
        Tile=lambda x: tf.tile(x, [2, 1, 3, 1]),
        Pad=lambda x: [tf.pad(x, _MARGINS), tf.pad(x, _MARGINS, constant_values=-1.5)],
        MirrorPad=lambda x: tf.pad(x, _MARGINS, "REFLECT"),
        symmetric_pad=lambda x: tf.pad(x, _MARGINS, "SYMMETRIC"),
        ReverseV2=lambda x: [tf.reverse(x, axes) for axes in ([1], [-1], [1, 2], [0, 3], [])],
        Roll=lambda x: [tf.roll(x, 2, 1), tf.roll(x, [-1, 23], [1, 2]), tf.roll(x, 1, -1)],
        DepthToSpace=lambda x: tf.nn.depth_to_space(tf.concat([x, -x], 3), 2),
        SpaceToDepth=lambda x: tf.nn.space_to_depth(x[:, :4, :4], 2),
        SpaceToBatchND=lambda x: tf.space_to_batch(x[:, :5, :4], [2, 3], [[1, 0], [0, 2]]),
        BatchToSpaceND=lambda x: tf.batch_to_space(
            tf.tile(x, [6, 1, 1, 1]), [2, 3], [[1, 0], [0, 2]]
        ),
        sizes=lambda x: [tf.shape(x), tf.size(x), tf.rank(x), *tf.shape_n([x, x[0]], tf.int64)],
        Fill=lambda x: tf.fill(tf.shape(x)[:2], x[0, 0, 0, 0]),
        BroadcastTo=lambda x: tf.broadcast_to(x[0, :, :1], tf.shape(x)),
        BroadcastArgs=lambda x: tf.broadcast_dynamic_shape(tf.shape(x[..., :1]), tf.shape(x[0])),
        EnsureShape=lambda x: tf.ensure_shape(x, [None, None, None, 4]),
        band=lambda x: [
            tf.linalg.band_part(x, *ends) for ends in ((-1, 0), (0, -1), (1, 2), (0, 0))
        ],
        diagonals=lambda x: [tf.linalg.diag_part(x), tf.linalg.diag(x[0])],
        set_diagonal=lambda x: tf.linalg.set_diag(x[:, :3, :3, 0], x[:, 0, 0, :3]),
        frames=lambda x: tf.signal.frame(x[..., 0], 4, 2, pad_end=True),
    ),
    *table(special("n 4 4"), band_of_infinities=lambda x: tf.linalg.band_part(x, -1, 0)),
    *table(
        integers("h w"), indices(-3, 4, ""), indices(-3, 4, ""), integer_band=tf.linalg.band_part
    ),
    *table(special("n 4"), diagonal_of_infinities=tf.linalg.diag),
    *table(
        flags("n h w"),
        moved_flags=lambda x: [tf.transpose(x), x[:, ::2], tf.concat([x, x], 1), tf.stack([x, x])],
        tiled_flags=lambda x: [tf.tile(x, [1, 2, 1]), tf.gather(x, [2, 0], axis=1)],
        padded_flags=lambda x: tf.pad(x, _MARGINS[:3]),
        reversed_flags=lambda x: tf.reverse(x, [1]),
        band_of_flags=lambda x: tf.linalg.band_part(x, -1, 0),
        Where=tf.where,
    ),
    *table(
        normal("e 3"),
        empty_moves=lambda x: [tf.transpose(x), tf.tile(x, [2, 1]), x[:, 1], x[::-1], x[1:]],
        empty_reshape=lambda x: [tf.reshape(x, [-1]), tf.reshape(x, [3, tf.shape(x)[0]])],
        empty_joined=lambda x: [tf.concat([x, [[1.0, 2, 3]]], 0), tf.pad(x, [[1, 0], [0, 0]])],
    ),
    *table(
        ties("k 2"),
        boolean_mask=lambda x: tf.boolean_mask(x, x[:, 0] > 0),
        nothing_kept=lambda x: tf.boolean_mask(x, x[:, 0] > 9),
        where_nonzero=tf.where,
    ),
    *table(
        normal("n h w"),
        indices(-4, 4, ""),
        computed_index=lambda x, i: [x[:, i], x[..., i]],
        computed_bounds=lambda x, i: [x[:, i:], x[:, :i], x[:, i::-1]],
        computed_roll=lambda x, i: tf.roll(x, i, 1),
        computed_pad=lambda x, i: tf.pad(x, [[0, 0], [tf.abs(i), 1], [0, 0]]),
        computed_top=lambda x, i: tf.nn.top_k(x, tf.abs(i) + 1).values,
    ),
    *table(
        normal("n h w"),
        indices(0, 5, "n k"),
        GatherV2=lambda x, i: [tf.gather(x, i, axis=axis) for axis in (1, -1)],
        batched_gather=lambda x, i: [tf.gather(x, i, axis=axis, batch_dims=1) for axis in (1, 2)],
        GatherNd=lambda x, i: tf.gather_nd(x[0], tf.stack([i, 4 - i], -1)),
        batched_gather_nd=lambda x, i: tf.gather_nd(x, tf.expand_dims(i, -1), batch_dims=1),
        ReverseSequence=lambda x, i: tf.reverse_sequence(x, i[:, 0], 1, 0),
        time_major_reverse=lambda x, i: tf.reverse_sequence(
            tf.transpose(x, [1, 0, 2]), i[:, 0], 0, 1
        ),
        inner_reverse=lambda x, i: tf.reverse_sequence(x, i[:, 0], 2, 0),
    ),
    *table(normal("h 2"), indices(0, 5, "e"), empty_gather=tf.gather),
    *table(
        indices(-6, 7, "n w"),
        OneHot=lambda i: [tf.one_hot(i, 4), tf.one_hot(i, 4, 2.5, -1.0, axis=1)],
        integer_one_hot=lambda i: tf.one_hot(tf.cast(i, tf.int64), 3, 1, 0, axis=0),
        one_hot_mask=lambda i: tf.one_hot(i, 4, 0.0, -np.inf),
        one_hot_flags=lambda i: tf.one_hot(i, 4, True, False),
        sequence_mask=lambda i: [tf.sequence_mask(i, 5), tf.sequence_mask(i[0])],
    ),
    *table(
        normal("h 2"),
        indices(0, 4, "k 1"),
        normal("k 2"),
        **{f"scatter_{kind}": _scatter(kind) for kind in ("add", "sub", "max", "min")},
        ScatterNd=lambda x, places, rows: tf.scatter_nd(places, rows, tf.shape(x)),
        repeated_update=_scatter("update"),
        scatter_of_longs=lambda x, places, rows: tf.scatter_nd(
            places, tf.cast(rows * 9, tf.int64), tf.shape(x)
        ),
    ),
    *table(
        normal("h 2"),
        normal("2 2"),
        scatter_update=lambda x, rows: tf.tensor_scatter_nd_update(x, [[3], [0]], rows),
        SparseToDense=lambda x, rows: raw.SparseToDense(
            sparse_indices=[[0, 1], [3, 0]],
            output_shape=tf.shape(x),
            sparse_values=rows[0],
            default_value=-1.0,
        ),
    ),
    *table(normal("h 2"), indices(0, 2, "h"), partition_and_stitch=_partition_and_stitch),
    *table(
        indices(1, 9, ""),
        Range=lambda n: [tf.range(n), tf.range(n, -3, -2), tf.range(2, n + 2, 3)],
        empty_range=lambda n: tf.concat([tf.range(n, n), [n]], 0),
        float_range=lambda n: tf.range(0.0, tf.cast(n, tf.float32), 0.75),
        linspace=lambda n: tf.linspace(-1.0, 2.0, n),
        LinSpace=lambda n: raw.LinSpace(start=-1.0, stop=2.0, num=n),
        eye=tf.eye,
    ),
    *table(normal("h"), indices(0, 3, "h"), repeat=lambda x, counts: tf.repeat(x, counts, 0)),
    *table(
        integers("k"),
        among([1.5, -2])("w"),
        meshgrid=lambda i, x: tf.meshgrid(tf.cast(i, x.dtype), x),
    ),
    *table(
        ties("n k"),
        cond=lambda x: tf.cond(x[0, 0] > 0, lambda: tf.sqrt(x[:1, :1]) + x, lambda: -x),
        case=lambda x: tf.case(
            [(x[0, 0] > 0, lambda: x), (x[0, 0] < 0, lambda: x * 2)], lambda: x + 1
        ),
        loop=_loop,
    ),
]
