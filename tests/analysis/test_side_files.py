"""The files beside a checkpoint, as people save them."""

import json

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.support import twins
from tfzoo.sources.preprocessor import read_options
from tfzoo.tf import tf

HALF = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
CENTRED = {"mean": 127.5, "scale": 127.5}
NAMES = {"0": "red", "1": "green", "2": "deep blue"}


def colours(divisor=1):
    x = twins.v1.placeholder(tf.float32, [None, None, None, 3], "x")
    kernel = twins.v1.get_variable("kernel", initializer=np.eye(3, dtype="f")[None, None])
    return tf.reduce_mean(tf.nn.conv2d(x / divisor, kernel, 1, "SAME"), [1, 2])


@pytest.mark.parametrize(
    ("saved", "options"),
    [
        (HALF | {"size": 224}, CENTRED | {"size": [224, 224]}),
        (HALF | {"do_rescale": False}, {"mean": 0.5, "scale": 0.5}),
        (HALF | {"do_normalize": False, "do_rescale": True}, {"mean": 0, "scale": 255}),
        ({"rescale_factor": 1 / 127.5, "rescale_offset": True}, CENTRED),
        (
            {"image_mean": [0.485, 0.456, 0.406], "image_std": 0.2, "size": 224, "crop_pct": 0.875},
            {"mean": [123.675, 116.28, 103.53], "scale": 51}
            | {"size": [224, 224], "crop": 0.875, "fit": "crop"},
        ),
        (
            {"size": {"height": 256, "width": 256}, "do_center_crop": True, "crop_size": 224},
            {"size": [224, 224], "crop": 0.875, "fit": "stretch"},
        ),
        ({"do_flip_channel_order": True}, {"channels": "bgr"}),
        ({"do_normalize": True, "sampling_rate": 16000}, {}),
    ],
)
def test_a_processors_fields_become_options(tmp_path, saved, options):
    (tmp_path / "p.json").write_text(json.dumps(saved), "utf-8-sig")
    assert read_options(tmp_path / "p.json") == options


@pytest.mark.parametrize(
    ("files", "labels", "note"),
    [
        ({"labels.txt": "\ufeffred\r\ngreen\r\ndeep blue\r\n\r\n"}, NAMES, "3 classes"),
        ({"labels.txt": "0 red\n1 green\n2 deep blue"}, NAMES, "3 classes"),
        ({"Labels.txt": "1:green\n0:red\n2:deep blue\n"}, NAMES, "3 classes"),
        ({"config.json": json.dumps({"id2label": dict(reversed(NAMES.items()))})}, NAMES, "3 cl"),
        ({"labels.txt": "red\ngreen\n"}, {}, "it names 2 classes"),
        ({"config.json": '{"id2label": {"0": '}, {}, "config.json is not used"),
        ({"preprocessor_config.json": '{"image_mean": 0, "image_std": 0}'}, {}, "cannot be 0"),
        ({"labels.txt": "a\nb\nc", "config.json": json.dumps({"id2label": NAMES})}, {}, "neither"),
    ],
)
def test_names_are_taken_only_where_they_fit(tmp_path, files, labels, note):
    prefix = twins.save(tmp_path, colours)
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    frozen = twins.frozen(prefix)
    assert frozen.metadata.labels == labels
    assert note in frozen.notes[-1]


def test_a_result_prepares_a_picture_as_the_latest_file_says(tmp_path):
    prefix, file = twins.save(tmp_path, colours), tmp_path / "preprocessor_config.json"
    picture = Image.new("RGB", (24, 8), "white")
    picture.paste("red", (8, 0, 16, 8))
    picture.save(tmp_path / "wide.png")
    square = {"size": {"shortest_edge": 4}, "do_center_crop": True, "crop_size": 4}
    for saved, expected in ((HALF, [1, 1 / 3, 1 / 3]), (HALF | square, [1, -1, -1])):
        file.write_text(json.dumps(saved))
        (prediction,) = tfzoo.predict(twins.convert(prefix, tmp_path), tmp_path / "wide.png")
        np.testing.assert_allclose(prediction.value["y:0"][0], expected, atol=1e-5)


def test_a_graph_that_scales_pixels_itself_does_not_get_them_scaled(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(HALF))
    assert twins.frozen(twins.save(tmp_path, lambda: colours(255))).metadata.source_options == {}
