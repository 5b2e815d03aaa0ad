"""`target=oak` makes a blob of any image model that takes a camera's frames."""

import json
import tarfile

import numpy as np
import pytest

import tfzoo
from tests.support.graphs import conv, weights
from tests.targets.devices.models import (
    CLASSES,
    IMAGE,
    MEAN,
    SCALE,
    Source,
    as_frame,
    classifier,
    needs_compiler,
    photo,
)
from tfzoo.targets import toolchain
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.openvino import open_part

NO_BLOB = ("target.compile=false", "verify.enabled=false")


def manifest_of(result):
    return json.loads((result.folder / "manifest.json").read_text())


def device_part_on(result, frame):
    (part,) = manifest_of(result)["myriad"]["parts"]
    assert part["inputs"][0]["shape"] == list(frame.shape)
    (y,) = open_part(result.folder, {"model": part["model"], "place": "device"}, None)([frame])
    return y


def archive_of(result):
    (file,) = result.folder.glob("*.tar.xz")
    with tarfile.open(file) as archive:
        model = json.load(archive.extractfile("config.json"))["model"]
        blob = archive.extractfile(model["metadata"]["path"]).read()
    assert blob == (result.folder / "device_0.blob").read_bytes()
    return model


@needs_compiler
def test_the_blob_takes_planar_bgr_bytes_and_load_the_sources_tensor(camera, source):
    x = (photo() - MEAN) / SCALE
    expected = source(x)
    assert np.abs(source(x[..., ::-1]) - expected).max() > 0.05  # so a wrong order would show
    blob = tfzoo.load(camera.folder / "device_0.blob")
    assert [(p.dtype, p.shape) for p in blob.inputs] == [("uint8", [1, 3, 12, 16])]
    np.testing.assert_allclose(blob({"frame": as_frame(photo())})["y"], expected, atol=3e-3)
    for device in (None, "emulator"):
        np.testing.assert_allclose(tfzoo.load(camera, device)(x)["y:0"], expected, atol=3e-3)
    manifest = manifest_of(camera)
    assert (manifest["verify"]["verdict"], manifest["verify"]["ran"]) == ("passed", "blob")
    assert manifest["doubts"] == []


@needs_compiler
def test_load_refuses_values_that_no_pixel_gives(camera):
    with pytest.raises(TfzooError, match=r"x:0 takes values from -2 to 3\.3.*as in training"):
        tfzoo.load(camera)(photo().astype(np.float32))


@needs_compiler
def test_the_archive_describes_a_classifier(camera):
    model = archive_of(camera)
    (image,), (head,) = model["inputs"], model["heads"]
    assert (image["dtype"], image["shape"], image["layout"]) == ("uint8", [1, 3, 12, 16], "NCHW")
    assert image["preprocessing"]["dai_type"] == "BGR888p"
    assert (head["parser"], head["outputs"]) == ("ClassificationParser", ["y"])
    assert head["metadata"] == {"classes": CLASSES, "n_classes": 5, "is_softmax": True}


@needs_compiler
def test_the_archive_numbers_a_detectors_labels_as_its_blob_does(detector):
    (head,) = archive_of(detector)["heads"]
    assert head["parser"] == "SSD"
    assert head["metadata"]["classes"] == ["background", "rectangle", "ellipse"]


@needs_compiler
def test_the_archive_names_no_parser_for_a_sigmoids_scores(convert, as_classifier, tmp_path):
    source = Source(tmp_path, lambda x: tf.sigmoid(dense(tf.reduce_mean(conv(x, 8), [1, 2]))))
    assert archive_of(convert(source, "oak", *as_classifier))["heads"] == []


