"""Detectors in the form that the Object Detection API's exporter for TensorFlow 2 writes."""

import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors import ends
from tests.support.detectors import IMAGE, assert_found_again, assert_same, fix_named, picture
from tfzoo.analysis.families import fitting_family
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError

STYLE = ends.Style(size=32, loops=False)


class Detector(tf.Module):
    def __init__(self):
        rng = np.random.default_rng(0)
        self.kernel = tf.Variable(rng.normal(0, 0.1, (8, 8, 3, 7)).astype(np.float32))

    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 3], tf.uint8)], autograph=False)
    def detect(self, input_tensor):
        def preprocessed(image):
            batch = tf.cast(image, tf.float32)[tf.newaxis] * (2 / 255) - 1
            return tf.stack([tf.compat.v1.image.resize(tf.unstack(batch)[0], [32, 32])])[0]

        images = tf.map_fn(preprocessed, input_tensor, fn_output_signature=tf.float32)
        features = tf.nn.conv2d(images, self.kernel, 8, "SAME")
        encodings, logits = (
            tf.reshape(part, [1, 16, -1]) for part in (features[..., :4], features[..., 4:])
        )
        boxes = ends.decode(encodings, ends.grid_anchors(features, 8, [(12.0, 12.0)]) / 32)
        scores, window = ends.class_scores(STYLE, logits), tf.ones([1, 2])
        boxes, scores, classes, count = ends.suppress(
            STYLE, boxes[:, :, None], scores, window, tf.constant([16]), 2, 0.6
        )
        return {
            "detection_boxes": boxes,
            "detection_scores": scores,
            "detection_classes": classes + 1,
            "num_detections": tf.cast(count, tf.float32),
            "raw_detection_scores": tf.sigmoid(logits),
        }


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, detector = tmp_path_factory.mktemp("exported"), Detector()
    tf.saved_model.save(detector, str(folder / "saved_model"), detector.detect)
    tf.train.Checkpoint(model=detector).save(str(folder / "checkpoint/ckpt"))
    found = detector.detect(picture()[IMAGE])
    return folder, {f"{name}:0": value.numpy() for name, value in found.items()}


def test_it_becomes_one_blob_that_selects_the_boxes(convert, exported):
    folder, expected = exported
    result = convert("ssd", "oak", "model.detector.size=[96,96]", checkpoint=folder)
    assert fix_named(result, "detection_output")
    assert_found_again(tfzoo.load(result.folder)(picture()), expected, 0.01)


def test_its_image_goes_by_both_names(convert, exported):
    folder, expected = exported
    model = tfzoo.load(convert("ssd", "ir", checkpoint=folder).folder)
    assert_found_again(model(picture()), expected, 1e-4)
    assert_found_again(model({"input_tensor": picture()[IMAGE]}), expected, 1e-4)


