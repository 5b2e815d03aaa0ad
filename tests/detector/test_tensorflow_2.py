"""An SSD in the form that the Object Detection API's exporter for TensorFlow 2 writes."""

import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors import ends
from tests.support.detectors import IMAGE, assert_found_again, fix_named, picture
from tfzoo.tf import tf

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