@needs_compiler
@pytest.mark.parametrize(
    ("classes", "activation", "threshold"),
    [
        (1, tf.sigmoid, 0.5),
        pytest.param(1, tf.identity, 0, marks=pytest.mark.slow),
        pytest.param(3, tf.nn.softmax, None, marks=pytest.mark.slow),
        (3, tf.identity, None),
    ],
)
def test_a_masks_class_is_the_blobs_best_plane(convert, tmp_path, classes, activation, threshold):
    source = Source(tmp_path, lambda x: activation(conv(tf.tanh(conv(x, 8)), classes)))
    result = convert(source, "oak", IMAGE, "model.task=segmentation")
    x = (photo() - MEAN) / SCALE
    scores = source(x)
    np.testing.assert_allclose(tfzoo.load(result, "emulator")(x)["y:0"], scores, atol=0.02)
    (head,) = archive_of(result)["heads"]
    blob = tfzoo.load(result.folder / "device_0.blob")
    planes = blob({"frame": as_frame(photo())})[head["outputs"][0]]
    assert (head["parser"], planes.shape) == ("SegmentationParser", (1, max(classes, 2), 12, 16))
    mask = scores.argmax(3) if classes > 1 else scores[..., 0] > threshold
    assert len(np.unique(mask)) > 1
    assert np.mean(planes.argmax(1) == mask) > 0.98


def dense(x):
    return tf.matmul(x, weights(x.shape[-1], 5))


GREY = "model.image={mean: 30, scale: 80}"
SQUARE = photo(1)[:, :, :12]
FORMS = {
    "channels first": (
        lambda x: classifier(tf.transpose(x, [0, 2, 3, 1])), (1, 3, 12, 16), tf.float32, [IMAGE],
        ((photo() - MEAN) / SCALE).transpose(0, 3, 1, 2), as_frame(photo()),
    ),
    "trained on bgr": (
        classifier, (1, 12, 16, 3), tf.float32, [IMAGE, "+model.processing_options.channels=bgr"],
        ((photo() - MEAN) / SCALE)[..., ::-1], as_frame(photo()),
    ),
    "a built-in batch": (
        lambda x: classifier(tf.reshape(x, [4, 12, 16, 3])),
        (4, 12, 16, 3), tf.float32, [IMAGE], (photo() - MEAN) / SCALE, as_frame(photo()),
    ),
    "no batch": (
        lambda x: classifier(x[None]), (12, 16, 3), tf.float32, [IMAGE],
        ((photo() - MEAN) / SCALE)[0], as_frame(photo()),
    ),
    "bytes": (
        lambda x: classifier(tf.cast(x, tf.float32) / 128), (None, 12, 16, 3), tf.uint8, [],
        photo(), as_frame(photo()),
    ),
    "grey": (
        classifier, (None, 12, 16, 1), tf.float32, [GREY],
        (photo(1) - 30.0) / 80, as_frame(photo(1)),
    ),
    "flat": (
        dense, (None, 144), tf.float32, [GREY],
        (SQUARE.reshape(1, -1) - 30.0) / 80, as_frame(SQUARE),
    ),
    "interleaved rgb, by its range": (
        classifier, (None, None, None, 3), tf.float32,
        [
            "model.inputs=[{tensor: x, shape: [1, 12, 16, 3], range: [-1, 1]}]",
            "target.image={channels: rgb, layout: interleaved}",
        ],
        photo() / 127.5 - 1, photo(),
    ),
    "left to the caller": (
        classifier, (None, 12, 16, 3), tf.float32,
        ["target.image={dtype: float16, normalise: false}"],
        photo() / 99, as_frame(photo() / 99),
    ),
}  # fmt: skip


@pytest.mark.parametrize(
    ("build", "shape", "dtype", "settings", "x", "frame"), FORMS.values(), ids=FORMS
)
def test_any_form_of_picture(convert, tmp_path, build, shape, dtype, settings, x, frame):
    source = Source(tmp_path, build, shape, dtype)
    result = convert(source, "oak", *settings, *NO_BLOB)
    expected = source(np.repeat(x, 4, axis=0))[:1] if shape[0] == 4 else source(x)
    limit = 5e-3 * np.abs(expected).max()
    np.testing.assert_allclose(device_part_on(result, frame), expected, atol=limit)
    np.testing.assert_allclose(tfzoo.load(result)(x)["y:0"], expected, atol=limit)
    manifest = manifest_of(result)
    takes_bytes = manifest["myriad"]["parts"][0]["inputs"][0]["dtype"] == "uint8"
    assert takes_bytes == (frame.dtype == np.uint8)
    assert manifest["doubts"] == []


