"""Labelled data answers the questions that it clearly can, and no others."""

import json

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.support import twins
from tests.support.questions import answers_in
from tests.support.tiny import manifest_in
from tests.support.twins import v1
from tfzoo.cli import main
from tfzoo.tf import tf

NAMES = ["sand", "moss", "rust", "dusk"]  # in the model's order, which is not the sorted one
COLOURS = np.float32([[140, 135, 130], [190, 160, 130], [240, 185, 130], [70, 130, 110]])
CLASSES = f"model.processing_options.classes=[{','.join(NAMES)}]"
CENTRED = COLOURS / 127.5 - 1


def nearest(prototypes):
    """The class is that of the prototype nearest to the picture's mean, so the scale matters."""

    def build():
        mean = tf.reduce_mean(v1.placeholder(tf.float32, [None, 8, 8, 3], "x"), [1, 2])
        centres = v1.get_variable("centres", initializer=np.float32(prototypes))
        return 2 * tf.matmul(mean, centres, transpose_b=True) - tf.reduce_sum(centres**2, 1)

    return build


def photographed(folder, each=10, names=NAMES):
    rng = np.random.default_rng(0)
    for name, colour in zip(names, COLOURS, strict=True):
        (folder / "val" / name).mkdir(parents=True)
        for number in range(each):
            pixels = np.uint8(colour + rng.uniform(-9, 9, (8, 8, 3)))
            Image.fromarray(pixels).save(folder / "val" / name / f"{number}.png")
    return f"model.data={folder / 'val'}"


def convert(folder, build, *words, target="frozen_pb", **options):
    prefix = folder / "model.ckpt" if build is None else twins.save(folder, build)
    words = ["model.task=classification", *words]
    return twins.convert(prefix, folder, target, *words, benchmark={"runs": 1}, **options)


def proved(result):
    return {proof["kind"]: proof["answer"]["meaning"] for proof in result.manifest["proofs"]}


def test_the_scale_the_channels_and_the_classes_are_proved_together(tmp_path, capsys):
    data = photographed(tmp_path)
    result = convert(tmp_path, nearest(COLOURS[:, ::-1] - [103.939, 116.779, 123.68]), data)
    assert proved(result) == {
        "class_order": "as the model predicts them",
        "pixel_scale": "less ImageNet's mean",
        "channel_order": "BGR, as OpenCV and Caffe read pictures",
    }
    assert (result.manifest["doubts"], result.manifest["accuracy"]["result"]) == ([], 1)
    assert "less ImageNet's mean: top-1 1 on 40 samples" in capsys.readouterr().out
    (prediction,) = tfzoo.predict(result, tmp_path / "val/rust/0.png")
    assert prediction.value.best[0].label == "rust"

    again = convert(tmp_path, None, data)
    assert (again.record.all_cached, again.manifest["proofs"]) == (True, result.manifest["proofs"])
    assert len(list((tmp_path / "cache").glob("*/frozen/*"))) == 1


def test_a_camera_and_int8_take_the_winner(tmp_path):
    data = photographed(tmp_path, each=12)
    words = data, CLASSES, "target.compile=false"
    camera = convert(tmp_path, nearest(CENTRED), *words, target="oak")
    assert tfzoo.load(camera).pixels["x:0"].bounds() == (-1, 1)
    int8 = convert(tmp_path, None, data, CLASSES, "target.precision=int8", target="onnx")
    assert tfzoo.load(int8)(np.tile(CENTRED[:, None, None], (1, 8, 8, 1))[1:2])["y:0"].argmax() == 1


def test_bgr_is_noticed_where_nothing_was_asked(tmp_path):
    words = photographed(tmp_path), CLASSES, "model.image={mean: 127.5, scale: 127.5}"
    result = convert(tmp_path, nearest(CENTRED[:, ::-1]), *words)
    assert tfzoo.load(result).processing_options["channels"] == "bgr"


def test_averaged_weights_win_where_they_do_better(tmp_path):
    def build():
        y = nearest(CENTRED)()
        (centres,) = v1.trainable_variables()
        v1.train.ExponentialMovingAverage(0.9).apply([centres])
        return y

    with twins.legacy_graph(), v1.Session() as session:
        tf.identity(build(), "y")
        session.run(v1.global_variables_initializer())
        v1.trainable_variables()[0].load(CENTRED[[1, 2, 3, 0]], session)
        v1.train.Saver().save(session, str(tmp_path / "model.ckpt"))
    result = convert(tmp_path, None, photographed(tmp_path), CLASSES)
    assert result.manifest["proofs"][0]["answer"]["values"] == {"model.weights": "ema"}
    accuracy = tfzoo.evaluate(result, tmp_path / "val")
    assert (accuracy.result, accuracy.source) == (1, 1)


def test_too_few_samples_leave_every_question_open_at_once(tmp_path):
    data = photographed(tmp_path, each=1)
    with pytest.raises(tfzoo.TfzooError, match="2 questions") as stop:
        convert(tmp_path, nearest(CENTRED), data)
    manifest = manifest_in(tmp_path / "out")
    assert [sorted(each) for each in manifest["doubts"]] == [["cure", "kind", "text"]] * 2
    answers = answers_in(str(stop.value))
    assert list(answers) == ["pixel_scale", "class_order"]
    result = convert(tmp_path, None, data, *answers["pixel_scale"][1], CLASSES)
    assert (result.manifest["doubts"], result.manifest["accuracy"]["result"]) == ([], 1)


def test_a_tie_is_asked_with_its_figures_however_confident_one_side_is(tmp_path):
    def by_direction():
        """Any factor on the pixels gives the same class, and a larger one a surer score."""
        mean = tf.reduce_mean(v1.placeholder(tf.float32, [None, 8, 8, 3], "x"), [1, 2])
        directions = COLOURS / np.linalg.norm(COLOURS, axis=1, keepdims=True)
        return mean @ v1.get_variable("directions", initializer=directions.T)

    with pytest.raises(tfzoo.TfzooError, match=r"(?s)0 to 1: top-1 1 on 40.*0 to 255: top-1 1 on"):
        convert(tmp_path, by_direction, photographed(tmp_path), CLASSES)


def test_the_best_of_the_wrong_recipes_is_no_proof(tmp_path):
    prototypes = CENTRED + np.float32([[0], [0], [9], [9]])
    with pytest.raises(tfzoo.TfzooError, match="None is clearly right"):
        convert(tmp_path, nearest(prototypes), photographed(tmp_path), CLASSES)


def test_evaluate_proves_or_asks_and_takes_the_same_settings(tmp_path, capsys):
    result = convert(tmp_path, nearest(CENTRED))
    names = ["no", "010", "it's", "1.10"]
    photographed(tmp_path, names=names)
    words = ["evaluate", str(result.folder), str(tmp_path / "val"), "--json"]
    capsys.readouterr()
    assert main(words) == 0
    assert json.loads(capsys.readouterr().out)["result"] == 1
    assert main([*words, "--limit=4"]) == 1
    answers = answers_in(capsys.readouterr().err)
    assert main([*words, "--limit=4", *answers["pixel_scale"][1], *answers["class_order"][0]]) == 0
    assert main([*words, "--limit=4", "strict=false"]) == 0
