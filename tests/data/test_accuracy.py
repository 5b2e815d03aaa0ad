"""`model.data` in a job, and `tfzoo evaluate`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.data.conftest import COLOURS, plain_pictures
from tests.support.corpus import SHARED, Case
from tfzoo import TfzooError
from tfzoo.cli import main
from tfzoo.compose.composer import Composer
from tfzoo.config.data import DataConfig
from tfzoo.data.stored_result import StoredResult
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf

NAMED = ["model.image.scale=255", f"model.processing_options.classes=[{','.join(COLOURS)}]"]


def redone(result):
    return [stage["name"] for stage in result.manifest["stages"][1:] if not stage["cached"]]


def test_class_folders_verify_and_score_a_model_of_no_task(convert, pictures, capsys):
    result = convert("model.data=val", *NAMED)
    manifest = result.manifest
    figures = {key: manifest["accuracy"][key] for key in ("metric", "samples", "source", "result")}
    assert figures == {"metric": "top-1", "samples": 5, "source": 0.8, "result": 0.8}
    assert manifest["doubts"] == []
    assert "top-1 0.8 (source 0.8) on 5 samples in class folders" in capsys.readouterr().out
    assert not list(result.folder.glob("*.html"))
    page = Path(result.record.accuracy.page).read_text()
    assert page.count("data:image/jpeg") == 5
    assert "Label: green" in page


def test_data_counts_by_content_and_leaves_the_frozen_model_alone(convert, pictures):
    convert("model.data=val", *NAMED)
    shutil.move("val", "moved")
    assert redone(convert("model.data=moved", *NAMED, "benchmark.max_drop=0.5")) == []
    Image.new("RGB", (8, 8), "red").save("moved/red/2.png")
    result = convert("model.data=moved", *NAMED)
    assert redone(result) == ["convert", "benchmark"]
    assert result.manifest["accuracy"]["result"] == 1
    Path("moved/red/2.png").rename("moved/red/3.png")
    Path("moved/blue/2.png").rename("moved/green/0.png")  # the same bytes, in the same order
    assert convert("model.data=moved", *NAMED).manifest["accuracy"]["result"] == 0.8


def test_guesses_about_the_data_are_doubts(convert, pictures):
    result = convert("model.data=val", "strict=false")
    assert [doubt["kind"] for doubt in result.manifest["doubts"]] == ["pixel_scale", "class_order"]
    assert result.manifest["accuracy"]["result"] == 0.4  # blue, green, red is the wrong order
    with pytest.raises(TfzooError, match=r"(?s)question is open.*class_order"):
        convert("model.data=val", "model.image.scale=255")


def test_a_drop_past_the_limit_fails_the_job(convert, pictures, monkeypatch):
    right = StoredResult.__call__
    monkeypatch.setattr(StoredResult, "__call__", lambda *a: {"y:0": right(*a)["y:0"][:, ::-1]})
    words = ["model.data=val", *NAMED, "benchmark.runs=2"]
    with pytest.raises(TfzooError, match=r"dropped by 0\.4, and the limit is 0\.2"):
        convert(*words, out="out")
    failed = json.loads(Path("out/manifest.json").read_text())
    assert (failed["status"], failed["failed_stage"]) == ("failed", "benchmark")
    assert (failed["accuracy"]["source"], failed["accuracy"]["result"]) == (0.8, 0.4)
    assert failed["accuracy"]["differ_most"] == []
    assert convert(*words, "benchmark.max_drop=0.4").ok


@pytest.mark.parametrize(
    "arrays",
    [
        {"x:0": plain_pictures(0, 1, 2, 2), "labels": [0, 1, 2, 0]},
        {"x": plain_pictures(0, 1, 2, 2)[:, None], "labels": np.eye(3)[[0, 1, 2, 0]]},
        {"x": plain_pictures(0, 1, 2, 2).reshape(4, -1), "labels": [[0], [1], [2], [0]]},
        {"images": np.uint8(plain_pictures(0, 1, 2, 2)[:, 2:] * 255), "labels": [*COLOURS, "red"]},
    ],
)
def test_a_stack_is_read_as_people_save_it(classifier, tmp_path, arrays):
    np.savez_compressed(tmp_path / "val.npz", **arrays)
    accuracy = tfzoo.evaluate(classifier, tmp_path / "val.npz")
    assert (accuracy.samples, accuracy.result, accuracy.source) == (4, 0.75, 0.75)


def test_a_fixed_batch_is_filled(convert, tmp_path):
    np.savez(tmp_path / "val.npz", x=plain_pictures(0, 1, 2), labels=[0, 1, 1])
    result = convert(f"model.data={tmp_path}/val.npz", "model.data.limit=2", shape=(4, 8, 8, 3))
    assert (result.manifest["accuracy"]["samples"], result.manifest["accuracy"]["result"]) == (2, 1)


def test_without_labels_the_figure_is_agreement(convert, pictures):
    accuracy = convert("model.data=val/blue", "model.image.scale=255").manifest["accuracy"]
    assert (accuracy["labelled"], accuracy["result"], "source" in accuracy) == (False, 1, False)
    assert accuracy["summary"].startswith("agreement with the source: closeness 1, top-1 1")


def test_masks_are_scored_by_their_overlap(convert, tmp_path):
    labels = np.zeros((2, 8, 8), int)
    labels[1, :4], labels[1, 4:6], labels[1, 6:] = 1, 0, 255
    np.savez(tmp_path / "val.npz", x=plain_pictures(0, 1), labels=labels)
    accuracy = convert(f"model.data={tmp_path}/val.npz", build=tf.nn.relu).manifest["accuracy"]
    assert accuracy["metric"] == "mIoU"
    assert accuracy["result"] == pytest.approx((64 / 80 + 32 / 48) / 2)


def test_evaluate_prints_json_and_leaves_the_result_alone(classifier, pictures, capsys):
    before = {file: file.stat().st_mtime_ns for file in classifier.iterdir()}
    capsys.readouterr()
    assert main(["evaluate", str(classifier), "val", "--json", "--no-source"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["result"] == printed["accuracy"]["result"] == 0.8
    assert "source" not in printed
    assert printed["accuracy"]["differ_most"][0] == "red/2.png"
    assert main(["evaluate", str(classifier), "val", "channels=bgr", "--page", "p/a.html"]) == 0
    assert "top-1 0.4 (source 0.4)" in capsys.readouterr().out
    assert "Source" in Path("p/a.html").read_text()
    assert before == {file: file.stat().st_mtime_ns for file in classifier.iterdir()}


def test_a_limit_on_the_drop_needs_the_source(convert, pictures, capsys):
    words = [*NAMED, "benchmark.enabled=false"]
    evaluate = ["evaluate", str(convert(*words, cache="cache").folder), "val", "--max-drop", "0"]
    assert main(evaluate) == 0
    shutil.rmtree("cache/v1/frozen")
    assert main(evaluate) == main([*evaluate, "--no-source"]) == 1
    assert "Convert the model again" in capsys.readouterr().err
    convert(*words, cache="cache")
    assert main([*evaluate, "cache=cache"]) == 0


def test_evaluate_needs_the_cache_only_for_the_source(convert, pictures):
    result = convert(*NAMED, "benchmark.enabled=false", cache="cache")
    shutil.rmtree("cache")
    accuracy = tfzoo.evaluate(result, "val")
    assert (accuracy.result, accuracy.source) == (0.8, None)
    with pytest.raises(TfzooError, match=r"no labels .* source is not at hand"):
        tfzoo.evaluate(result, "val/red")


@pytest.mark.parametrize(
    ("file", "arguments", "message"),
    [
        ("val/red/3.png", [], "red/3.png as an image"),
        (
            "val/gren/1.png",
            [],
            "gren/1.png: Its class 'gren' is unknown to the model. Nearest: gre",
        ),
        (None, ["--limit", "0"], "at least 1"),
        (None, ["--page", "val/red/1.png"], "ends in .html"),
        (None, ["chanels=bgr"], "Nearest: channels"),
        (None, ["classes=[a,b]"], "has 3 classes, but `classes` names 2"),
        (None, ["scale=0"], "cannot be 0"),
    ],
)
def test_a_bad_sample_or_option_is_named(classifier, pictures, capsys, file, arguments, message):
    if file:
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_bytes(Path("val/red/1.png").read_bytes()[: 40 if "red" in file else None])
    assert main(["evaluate", str(classifier), "val", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_a_class_number_past_the_models_is_named(classifier, tmp_path):
    np.savez(tmp_path / "val.npz", x=plain_pictures(0, 1), labels=[1, 3])
    with pytest.raises(TfzooError, match=r"sample 1 of val\.npz: Its class 3 is unknown"):
        tfzoo.evaluate(classifier, tmp_path / "val.npz")


def test_a_path_and_a_mapping_merge(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "mine.yaml").write_text("data: val")

    def data(*words):
        return DataConfig.of(Composer([tmp_path]).compose(words).config.model.data)

    assert data("model=mine", "model.data.limit=3") == DataConfig("val", limit=3)
    assert data("model.data.limit=3", "model.data=a (é)/*") == DataConfig("a (é)/*", limit=3)
    assert data("model.data={path: a, root: b}") == DataConfig("a", "b")
    assert data("model=mine", "model.data=null") is None
    with pytest.raises(TfzooError, match=r"Nearest: model\.data\.limit"):
        data("model.data.limt=3")


def test_a_real_classifier_on_real_digits(tmp_path):
    case = Case("mnist_cnn_plain")
    model = case.model() | {"data": SHARED / "data/mnist_500.npz", "image": {"scale": 255}}
    result = tfzoo.convert(
        checkpoint=case.checkpoint(tmp_path), model=model, out=tmp_path / "o", cache=tmp_path / "c"
    )
    accuracy = result.manifest["accuracy"]
    assert (accuracy["samples"], accuracy["source"], accuracy["result"]) == (500, 0.99, 0.99)


@pytest.mark.parametrize(
    ("family", "metric", "least", "most"),
    [
        ("ssd", "mAP", 0.4, 1),
        ("openseq2seq", "CER", 0, 0.1),
        ("ugatit", "SSIM", 0.999, 1),
        pytest.param("faster_rcnn", "mAP", 0.4, 1, marks=pytest.mark.slow),
        pytest.param("mask_rcnn", "mask mAP", 0.4, 1, marks=pytest.mark.slow),
        pytest.param("centernet", "mAP", 0.4, 1, marks=pytest.mark.slow),
        pytest.param("avod", "loose 3D AP", 0.9, 1, marks=pytest.mark.slow),
    ],
)
def test_a_bundled_sample_shows_its_accuracy(tmp_path, family, metric, least, most):
    words = [f"model={family}", f"model.data={ZOO / family / 'data'}", "benchmark.runs=1"]
    result = tfzoo.convert(*words, out=tmp_path / "out", cache=tmp_path)
    assert result.manifest["verify"]["verdict"] == "passed"
    figure = next(f for f in result.manifest["accuracy"]["figures"] if f["metric"] == metric)
    assert least <= figure["result"] <= most
    assert figure["source"] in (None, pytest.approx(figure["result"], abs=1e-3))


def test_a_samples_data_is_scored_unasked_but_never_with_other_weights(tmp_path):
    words = ["model=ssd", "verify.enabled=false", "benchmark.runs=1"]
    places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
    assert tfzoo.convert(*words, **places).manifest["accuracy"]["samples"] == 8
    own = tfzoo.convert(*words, checkpoint=ZOO / "ssd/sample", **places)
    assert own.manifest["accuracy"] is None


@pytest.mark.slow
def test_blobs_are_emulated_on_as_many_samples_as_time_allows(convert, pictures):
    def build(x):
        return tf.reduce_mean(tf.nn.conv2d(x, np.eye(3, dtype="f")[None, None], 1, "SAME"), [1, 2])

    words = ["target=ir_myriad", "model.data=val", "benchmark.emulated_seconds=0", *NAMED]
    result = convert(*words, build=build)
    if not result.manifest["myriad"]["compiled"]:
        pytest.skip("there is no compiler for this platform")
    assert "2 of 5 samples in class folders, with the blobs emulated" in str(result.manifest)
    accuracy = tfzoo.evaluate(result, "val")
    assert (accuracy.emulated, accuracy.samples, accuracy.result) == (True, 5, 0.8)