def trained_on(mean, deviation):
    """A network whose first batch norm has seen values with these moments."""

    def build(x):
        kernel = weights(1, 1, 3, 16)
        moments = mean * kernel.sum((0, 1, 2)), deviation**2 * np.square(kernel).sum((0, 1, 2))
        features = tf.nn.conv2d(x, kernel, 1, "SAME")
        ones = np.ones(16, np.float32)
        normalised = tf.compat.v1.nn.fused_batch_norm(
            features, ones, 0 * ones, *moments, is_training=False
        )
        return classifier(normalised[0])

    return build


@pytest.mark.parametrize(
    ("build", "mean", "scale", "kinds"),
    [
        (lambda x: classifier(x / 255), 0, 1, []),
        (trained_on(0.45, 0.25), 0, 255, ["pixel_scale"]),
        (trained_on(0.0, 1.0), [123.675, 116.28, 103.53], [58.395, 57.12, 57.375], ["pixel_scale"]),
    ],
)
def test_the_graph_settles_the_scale_and_statistics_suggest_a_recipe(
    convert, tmp_path, build, mean, scale, kinds
):
    source = Source(tmp_path, build)
    result = convert(source, "oak", f"strict={not kinds}", *NO_BLOB)
    assert [doubt["kind"] for doubt in manifest_of(result)["doubts"]] == kinds
    expected = source((photo() - np.array(mean)) / scale)
    np.testing.assert_allclose(device_part_on(result, as_frame(photo())), expected, atol=5e-3)


@pytest.mark.parametrize(
    ("build", "shape", "settings", "told"),
    [
        (classifier, (None, 12, 16, 3), [], "(?s)Nothing tells how x:0.*model.image"),
        (conv, (None, None, None, 3), [IMAGE], r"shape: \[1, 224, 224, 3\]"),
        (dense, (None, 10), [GREY], "grey or RGB pictures.*target=ir_myriad"),
        (classifier, (None, 12, 16, 1), [IMAGE], "is grey"),
        (
            classifier,
            (None, 12, 16, 1),
            ["model.processing=speech"],
            "the task speech takes other",
        ),
        (
            classifier,
            (1, 12, 16, 3),
            [IMAGE, "model.inputs=[{tensor: x, range: [0, 255]}]"],
            "its `range` it has 0 to 255",
        ),
    ],
)
def test_what_cannot_be_known_is_asked_for(convert, tmp_path, build, shape, settings, told):
    with pytest.raises(TfzooError, match=told):
        convert(Source(tmp_path, build, shape), "oak", *settings, *NO_BLOB)


def test_real_inputs_that_contradict_the_scaling_are_refused(convert, source, tmp_path):
    np.savez(tmp_path / "real.npz", **{"x:0": photo().astype(np.float32)})
    with pytest.raises(TfzooError, match=r"from -2 to 3\.3, but in .*real\.npz"):
        convert(source, "oak", IMAGE, f"verify.inputs={tmp_path / 'real.npz'}", *NO_BLOB)


def test_without_a_compiler_the_whole_command_is_given(convert, source, monkeypatch):
    monkeypatch.setattr(toolchain, "platform_has_toolchain", lambda: False)
    result = convert(source, "oak", IMAGE, "target.shaves=5", "verify.enabled=false")
    (note,) = [each for each in manifest_of(result)["notes"] if "No blob" in each]
    command = note.split("`")[1]
    assert "'MYRIAD_NUMBER_OF_SHAVES 5'" in command
    assert "'MYRIAD_ENABLE_MX_BOOT NO' > device_0.conf" in command
    assert command.endswith("-m device_0.xml -c device_0.conf -ip U8 -op FP16 -o device_0.blob")
    assert command in (result.folder / "README.md").read_text()
    assert not list(result.folder.glob("*.tar.xz"))
