"""A frame as AVOD takes it: a bird's-eye-view raster, and the anchors that hold any points."""

import numpy as np

from tfzoo.tasks.kitti.boxes import corners
from tfzoo.tasks.kitti.frame import Frame, project

LOW = np.array([-40.0, -5.0, 0.0])  # the area that AVOD looks at, as x, y, z
HIGH = np.array([40.0, 3.0, 70.0])
WIDTH, _, DEPTH = HIGH - LOW
RASTER_HEIGHTS = (-0.2, 2.3)
OBSTACLE_HEIGHTS = (0.2, 2.0)
FULL_DENSITY = 16
ANCHOR_STRIDE = 0.5


def encode_frame(
    frame: Frame, raster_shape: list[int], anchor_sizes: list[list[float]]
) -> dict[str, np.ndarray]:
    """Returns AVOD's inputs, keyed by their roles."""
    anchors = _anchor_grid(frame.ground, np.array(anchor_sizes, float))
    anchors = anchors[_hold_points(anchors, frame, raster_shape)]
    inputs = {
        "bev_input_pl": _raster(frame, raster_shape),
        "img_input_pl": frame.image,
        "anchors_pl": anchors,
        "bev_anchors_norm_pl": _from_above(anchors),
        "img_anchors_norm_pl": _from_camera(anchors, frame),
        "frame_calib_p2": frame.camera,
        "ground_plane": frame.ground,
    }
    return {name: array.astype(np.float32) for name, array in inputs.items()}


def _cell_size(raster_shape: list[int]) -> float:
    # AVOD holds it in float32, which decides the cell of a point on a border.
    return float(np.float32(WIDTH / raster_shape[1]))


def _heights(points: np.ndarray, ground: np.ndarray) -> np.ndarray:
    return points @ ground[:3] + ground[3]


def _between(frame: Frame, bottom: float, top: float) -> np.ndarray:
    heights = _heights(frame.points, frame.ground)
    in_area = ((frame.points > LOW) & (frame.points < HIGH)).all(axis=1)
    return frame.points[in_area & (heights >= bottom) & (heights < top)]


def _cells(points: np.ndarray, raster_shape: list[int]) -> np.ndarray:
    """Returns each point's index in the flattened raster, nearest row first."""
    rows, columns = raster_shape[:2]
    x, _, z = np.floor(points / _cell_size(raster_shape)).astype(int).T
    return np.ravel_multi_index((z, x + columns // 2), (rows, columns), mode="clip")


def _raster(frame: Frame, shape: list[int]) -> np.ndarray:
    """Returns the top height in each slice over the road, then the density of all slices."""
    rows, columns, channels = shape
    raster = np.zeros((rows * columns, channels))
    bottoms, thickness = np.linspace(*RASTER_HEIGHTS, channels - 1, endpoint=False, retstep=True)
    for channel, bottom in enumerate(bottoms):
        points = _between(frame, bottom, bottom + thickness)
        # AVOD's top point is the first in a cell's top voxel, which need not be the highest.
        points = points[np.argsort(np.floor(points[:, 1] / _cell_size(shape)), kind="stable")]
        cells, first = np.unique(_cells(points, shape), return_index=True)
        raster[cells, channel] = (_heights(points[first], frame.ground) - bottom) / thickness
    counts = np.bincount(_cells(_between(frame, *RASTER_HEIGHTS), shape), minlength=len(raster))
    raster[:, -1] = np.minimum(1, np.log(counts + 1) / np.log(FULL_DENSITY))
    return raster.reshape(shape)[::-1]


def _anchor_grid(ground: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Returns rows of x, y, z and their extents: every size, both ways round, at every place."""
    across = np.arange(LOW[0] + ANCHOR_STRIDE / 2, HIGH[0], ANCHOR_STRIDE)
    ahead = np.arange(HIGH[2] - ANCHOR_STRIDE / 2, LOW[2], -ANCHOR_STRIDE)
    x, z = (axis.ravel() for axis in np.meshgrid(across, ahead))
    a, b, c, d = ground
    places = np.stack([x, -(a * x + c * z + d) / b, z], axis=1)
    extents = sizes[:, [[0, 2, 1], [1, 2, 0]]].reshape(-1, 3)
    return np.hstack([places.repeat(len(extents), axis=0), np.tile(extents, (len(places), 1))])


def _hold_points(anchors: np.ndarray, frame: Frame, raster_shape: list[int]) -> np.ndarray:
    rows, columns = raster_shape[:2]
    cells = _cells(_between(frame, *OBSTACLE_HEIGHTS), raster_shape)
    counts = np.bincount(cells, minlength=rows * columns).reshape(rows, columns)
    sums = np.pad(counts.cumsum(0).cumsum(1), ((1, 0), (1, 0)))

    def border(side: int) -> np.ndarray:
        metres = (anchors[:, [2, 0]] + side * anchors[:, [5, 3]] / 2).astype(np.float32)
        # Towards zero, as AVOD rounds.
        index = (metres / _cell_size(raster_shape)).astype(int) + np.array([0, columns // 2])
        return index.clip(0, [rows, columns]).T

    (near, left), (far, right) = border(-1), border(1)
    return sums[far, right] - sums[far, left] - sums[near, right] + sums[near, left] > 0


def _from_above(anchors: np.ndarray) -> np.ndarray:
    """Returns each anchor's top, left, bottom and right, as fractions of the raster."""
    centres = np.stack([HIGH[2] - anchors[:, 2], anchors[:, 0] - LOW[0]], axis=1)
    halves = anchors[:, [5, 3]] / 2
    return np.hstack([centres - halves, centres + halves]) / [DEPTH, WIDTH, DEPTH, WIDTH]


def _from_camera(anchors: np.ndarray, frame: Frame) -> np.ndarray:
    """Returns each anchor's top, left, bottom and right, as fractions of the image."""
    boxes = np.column_stack([anchors[:, [0, 1, 2, 3, 5, 4]], np.zeros(len(anchors))])
    fractions = project(corners(boxes), frame.camera)[..., ::-1] / frame.image.shape[:2]
    return np.hstack([fractions.min(axis=1), fractions.max(axis=1)])
