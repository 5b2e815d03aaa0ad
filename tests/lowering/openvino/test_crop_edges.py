import numpy as np
import pytest

import tfzoo
from tests.support.twins import convert, save, tf, v1, weight


@pytest.mark.parametrize("size", [(7, 14), (17, 12)])
def test_boxes_that_end_on_the_edge_lose_the_rows_that_they_lose_in_tensorflow(tmp_path, size):
    rng = np.random.default_rng(0)
    picture = rng.uniform(1, 2, (1, 19, 38, 1)).astype(np.float32)
    boxes = np.float32(np.hstack([rng.random((400, 2)), np.ones((400, 2))]))

    def crops(x, boxes):
        return tf.image.crop_and_resize(x, boxes, np.zeros(400, np.int32), size)

    def build():
        x = v1.placeholder(tf.float32, picture.shape, "x") * weight("gain", [], 1, 1)
        return crops(x, v1.placeholder(tf.float32, boxes.shape, "boxes"))

    result = convert(save(tmp_path, build), tmp_path, "ir", "verify.enabled=false")
    expected = crops(picture, boxes).numpy()
    assert (expected == 0).any()
    actual = tfzoo.load(result.folder)({"x:0": picture, "boxes:0": boxes})["y:0"]
    np.testing.assert_allclose(actual, expected, 0, 1e-4)