class PeakDetector(tf.Module):
    """As CenterNet: it pads the image, swaps its channels, and lists a heat map's best peaks."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.kernel = tf.Variable(rng.normal(0, 0.05, (4, 4, 3, 4)).astype(np.float32))

    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 3], tf.uint8)], autograph=False)
    def detect(self, input_tensor):
        def preprocessed(image):
            resized = tf.compat.v1.image.resize(image, [32, 32], preserve_aspect_ratio=True)
            size = tf.shape(resized)[:2]
            widths = [[0, 32 - size[0]], [0, 32 - size[1]]]
            planes = [tf.pad(plane, widths) for plane in tf.unstack(resized, 3, axis=2)]
            padded = tf.ensure_shape(tf.stack(planes, 2), [32, 32, 3])[tf.newaxis]
            swapped = tf.stack(tf.unstack(padded, axis=3)[::-1], 3)
            return ((swapped - [100.0, 110.0, 120.0]) / [60.0, 70.0, 80.0])[0], size

        images, sizes = tf.map_fn(
            preprocessed,
            tf.cast(input_tensor, tf.float32),
            fn_output_signature=(tf.float32, tf.int32),
        )
        with tf.name_scope("center_net"):
            features = tf.nn.conv2d(images, self.kernel, 4, "SAME")
        heat = tf.sigmoid(features[..., :2] + np.linspace(-1, 1, 128).reshape(8, 8, 2))
        is_peak = tf.abs(heat - tf.nn.max_pool2d(heat, 3, 1, "SAME")) < 1e-6
        scores, places = tf.nn.top_k(tf.reshape(heat * tf.cast(is_peak, tf.float32), [1, -1]), 4)
        cells = tf.stack([places // 16, places // 2 % 8], -1)
        # EfficientDet's swish leaves an IdentityN, and RoIAlign's linspace broadcasts its ends.
        half = tf.nn.silu(tf.gather_nd(features[0, :, :, 2:], cells))
        half = tf.linspace(half, 4.0, 3)[1]
        centres = tf.cast(cells, tf.float32)
        corners = 4 * tf.concat([centres - half, centres + half], -1)
        return {
            "detection_boxes": corners / tf.cast(tf.tile(sizes, [1, 2]), tf.float32),
            "detection_scores": scores,
            "detection_classes": tf.cast(places % 2 + 1, tf.float32),
            "num_detections": tf.reduce_sum(tf.cast(scores > 0, tf.float32), 1),
        }


@pytest.fixture(scope="module")
def exported_peaks(tmp_path_factory):
    folder, detector = tmp_path_factory.mktemp("peaks"), PeakDetector()
    tf.saved_model.save(detector, str(folder / "saved_model"), detector.detect)
    found = detector.detect(picture(72, 96)[IMAGE])
    return folder, {f"{name}:0": value.numpy() for name, value in found.items()}


@pytest.mark.parametrize("target", ["onnx", "tflite", "ir", "ir_myriad"])
def test_a_detector_without_suppression_is_rebuilt(convert, exported_peaks, target):
    folder, expected = exported_peaks
    result = convert("centernet", target, "model.detector.size=[72,96]", checkpoint=folder)
    assert fix_named(result, "static_preprocessing")
    tolerance = 0.01 if target == "ir_myriad" else 1e-4
    assert_same(tfzoo.load(result.folder)(picture(72, 96)), expected, tolerance)


TWO_STAGES = ["FirstStageBoxPredictor/ClassHead/Conv2D", "mask_rcnn_keras_box_predictor/MatMul"]


@pytest.mark.parametrize(
    ("names", "family"),
    [
        (["BiFPN/node_00/Conv2D", "WeightSharedConvolutionalBoxPredictor/Conv2D"], "ssd"),
        (TWO_STAGES, "faster_rcnn"),
        ([*TWO_STAGES, "detection_masks"], "mask_rcnn"),
        (["center_net_hourglass_feature_extractor/Conv2D"], "centernet"),
    ],
)
def test_the_family_is_told_from_the_names_of_keras_layers(names, family):
    assert fitting_family([*names, "detection_boxes", "num_detections"]) == family


def test_suppression_for_a_tpu_is_refused_with_its_setting(convert, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([1, 8, 8, 3], tf.uint8)], autograph=False)
    def detect(input_tensor):
        rows = tf.reshape(tf.cast(input_tensor, tf.float32), [-1, 6]) * module.gain
        kept, count = tf.image.non_max_suppression_padded(
            rows[:, :4], rows[:, 4], 4, pad_to_max_output_size=True
        )
        rows = tf.gather(rows, kept)[tf.newaxis]
        return {
            "detection_boxes": rows[..., :4],
            "detection_scores": rows[..., 4],
            "detection_classes": rows[..., 5],
            "num_detections": tf.cast([count], tf.float32),
        }

    module = tf.Module()
    module.gain = tf.Variable(1 / 255)
    tf.saved_model.save(module, str(tmp_path / "saved_model"), detect)
    with pytest.raises(TfzooError, match=r"nested loops.*use_static_shapes"):
        convert("ssd", "onnx", checkpoint=tmp_path)
