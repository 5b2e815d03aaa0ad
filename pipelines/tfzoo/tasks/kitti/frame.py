"""One frame of the KITTI object set, read from its files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.pictures.files import read_image

FOLDERS = {"image_2": ".png", "velodyne": ".bin", "calib": ".txt", "planes": ".txt"}
_LARGEST_NUMBER = 1e6  # of a calibration or a plane, in pixels or metres


@dataclass(frozen=True)
class Frame:
    """This is what the sensors recorded at one moment.

    Coordinates are the camera's, in metres: x to the right, y down and z ahead.
    """

    image: np.ndarray  # height, width, RGB
    points: np.ndarray  # N, 3
    camera: np.ndarray  # 3, 4
    ground: np.ndarray  # a, b, c, d, where ax + by + cz + d is the height over the road


def project(points: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """Returns the pixel column and row of points whose last axis is x, y, z."""
    scaled = points @ camera[:, :3].T + camera[:, 3]
    return scaled[..., :2] / scaled[..., 2:]


def frame_files(file: Path) -> list[Path]:
    """Returns the image, point cloud, calibration and plane of the frame that has this file."""
    root = file.absolute().parent.parent
    files = [root / folder / (file.stem + suffix) for folder, suffix in FOLDERS.items()]
    if missing := [str(path) for path in files if not path.is_file()]:
        raise TfzooError(
            f"The KITTI frame of {file} lacks {', '.join(missing)}. Keep KITTI's folders, or give "
            "four files: the image, the point cloud, the calibration and the ground plane."
        )
    return files


def read_frame(image_file: Path, cloud_file: Path, calibration: Path, plane: Path) -> Frame:
    image = np.asarray(read_image(image_file))
    camera, lidar_to_camera = _read_calibration(calibration)
    points = _read_cloud(cloud_file) @ lidar_to_camera[:, :3].T + lidar_to_camera[:, 3]
    points = points[points[:, 2] > 0]
    pixels = project(points, camera)
    in_view = ((pixels > 0) & (pixels < image.shape[1::-1])).all(axis=1)
    return Frame(image, points[in_view], camera, _read_plane(plane))


def _read_cloud(file: Path) -> np.ndarray:
    if file.stat().st_size % 16:
        raise TfzooError(
            f"{file} is not a whole KITTI point cloud. Give float32 rows of x, y, z, reflectance."
        )
    points = np.fromfile(file, "<f4").reshape(-1, 4)[:, :3]
    return points[np.isfinite(points).all(axis=1)]


def _read_calibration(file: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        lines = file.read_text("utf-8-sig").splitlines()
        rows = {name: numbers for name, _, numbers in (line.partition(":") for line in lines)}
        camera, rectify, lidar = (
            _numbers(rows[name].split()).reshape(3, columns)
            for name, columns in (("P2", 4), ("R0_rect", 3), ("Tr_velo_to_cam", 4))
        )
        if np.linalg.matrix_rank(camera[:, :3] @ rectify @ lidar[:, :3]) < 3:
            raise ValueError("a matrix is singular")
    except (KeyError, ValueError) as error:
        raise TfzooError(
            f"{file} is not a KITTI calibration. It needs the lines P2, R0_rect and "
            "Tr_velo_to_cam, each with a matrix of full rank."
        ) from error
    return camera, rectify @ lidar


def _read_plane(file: Path) -> np.ndarray:
    try:
        plane = _numbers(file.read_text("utf-8-sig").split()[-4:]).reshape(4)
    except ValueError:
        plane = np.zeros(4)
    if abs(plane[1]) <= max(abs(plane[0]), abs(plane[2]), 1 / _LARGEST_NUMBER):  # not level
        raise TfzooError(
            f"{file} is not a ground plane. It must end in a, b, c and d of ax + by + cz + d = 0, "
            "such as '0 -1 0 1.65'."
        )
    return plane * -np.sign(plane[1]) / np.linalg.norm(plane[:3])


def _numbers(words: list[str]) -> np.ndarray:
    numbers = np.array(words, float)
    if not (np.abs(numbers) < _LARGEST_NUMBER).all():
        raise ValueError("a number is NaN, or too large")
    return numbers
