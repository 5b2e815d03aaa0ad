"""`target=android`. TFZOO_MEDIAPIPE names a Python with Pillow and mediapipe 0.10.21.

Later releases of mediapipe send usage logs.
"""

import os
import subprocess
import zipfile

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import tfzoo
from tests.support.graphs import conv, weights
from tests.targets.devices.models import CLASSES, Source, classifier
from tests.targets.presets.models import (
    CENTRED,
    SCENE,
    SEGMENTING,
    SSD_DATA,
    assert_prints,
    pictures,
    predicted,
    segmenter,
)
from tfzoo.targets.presets.byte_inputs import ByteQuantiser
from tfzoo.tf import tf

MEDIAPIPE = os.environ.get("TFZOO_MEDIAPIPE")
needs_mediapipe = pytest.mark.skipif(not MEDIAPIPE, reason="TFZOO_MEDIAPIPE is not set")
CLASSIFYING, INT8 = "model.task=classification", "target.precision=int8"
BGR = "+model.processing_options.channels=bgr"
LAYOUTS = {
    "plain": (classifier, (None, 12, 16, 3), tf.float32, [CENTRED]),
    "planar BGR": (
        lambda x: classifier(tf.transpose(x, [0, 2, 3, 1])),
        (None, 3, 12, 16),
        tf.float32,
        ["model.image={mean: [120, 90, 30], scale: [60, 50, 90]}", BGR],
    ),
    "flat grey": (lambda x: tf.nn.softmax(x @ weights(144, 5)), (None, 144), tf.float32, [CENTRED]),
    "BGR bytes": (
        lambda x: classifier(tf.cast(x, tf.float32) / 99),
        (1, 12, 16, 3),
        tf.uint8,
        [BGR],
    ),
}


def labels_in(result):
    with zipfile.ZipFile(result.folder / "model.tflite") as archive:
        return archive.read("labels.txt").decode().splitlines()


def input_of(result):
    return Interpreter(str(result.folder / "model.tflite")).get_input_details()[0]


def assert_mediapipe_agrees(result, file, *tolerances):
    command = [MEDIAPIPE, "-E", result.folder / "example_android.py", file]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines()
    assert_prints(lines, predicted(result, file), *tolerances)


@pytest.fixture(scope="module", params=LAYOUTS)
def in_any_layout(request, convert, tmp_path_factory):
    build, shape, dtype, settings = LAYOUTS[request.param]
    source = Source(tmp_path_factory.mktemp("layout"), build, shape, dtype)
    return convert(source, "android", CLASSIFYING, *settings)


@pytest.fixture(scope="module")
def quantised(convert, source, as_classifier, data):
    return convert(source, "android", *as_classifier, *data, INT8)


def test_the_file_takes_one_rgb_picture(in_any_layout):
    assert in_any_layout.manifest["verify"]["verdict"] == "passed"
    batch, _, _, channels = input_of(in_any_layout)["shape_signature"]
    assert (batch, channels) == (1, 3)
    assert b"TFLITE_METADATA" in (in_any_layout.folder / "model.tflite").read_bytes()


def test_int8_takes_bytes_and_holds_the_labels(quantised):
    assert input_of(quantised)["dtype"] == np.uint8
    assert labels_in(quantised) == CLASSES


def test_int8_takes_bytes_also_where_the_first_layer_stays_in_float(
    convert, source, data, monkeypatch
):
    def all_but_the_first(self, folder):
        self.write(self.network.layers[1:], folder)

    monkeypatch.setattr(ByteQuantiser, "write_full_integer", all_but_the_first)
    result = convert(source, "android", CENTRED, *data, INT8, "target.max_size_share=1")
    assert input_of(result)["dtype"] == np.uint8
    values = pictures(1) / 127.5 - 1
    np.testing.assert_allclose(tfzoo.load(result)(values)["y:0"], source(values), atol=0.03)


def test_it_asks_how_the_model_takes_pixels(convert, source):
    with pytest.raises(tfzoo.TfzooError, match=r"model\.image\.mean"):
        convert(source, "android", CLASSIFYING)


def test_a_mask_of_numbers_is_refused_with_its_scores_as_the_cure(convert, tmp_path):
    source = Source(tmp_path, lambda x: tf.argmax(tf.identity(conv(x, 3), "scores"), 3))
    with pytest.raises(
        tfzoo.TfzooError, match=r"(?s)ImageSegmenter takes only.*outputs=\[scores:0\]"
    ):
        convert(source, "android", *SEGMENTING)


@pytest.mark.slow
def test_mask_rcnn_must_leave_its_masks_out(convert):
    with pytest.raises(tfzoo.TfzooError, match=r"gives detection_masks:0\. Give 'model.outputs"):
        convert(None, "android", "model=mask_rcnn")


@pytest.mark.slow
@needs_mediapipe
class TestInMediaPipe:
    def test_any_layout(self, in_any_layout, photo):
        assert_mediapipe_agrees(in_any_layout, photo, 0.01)

    def test_int8(self, quantised, photo):
        assert_mediapipe_agrees(quantised, photo, 0.02)

    @pytest.mark.parametrize("precision", ["float32", "float16", "int8"])
    def test_a_segmenter(self, convert, data, photo, tmp_path, precision):
        settings = *SEGMENTING, *data, f"target.precision={precision}"
        result = convert(Source(tmp_path, segmenter), "android", *settings)
        assert_mediapipe_agrees(result, photo, 0.02)

    @pytest.mark.parametrize(
        "settings", [["model=ssd"], ["model=ssd", INT8, *SSD_DATA], ["model=faster_rcnn"]]
    )
    def test_a_detector(self, convert, settings):
        assert_mediapipe_agrees(convert(None, "android", *settings), SCENE, 0.02)
