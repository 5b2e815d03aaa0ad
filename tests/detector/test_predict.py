import re

import numpy as np
from PIL import Image

from scripts.samples.detectors.networks import CLASSES
from scripts.samples.detectors.training import make_scene
from tfzoo.cli.predict import main
from tfzoo_runtime.overlap import iou


def test_predict_lists_and_draws_boxes_labels_and_masks(convert, tmp_path, capsys, monkeypatch):
    result, scene = convert("mask_rcnn", "ir"), make_scene(np.random.default_rng(5), 300)
    Image.fromarray(scene.image).save(tmp_path / "shapes.png")
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    assert main([str(result.folder), "shapes.png"]) == 0

    first = re.search(r"[01]\.\d+ +(\w+) +x (\d+)-(\d+) +y (\d+)-(\d+)", capsys.readouterr().out)
    left, right, top, bottom = map(int, first.groups()[1:])
    overlap = iou(scene.boxes, np.array([top, left, bottom, right]) / 300)
    assert overlap.max() > 0.6
    assert first[1] == CLASSES[scene.labels[overlap.argmax()] - 1]
    changed = (np.asarray(Image.open("shapes.predicted.png")) != scene.image).any(axis=2)
    assert changed[bottom, left:right].all()  # the box
    assert changed[(top + bottom) // 2, (left + right) // 2]  # the mask
    assert changed.mean() < 0.6
