"""Resizes, warps, colours and boxes."""

from functools import partial

from tests.conformance.harness import table
from tests.conformance.operands import among, indices, normal, pixels, unit
from tfzoo.tf import tf

raw, v1 = tf.raw_ops, tf.compat.v1
table = partial(table, floor=1)
_GRIDS = {"plain": {}, "corners": {"align_corners": True}, "centres": {"half_pixel_centers": True}}
_RESIZES = {"nearest": v1.image.resize_nearest_neighbor, "bilinear": v1.image.resize_bilinear}
_SIZES = ([14, 20], [3, 4], [1, 1], [21, 25], [46, 41])
_TRANSFORMS = [[0.9, 0.31, -1.2, -0.27, 1.1, 0.63, 0.01, -0.02], [1, 0, 17.25, 0, -1, -9.25, 0, 0]]


def _to_sizes(resize, sizes=_SIZES, **grid):
    return lambda x: [resize(x, size, **grid) for size in sizes]


def _by_factors(resize, **grid):
    return lambda x: (
        [resize(x, tf.shape(x)[1:3] * n // 2, **grid) for n in (1, 3)]
        + [resize(x, tf.shape(x)[1:3] * [2, 3], **grid)]
    )


def _on_grids(label, form):
    return {
        f"{kind}_{name}_{label}": form(resize, **grid)
        for kind, resize in _RESIZES.items()
        for name, grid in _GRIDS.items()
    }


def _warp(fill_mode, fill_value=0.0):
    def warp(x, transform, interpolation):
        return raw.ImageProjectiveTransformV3(
            images=x,
            transforms=[transform],
            output_shape=tf.shape(x)[1:3] + 1,
            fill_value=fill_value,
            interpolation=interpolation,
            fill_mode=fill_mode,
        )

    return lambda x: [
        warp(x, *each) for each in zip(_TRANSFORMS, ("BILINEAR", "NEAREST"), strict=True)
    ]


def _crops(**options):
    return lambda x, boxes, images: [
        tf.image.crop_and_resize(x, boxes, images, size, **options) for size in ([3, 4], [1, 1])
    ]


def _boxes(corners):
    return tf.concat([corners[..., :2], corners[..., :2] + corners[..., 2:] + 0.1], -1)


def _combined(**options):
    return lambda boxes, scores: list(
        tf.image.combined_non_max_suppression(_boxes(boxes), scores, 3, 7, 0.3, 0.4, **options)
    )


CASES = [
    *table(
        normal("n h w 2"),
        **_on_grids("to_sizes", _to_sizes),
        **_on_grids("by_factors", _by_factors),
        **{
            f"bicubic_{name}": partial(v1.image.resize_bicubic, size=[21, 4], **grid)
            for name, grid in _GRIDS.items()
        },
        area=_to_sizes(v1.image.resize_area, ([1, 1], [21, 4])),
        antialiased=_to_sizes(tf.image.resize, ([1, 1], [21, 4]), antialias=True),
        **{
            method: partial(tf.image.resize, size=[5, 3], method=method, antialias=True)
            for method in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")
        },
        antialiased_cubic=lambda x: tf.image.resize(x, [5, 13], "bicubic", antialias=True),
        **{
            f"warp_{mode.lower()}": _warp(mode)
            for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
        },
        warp_with_fill=_warp("CONSTANT", 1.5),
        crop_or_pad=lambda x: tf.image.resize_with_crop_or_pad(x, 8, 6),
        standardised=tf.image.per_image_standardization,
    ),
    *table(
        normal("1 1080 1 1"),
        video_frame=lambda x: [
            v1.image.resize_nearest_neighbor(x, [300, 1], **grid) for grid in _GRIDS.values()
        ],
    ),
    *table(
        normal("n k 1 2"),
        from_one_pixel=lambda x: [tf.image.resize(x, [3, 4], m) for m in _RESIZES],
    ),
    *table(
        pixels("n h w 3"),
        nearest_bytes=lambda x: tf.image.resize(x, [9, 4], "nearest"),
        bilinear_bytes=lambda x: tf.image.resize(x, [9, 4]),
        raw_bilinear_bytes=lambda x: v1.image.resize_bilinear(x, [9, 4]),
        to_floats=lambda x: tf.image.convert_image_dtype(x, tf.float32),
    ),
    *table(
        indices(0, 9, "n h w 1"), nearest_labels=lambda x: tf.image.resize(x, [9, 4], "nearest")
    ),
    *table(
        among([0, 0.2, 0.5, 0.9, 1])("n h w 3"),
        RGBToHSV=tf.image.rgb_to_hsv,
        HSVToRGB=tf.image.hsv_to_rgb,
        AdjustContrastv2=lambda x: tf.image.adjust_contrast(x, 1.7),
        AdjustHue=lambda x: tf.image.adjust_hue(x, -0.3),
        AdjustSaturation=lambda x: tf.image.adjust_saturation(x, 1.7),
        grey=tf.image.rgb_to_grayscale,
        to_bytes=lambda x: tf.image.convert_image_dtype(x, tf.uint8),
    ),
    *table(
        normal("2 h w 2"),
        among([-0.23, 0.13, 0.41, 0.77, 1.21])("k 4"),
        indices(0, 2, "k"),
        CropAndResize=_crops(),
        crops_with_fill=_crops(extrapolation_value=2.0),
        nearest_crops=_crops(method="nearest"),
    ),
    *table(
        unit("w 4"),
        normal("w"),
        suppression=lambda x, scores: tf.image.non_max_suppression(_boxes(x), scores, 4, 0.2),
        flipped_boxes=lambda x, scores: tf.image.non_max_suppression(x, scores, 9, 0.1),
        nothing_passes=lambda x, scores: tf.image.non_max_suppression(
            _boxes(x), scores, 4, 0.2, 9.0
        ),
        padded_suppression=lambda x, scores: list(
            raw.NonMaxSuppressionV4(
                boxes=_boxes(x),
                scores=scores,
                max_output_size=8,
                iou_threshold=0.2,
                score_threshold=0.0,
                pad_to_max_output_size=True,
            )
        ),
        soft_suppression=lambda x, scores: list(
            tf.image.non_max_suppression_with_scores(_boxes(x), scores, 4, 1.0, 0.1, 0.5)
        ),
    ),
    *table(
        unit("e 4"),
        unit("e"),
        no_boxes=lambda x, scores: tf.image.non_max_suppression(_boxes(x), scores, 4, 0.2),
    ),
    *table(
        unit("w 4"),
        among([0.25, 0.5, 0.75])("w"),
        tied_scores=lambda x, scores: tf.image.non_max_suppression(_boxes(x), scores, 9, 0.3, 0.25),
    ),
    *table(
        unit("n w 1 4"), unit("n w 3"), combined=_combined(), unclipped=_combined(clip_boxes=False)
    ),
    *table(unit("n k 1 4"), unit("n k 1"), one_class=_combined(pad_per_class=False)),
    *table(unit("n w 1 4"), among([0.1])("n w 2"), none_combined=_combined(pad_per_class=True)),
    *table(unit("n w 3 4"), unit("n w 3"), combined_by_class=_combined()),
]
