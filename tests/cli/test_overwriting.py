"""A verb replaces only what it wrote itself, so repeating a command works and costs nothing."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.tiny import contents
from tfzoo.cli import main
from tfzoo.cli.saving import save
from tfzoo_runtime import cli as runtime
from tfzoo_runtime.errors import TfzooError

pytestmark = pytest.mark.usefixtures("stored_zoo")
RESULT, RED, BLUE = "zoo/colours/ir", "data/a_red/holiday_00.png", "data/c_blue/holiday_20.png"
ARRAYS = "arrays/colours.inputs.npz"


@pytest.mark.parametrize(
    ("words", "new", "taken"),
    [
        (["predict", RESULT, RED, "--out"], "new.json", "zoo/index.json"),
        (["predict", RESULT, ARRAYS, "--out"], "new.npz", "zoo/colours/onnx/reference.npz"),
        (["evaluate", RESULT, "data", "--page"], "new.html", "zoo/report.html"),
        (["inspect", "checkpoint/colours", "--html"], "new.html", f"{RESULT}/differences.html"),
    ],
)
def test_a_verb_replaces_only_its_own_file(capsys, words, new, taken):
    before = contents(Path())
    assert main([*words, taken]) == 1
    assert f"{taken} would be overwritten" in capsys.readouterr().err
    assert contents(Path()) == before
    assert main([*words, new]) == main([*words, new]) == 0


def test_the_runtime_replaces_only_its_own_prediction():
    before = contents(Path())
    assert runtime.main(["predict", RESULT, ARRAYS, "--out", "arrays/colours.ir.npz"]) == 1
    assert contents(Path()) == before
    for file in (RED, ARRAYS):
        assert runtime.main(["predict", RESULT, file, "--out", "got.npz"]) == 0
    np.testing.assert_allclose(
        np.load("got.npz")["scores:0"], np.load("arrays/colours.ir.npz")["scores:0"], 1e-4
    )


def test_a_stored_results_own_page_is_not_replaced():
    assert main(["evaluate", RESULT, "data", "--page", f"{RESULT}/differences.html"]) == 1


def test_a_prediction_replaces_another_until_it_is_edited():
    for picture in (RED, BLUE):
        assert main(["predict", RESULT, picture, "--out", "got.json"]) == 0
    shutil.copy("got.json", "copy.json")  # as if another machine had written it
    assert main(["predict", RESULT, BLUE, "--out", "copy.json"]) == 0
    Path("got.json").write_text("corrected by hand")
    assert main(["predict", RESULT, BLUE, "--out", "got.json"]) == 1


def test_no_file_is_written_where_a_side_file_is_the_users():
    Path("000000.txt").write_text("labels")
    with pytest.raises(TfzooError, match=r"000000\.txt would be overwritten"):
        save({Path("000000.json"): "[]", Path("000000.txt"): "predicted"})
    assert (Path("000000.txt").read_text(), Path("000000.json").exists()) == ("labels", False)
