import numpy as np
import pytest
from PIL import Image

from tfzoo import TfzooError
from tfzoo_runtime.pictures.files import read_image

GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)
DEEP = GREY.astype(np.uint16) * 257


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", DEEP),
        ("a.pgm", DEEP),
        ("a.tif", DEEP),
        ("a.tif", DEEP.astype(">u2")),
        ("a.tif", DEEP.astype(np.int32)),
        ("a.tif", GREY.astype(np.int32)),
        ("a.tif", GREY.astype(np.float32)),
        ("a.tif", GREY.astype(np.float32) / 255),
        ("a.tif", DEEP.astype(np.float32)),
    ],
)
def test_a_deep_picture_reads_as_its_8_bit_twin(tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name, "L"), GREY)
    np.testing.assert_array_equal(read_image(tmp_path / name), np.dstack([GREY] * 3))


def test_a_dark_16_bit_picture_stays_dark(tmp_path):
    Image.fromarray(GREY.astype(np.uint16)).save(tmp_path / "a.png")
    assert np.max(read_image(tmp_path / "a.png")) == 1


@pytest.mark.parametrize("values", [GREY / 127.5 - 1, GREY / 50, GREY * 1e6, GREY * np.nan])
def test_floats_of_no_usual_range_are_refused(tmp_path, values):
    Image.fromarray(values.astype(np.float32)).save(tmp_path / "a.tif")
    with pytest.raises(TfzooError, match=r"a\.tif holds values from"):
        read_image(tmp_path / "a.tif")
