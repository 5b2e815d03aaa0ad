"""Blobs that other people compiled and ran on OAK cameras, on a photograph."""

import numpy as np
import pytest
import skimage.data
from PIL import Image

import tfzoo
from tests.support.corpus import SHARED

FACE = (170, 65, 280, 175)


def run(name, crop=None, planar=True):
    paths = list((SHARED / "blobs").glob(f"{name}*.blob"))
    if not paths:
        pytest.skip("the published blobs are absent")
    model = tfzoo.load(paths[0])
    (port,) = model.inputs
    height, width = port.shape[2:] if planar else port.shape[1:3]
    picture = Image.fromarray(skimage.data.astronaut()).crop(crop)
    bgr = np.asarray(picture.resize((width, height), Image.BILINEAR))[None, ..., ::-1]
    return list(model({port.tensor: bgr.transpose(0, 3, 1, 2) if planar else bgr}).values())


def test_five_landmarks_lie_on_the_eyes_nose_and_mouth():
    (points,) = run("landmarks-regression", FACE)
    expected = [(0.304, 0.328), (0.700, 0.348), (0.500, 0.568), (0.292, 0.679), (0.683, 0.690)]
    np.testing.assert_allclose(points.reshape(5, 2), expected, atol=0.005)


def test_the_face_mesh_lies_on_the_face():
    logit, mesh = sorted(run("face_landmark", (135, 25, 315, 205)), key=np.size)
    assert logit.item() == pytest.approx(24.4, abs=0.3)
    np.testing.assert_allclose(mesh.reshape(468, 3)[0, :2], (94.8, 123.3), atol=0.3)


def test_the_face_detector_finds_one_face():
    rows = run("face-detection")[0].reshape(-1, 7)
    (face,) = rows[rows[:, 2] > 0.5]
    np.testing.assert_allclose(face[3:] * 512, FACE, atol=15)


def test_the_mask_covers_the_person():
    mask = run("selfie", planar=False)[0].squeeze()

    def at(x, y):
        return mask[y * mask.shape[0] // 512, x * mask.shape[1] // 512]

    assert min(at(225, 120), at(200, 330)) > 0.9  # her face and her suit
    assert max(at(30, 40), at(440, 60)) < 0.1  # the flag and the shuttle
