import random
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from tests.support import samples
from tfzoo import TfzooError, cli
from tfzoo.tasks.kitti.boxes import corners, face
from tfzoo.tasks.kitti.encode import encode_frame
from tfzoo.tasks.kitti.frame import FOLDERS, Frame, read_frame
from tfzoo.tasks.kitti.labels import KittiDetection, label_line
from tfzoo.tasks.kitti.synthetic import synthetic_frame

CAMERA = np.array([[100.0, 0, 200, 0], [0, 100, 50, 0], [0, 0, 1, 0]])
LIDAR_TO_CAMERA = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0]])


def level_frame(points):
    return Frame(
        np.zeros((100, 400, 3), np.uint8),
        np.reshape(points, (-1, 3)),
        CAMERA,
        np.array([0, -1, 0, 1.5]),
    )


def write_frame(root, frame):
    files = [root / folder / f"000007{suffix}" for folder, suffix in FOLDERS.items()]
    for file in files:
        file.parent.mkdir()
    Image.fromarray(frame.image).save(files[0])
    # The matrix's last column of zeros makes the reflectance.
    (frame.points @ LIDAR_TO_CAMERA).astype("<f4").tofile(files[1])
    rows = {"P2": frame.camera, "R0_rect": np.eye(3), "Tr_velo_to_cam": LIDAR_TO_CAMERA}
    files[2].write_text("".join(f"{k}: {' '.join(map(str, v.flat))}\r\n" for k, v in rows.items()))
    files[3].write_text(f"# Matrix\nWIDTH 4\nHEIGHT 1\n{' '.join(map(str, -2 * frame.ground))}")
    return files


def test_the_raster_holds_top_heights_and_density():
    heights = [0.35, 0.55, 1.9, 3.0]
    frame = level_frame([[1.25, 1.5 - height, 10.05] for height in heights])
    raster = encode_frame(frame, [700, 800, 6], [[4, 2, 1.5]])["bev_input_pl"]

    np.testing.assert_allclose(raster[599, 412], [0, 0.5, 0, 0, 0.2, 0.5], atol=1e-6)
    assert np.count_nonzero(raster) == 3


def test_only_anchors_over_an_obstacle_are_kept():
    frame = level_frame([[1.05, 0.5, 10.05], [-20, 1.45, 30]])
    anchors = encode_frame(frame, [700, 800, 6], [[4, 2, 1.5]])["anchors_pl"]

    assert len(anchors) == 2 * 8 * 4
    assert (np.abs(anchors[:, [0, 2]] - [1.05, 10.05]) <= anchors[:, [3, 5]] / 2).all()
    assert (anchors[:, 1] == 1.5).all()


@pytest.mark.parametrize(("heading", "turns"), [(0.5, 0), (1.6, 1), (-1.2, -1), (-3.0, -2)])
def test_a_box_faces_its_heading_and_keeps_its_place(heading, turns):
    box = np.array([[1, 1.5, 10, 4, 2, 1.5, 0.2]])
    turned = face(box, np.array([heading]))

    assert turned[0, 6] == pytest.approx(0.2 + turns * np.pi / 2)
    np.testing.assert_allclose(np.sort(corners(turned), 1), np.sort(corners(box), 1), atol=1e-9)


def test_a_label_has_kittis_columns():
    line = label_line(
        KittiDetection("Car", 0.9, np.array([0, 1.5, 11, 4, 2, 1.5, 0])), level_frame([])
    )
    assert (
        line
        == "Car -1 -1 0.00 180.00 50.00 220.00 65.00 1.50 2.00 4.00 0.00 1.50 11.00 0.00 0.9000"
    )


def test_reading_keeps_the_points_that_the_camera_sees(tmp_path):
    frame = read_frame(*write_frame(tmp_path, level_frame([[1, 1, 10], [0, 0, -5], [50, 0, 5]])))

    np.testing.assert_allclose(frame.points, [[1, 1, 10]])
    np.testing.assert_allclose(frame.ground, [0, -1, 0, 1.5])


@pytest.mark.parametrize("index", range(4))
def test_a_damaged_file_is_named(index, tmp_path):
    files = write_frame(tmp_path, level_frame([[1, 1, 10]]))
    rng = np.random.default_rng(index)
    for size in (1, 7, 100, 999):
        files[index].write_bytes(rng.bytes(size))
        with pytest.raises(TfzooError, match=files[index].parent.name):
            read_frame(*files)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", range(4))
def test_a_fuzzed_file_gives_finite_inputs_or_a_message(index, tmp_path):
    files = write_frame(tmp_path, level_frame([[1, 1, 10], [-2, 0.5, 20]]))
    whole, rng = files[index].read_bytes(), random.Random(index)
    pieces = [
        b"",
        b" nan ",
        b" inf ",
        b" 1e308 ",
        b" 1e-300 ",
        b" 0 ",
        b"-",
        b"\n",
        b"\xff\xff\x7f",
    ]
    for _ in range(50):
        at, piece = rng.randrange(len(whole)), rng.choice(pieces)
        end = at + rng.choice([len(piece), 3, 4])
        files[index].write_bytes(whole[:at] + piece + whole[end:])
        with suppress(TfzooError):
            inputs = encode_frame(read_frame(*files), [70, 80, 6], [[4, 2, 1.5]])
            assert all(np.isfinite(array).all() for array in inputs.values())


@pytest.fixture
def folder():
    return str(samples.converted("avod", "ir").folder)


def test_predict_writes_labels_and_a_picture(folder, tmp_path, capsys):
    frame, _ = synthetic_frame(np.random.default_rng(5))
    files = [str(file) for file in write_frame(tmp_path, frame)]

    assert cli.main(["predict", folder, files[1], "--out", str(tmp_path / "one")]) == 0
    assert cli.main(["predict", folder, *files, "--out", str(tmp_path / "four.png")]) == 0
    labels = (tmp_path / "one" / "000007.predicted.txt").read_text()
    assert labels == (tmp_path / "four.txt").read_text()
    assert labels in capsys.readouterr().out
    assert {len(line.split()) for line in labels.splitlines()} == {16}
    picture = np.asarray(Image.open(tmp_path / "four.png"))
    assert (picture == [0, 255, 0]).all(axis=2).sum() > 100


def test_an_empty_road_has_no_labels(folder, tmp_path):
    files = write_frame(tmp_path, level_frame([]))

    assert cli.main(["predict", folder, str(files[0]), "--out", str(tmp_path / "out.txt")]) == 0
    assert (tmp_path / "out.txt").read_text() == ""


def test_predict_names_what_a_frame_lacks_and_never_overwrites_it(folder, tmp_path, capsys):
    files = write_frame(tmp_path, level_frame([]))
    assert cli.main(["predict", folder, str(files[0]), "--out", str(files[2])]) == 1
    assert "P2" in files[2].read_text()

    files[3].unlink()
    assert cli.main(["predict", folder, str(files[0])]) == 1
    assert str(files[3]) in capsys.readouterr().err
