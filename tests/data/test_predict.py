"""`predict` on folders, with options and as JSON; and the tasks of pictures."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.support import samples
from tests.support.tiny import COMMAND
from tfzoo.cli import main
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf


def printed(capsys, *words, code=0):
    capsys.readouterr()
    assert main(["predict", *map(str, words)]) == code
    return capsys.readouterr()


def test_a_folder_is_classified_and_a_bad_file_is_named(classifier, pictures, capsys):
    Path("val/green/0.png").write_text("broken")
    Path("val/notes.txt").write_text("other")
    out, err = printed(capsys, classifier, "val", code=1)
    assert out.splitlines()[1:3] == ["val/blue/2.png: blue 0.502", "val/green/1.png: green 0.502"]
    assert len(out.splitlines()) == 5
    assert "Cannot read val/green/0.png" in err
    assert "notes.txt" in err


def test_json_and_options_need_no_new_conversion(classifier, pictures, capsys):
    Path("names.txt").write_text("\ufeffrot\r\ngrün\r\nblau\r\n", encoding="utf-8")
    words = ["val/red/1.png", "--json", "--min-score", "0.5", "classes=names.txt", "channels=bgr"]
    (entry,) = json.loads(printed(capsys, classifier, *words).out)
    assert entry["file"] == "val/red/1.png"
    assert entry["prediction"] == [{"class": 2, "label": "blau", "score": 1.0}]


def test_logits_become_probabilities(classifier, pictures):
    (prediction,) = tfzoo.predict(classifier, "val/red/1.png", mean=127.5, scale=127.5)
    assert prediction.value.best[0].label == "red"
    assert prediction.value.best[0].score == pytest.approx(np.e / (np.e + 2 / np.e))


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((None, 2, 4, 3), np.broadcast_to([10, 10, 5], (1, 2, 4, 3))),
        ((2, 3, 2, 4), np.broadcast_to([[[10]], [[10]], [[5]]], (2, 3, 2, 4))),
        ((2, 4, 3), np.broadcast_to([10, 10, 5], (2, 4, 3))),
    ],
)
def test_model_image_prepares_a_picture_in_any_layout(convert, tmp_path, shape, expected):
    image = "model.image={mean: [20, 30, 40], scale: [1, 2, 4]}"
    result = convert(image, "benchmark.enabled=false", build=tf.nn.relu, shape=shape)
    Image.new("RGB", (9, 9), (30, 50, 60)).save(tmp_path / "a.png")
    (prediction,) = tfzoo.predict(result, tmp_path / "a.png")
    np.testing.assert_array_equal(prediction.value["y:0"], expected)


def test_a_mask_is_coloured_and_holds_the_classes(convert, pictures, capsys):
    result = convert("model.task=segmentation", "benchmark.enabled=false", build=tf.nn.relu)
    picture = Image.new("RGB", (32, 16), "blue")
    picture.paste("lime", (0, 0, 8, 16))
    picture.save("a.png")
    assert main(["predict", str(result.folder), "a.png"]) == 1
    assert "model.image.mean=0 model.image.scale=255" in capsys.readouterr().err
    assert not Path("a.predicted.png").exists()
    out, err = printed(
        capsys, result.folder, "a.png", "model.image.mean=0", "model.image.scale=255"
    )
    assert "class 2 75.0%, class 1 25.0%" in out
    assert not err
    mask = Image.open("a.predicted.png")
    assert np.asarray(mask).tolist() == [[1] * 8 + [2] * 24] * 16
    assert len(mask.convert("RGB").getcolors()) == 2


def test_inspect_returns_what_the_verb_prints():
    found = tfzoo.inspect(ZOO / "ssd" / "sample")
    assert (found.family, found.inputs[0].tensor) == ("ssd", "image_tensor:0")


@pytest.fixture
def detector(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a.jpg", "in/a.png", "in/more/a.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.open(ZOO / "ssd/data/0.jpg").save(name)
    return samples.converted("ssd", "frozen_pb").folder


def test_each_picture_of_a_folder_gets_a_file_of_its_own(detector, capsys):
    for _ in range(2):  # the second run must not take the first one's files for inputs
        printed(capsys, detector, "in", "--out", "in")
    made = {file.as_posix() for file in Path("in").rglob("*.predicted.*")}
    assert made == {"in/a.jpg.predicted.png", "in/a.png.predicted.png", "in/more/a.predicted.png"}


def test_a_json_file_takes_all_detections(detector, capsys):
    printed(capsys, detector, "in", "--out", "x.json", "--min-score", "0.6")
    entries = json.loads(Path("x.json").read_text())
    assert len(entries) == 3
    assert min(found["score"] for entry in entries for found in entry["prediction"]) >= 0.6
    assert entries[0]["prediction"][0].keys() == {"class", "label", "score", "box"}


@pytest.mark.parametrize("out", ["in/a.png", "in/more/../a.png", "link.png", "manifest", "model"])
def test_neither_an_input_nor_the_result_is_overwritten(detector, capsys, out):
    os.link("in/a.png", "link.png")
    path = Path(out) if "." in out else detector / f"{out}.json"
    before = path.read_bytes()
    assert "would overwrite" in printed(capsys, detector, "in/a.png", "-o", path, code=1).err
    assert path.read_bytes() == before


def test_a_blob_takes_arrays(tmp_path, capsys):
    blob = Path(__file__).parents[1] / "release/stored/results/tiny/ir_myriad/device_0.blob"
    model = tfzoo.load(blob)
    feeds = {port.tensor: np.ones(port.shape, port.dtype) for port in model.inputs}
    np.savez(tmp_path / "in.npz", **feeds)
    printed(capsys, blob, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    np.testing.assert_equal(dict(np.load(tmp_path / "out.npz")), model(feeds))


def test_a_name_that_the_terminal_cannot_show_is_escaped(pictures):
    Path("val/red/1.png").rename("é.png")
    stored = Path(__file__).parents[1] / "release/stored/results/ssd/oak"
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([*COMMAND, "predict", stored, "é.png"], env=ascii_only)
    assert printed.startswith(rb"\xe9.png: ")


def test_a_blob_given_a_picture_names_the_command_that_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result, picture = (
        Path(__file__).parents[1] / "release/stored/results/ssd/oak",
        ZOO / "ssd/data/0.jpg",
    )
    message = printed(capsys, result / "device_0.blob", picture, code=1).err
    assert "(uint8 [1, 3, 96, 96]) with numpy.savez" in message
    assert f"tfzoo predict {result} FILE --device emulator" in message
    emulated, on_cpu = (
        json.loads(printed(capsys, result, picture, "--json", *device).out)[0]["prediction"][0]
        for device in (["--device", "emulator"], [])
    )
    assert emulated["label"] == on_cpu["label"]
    assert 0 < abs(emulated["score"] - on_cpu["score"]) < 0.02
