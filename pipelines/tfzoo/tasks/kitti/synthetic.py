"""A synthetic KITTI frame, for checking a model where no recorded frame is at hand."""

import numpy as np

from tfzoo.tasks.kitti.boxes import corners
from tfzoo.tasks.kitti.frame import Frame, project

CAMERA_HEIGHT = 1.65
CARS = 8
ROAD_POINTS = 6000
POINTS_PER_CAR = 400


def synthetic_frame(
    rng: np.random.Generator, height: int = 375, width: int = 1242, largest_yaw: float = np.pi
) -> tuple[Frame, np.ndarray]:
    """Returns a frame and the boxes of its cars."""
    focal = 0.58 * width
    camera = np.array([[focal, 0, width / 2, 45], [0, focal, height / 2, 0.2], [0, 0, 1, 0.003]])
    normal = np.array([rng.uniform(-0.01, 0.01), -1, rng.uniform(-0.01, 0.01)])
    ground = np.append(normal / np.linalg.norm(normal), CAMERA_HEIGHT)

    def on_road(depths: np.ndarray) -> np.ndarray:
        x = depths * rng.uniform(-0.6, 0.6, len(depths))
        y = -(ground[0] * x + ground[2] * depths + ground[3]) / ground[1]
        return np.stack([x, y, depths], axis=1)

    places = on_road(np.linspace(55, 10, CARS) + rng.uniform(-1, 1, CARS))
    sizes = rng.normal([3.9, 1.6, 1.5], 0.1, (CARS, 3))
    cars = np.column_stack([places, sizes, rng.uniform(-largest_yaw, largest_yaw, CARS)])

    points = [on_road(rng.uniform(4, 60, ROAD_POINTS))]
    image = rng.uniform(60, 140, (height, width, 3))
    for car in corners(cars):
        edges = car[[1, 3, 4]] - car[0]
        points.append(car[0] + rng.random((POINTS_PER_CAR, 3)) @ edges)
        pixels = project(car, camera).clip(0).astype(int)
        (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
        image[top:bottom, left:right] += rng.uniform(-60, 110, 3)
    return Frame(image.astype(np.uint8), np.vstack(points), camera, ground), cars
