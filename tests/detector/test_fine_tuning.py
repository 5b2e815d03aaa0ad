"""The manual's page on fine-tuning is run by test_docs.py. These check what it relies on."""

import numpy as np
import pytest

import tfzoo
from scripts.samples.detectors.ends import BOX_SCALES, Style
from tests.support.detectors import IMAGE, assert_found_again, assert_same, picture, sample
from tfzoo.detector.boxes import decode
from tfzoo.tf import tf

TWO = {IMAGE: np.concatenate([picture(seed=seed)[IMAGE] for seed in (5, 6)])}


def loaded(result):
    model = tf.saved_model.load(str(result.folder))
    return model, [variable for variable in model.variables if variable.trainable]


def call(model, signature, feeds=TWO):
    return model.signatures[signature](image_tensor=tf.constant(feeds[IMAGE]))


def as_tensors(outputs):
    return {f"{key}:0": value.numpy() for key, value in outputs.items()}


@pytest.fixture(scope="module", params=["ssd", pytest.param("mask_rcnn", marks=pytest.mark.slow)])
def family(request):
    return request.param


@pytest.fixture(scope="module")
def trainable(convert, family):
    return convert(family, "saved_model", "target.variables=true")


def test_it_still_detects_what_the_source_does_in_a_batch(convert, family, trainable):
    expected = tfzoo.load(convert(family, "frozen_pb").folder)(TWO)
    assert_same(tfzoo.load(trainable.folder)(TWO), expected)
    untrained = convert(family, "frozen_pb", checkpoint=trainable.folder)
    assert_same(tfzoo.load(untrained.folder)(TWO), expected)


def test_the_heads_are_those_behind_the_detections(trainable):
    model, _ = loaded(trainable)
    heads, found = call(model, "training"), call(model, "serving_default")
    for image in range(2):
        logits, encodings, boxes, anchors = (
            heads[key][image].numpy()
            for key in ("class_logits", "box_encodings", "boxes", "anchors")
        )
        scores = (tf.nn.softmax if "mask_logits" in heads else tf.sigmoid)(logits).numpy()[:, 1:]
        row, label = np.unravel_index(scores.argmax(), scores.shape)
        if boxes.ndim == 3:
            encodings, boxes = encodings[:, label], boxes[:, label]
        assert scores.max() == pytest.approx(float(found["detection_scores"][image, 0]), abs=1e-5)
        np.testing.assert_allclose(
            boxes[row].clip(0, 1), found["detection_boxes"][image, 0], 0, 1e-5
        )
        np.testing.assert_allclose(decode(encodings, anchors, np.array(BOX_SCALES)), boxes, 0, 1e-5)
    if "mask_logits" in heads:
        np.testing.assert_allclose(
            tf.sigmoid(heads["mask_logits"]), found["detection_masks"], 0, 1e-6
        )


def test_the_heads_reach_every_weight(trainable):
    model, weights = loaded(trainable)
    with tf.GradientTape() as tape:
        loss = sum(tf.reduce_mean(head**2) for head in call(model, "training").values())
    assert all(np.abs(gradient).max() > 0 for gradient in tape.gradient(loss, weights))


@pytest.mark.parametrize("output", ["detection_scores", "detection_boxes"])
def test_a_detections_gradient_is_its_slope(convert, output):
    model, weights = loaded(convert("ssd", "saved_model", "target.variables=true"))

    def best():
        return tf.reduce_sum(call(model, "serving_default")[output][:, 0])

    with tf.GradientTape() as tape:
        before = best()
    gradients = tape.gradient(before, weights, unconnected_gradients="zero")
    change = 5e-5
    step = change / tf.linalg.global_norm(gradients) ** 2
    for variable, gradient in zip(weights, gradients, strict=True):
        variable.assign_sub(step * gradient)
    assert float(before - best()) == pytest.approx(change, rel=0.1)


def test_what_is_saved_after_training_reaches_the_blob(convert, family, trainable, tmp_path):
    model, weights = loaded(trainable)
    old = call(model, "serving_default", picture())
    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_max(call(model, "training", picture())["class_logits"][..., 1:])
        gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, weights, None, "zero"), 1)
        for variable, gradient in zip(weights, gradients, strict=True):
            variable.assign_sub(0.03 * gradient)
    new = as_tensors(call(model, "serving_default", picture()))
    assert np.abs(new["detection_scores:0"] - old["detection_scores"]).max() > 0.06
    tf.saved_model.save(model, str(tmp_path / "tuned"))

    camera = convert(family, "oak", checkpoint=tmp_path / "tuned", blob=True)
    blob = tfzoo.load(camera.folder, device="emulator")
    assert_found_again(blob(picture()), new, 0.02)
    assert blob.facts["labels"] == {"1": "rectangle", "2": "ellipse"}
    graph = f"model.graph={sample(family) / 'model.ckpt.meta'}"
    in_old_graph = convert(family, "frozen_pb", graph, checkpoint=tmp_path / "tuned")
    assert_same(tfzoo.load(in_old_graph.folder)(picture()), new)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "style"),
    [
        ("ssd", Style(clip_first=True, softmax=True)),
        ("ssd", Style(combined=True)),
        ("mask_rcnn", Style(clip_first=True, longest=128)),
    ],
)
def test_other_exporters_forms_come_round_too(convert, export, kind, style, tmp_path):
    source = export(kind, style)
    model, weights = loaded(
        convert(kind, "saved_model", "target.variables=true", checkpoint=source)
    )
    for signature in model.signatures:
        with tf.GradientTape() as tape:
            loss = sum(
                tf.reduce_mean(each**2) for each in call(model, signature, picture()).values()
            )
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        assert 0 < tf.linalg.global_norm(gradients) < np.inf
    tf.saved_model.save(model, str(tmp_path / "tuned"), model.signatures)
    again = tfzoo.load(convert(kind, "ir", checkpoint=tmp_path / "tuned").folder)
    assert_found_again(
        again(picture()), as_tensors(call(model, "serving_default", picture())), 1e-3
    )
