"""The ways to call a loaded result, and what `load` says of one that was edited."""

import warnings

import numpy as np
import pytest

import tfzoo
from tests.support.twins import X, conv, convert, image, save, tf, v1


def test_one_input_may_be_a_bare_array(tmp_path):
    model = tfzoo.load(convert(save(tmp_path, lambda: conv(image())), tmp_path))
    np.testing.assert_array_equal(model(X)["y:0"], model({"x:0": X})["y:0"])


def test_two_inputs_need_their_names(tmp_path):
    prefix = save(tmp_path, lambda: conv(image()) + v1.placeholder(tf.float32, X.shape, "other"))
    with pytest.raises(tfzoo.TfzooError, match=r"2 inputs.*other:0"):
        tfzoo.load(convert(prefix, tmp_path))(X)


def test_an_edited_file_is_named_in_a_warning(tmp_path):
    convert(save(tmp_path, lambda: conv(image())), tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        tfzoo.load(tmp_path / "out")
    (file,) = (tmp_path / "out").glob("*.pb")
    file.write_bytes(file.read_bytes().replace(b"conv/kernel", b"conv/KERNEL"))
    with pytest.warns(UserWarning, match=file.name):
        tfzoo.load(tmp_path / "out")
    np.savez(tmp_path / "x.npz", X)
    with pytest.raises(tfzoo.TfzooError, match=rf"{file.name} differs.*strict=false"):
        tfzoo.predict(tmp_path / "out", tmp_path / "x.npz")
