"""A detector's outputs, for tests of their comparison."""

import numpy as np

from tfzoo.detector.boxes import from_centres

BOXES, SCORES, CLASSES = "detection_boxes:0", "detection_scores:0", "detection_classes:0"
COUNT, MASKS = "num_detections:0", "detection_masks:0"


def detections(count=30):
    rng = np.random.default_rng(0)
    return {
        BOXES: from_centres(rng.random((1, 30, 2)), rng.uniform(0.1, 0.3, (1, 30, 2))),
        SCORES: np.linspace(0.9, 0.1, 30)[None],
        CLASSES: rng.integers(1, 4, (1, 30)).astype(float),
        COUNT: np.array([count], float),
        MASKS: rng.random((1, 30, 4, 4)),
    }
