"""The pre- and post-processing that the exporter would add, for one image at a time."""

import numpy as np

from tfzoo.detector.reading.preprocessing import Preprocessing, Resize
from tfzoo.detector.tensorflow.image import preprocessed
from tfzoo.detector.training.pipeline import Normalisation, Resizing, ScoreFunction
from tfzoo.graph import Tensor
from tfzoo.graph.builder import Builder


def preprocess(add: Builder, image: Tensor, resizing: Resizing, norm: Normalisation) -> Tensor:
    steps = Preprocessing(
        result="",
        resize=Resize(resizing.op, False, False, to_fixed_size=resizing.image is None),
        resized=resizing.resized,
        padded=resizing.padded,
        gain=np.full(3, 1 / norm.scale),
        offset=-np.divide(norm.mean, norm.scale),
        padding=np.array(resizing.padding),
    )
    return preprocessed(add, image, steps, as_exported=True)


def class_scores(add: Builder, logits: Tensor, function: ScoreFunction) -> Tensor:
    """Returns scores [1, n, classes] for logits [1, n, labels]."""
    if function.head_op != "Identity":
        logits = add(function.head_op, logits)
    scores = add(function.op, add("RealDiv", logits, function.logit_scale))
    first = int(function.has_background)
    return add("Slice", scores, [0, 0, first], [-1, -1, -1])


def name_outputs(add: Builder, found: dict[str, Tensor], masks: Tensor | None = None) -> None:
    outputs = {
        "detection_boxes": found["boxes"],
        "detection_scores": found["scores"],
        "detection_classes": add("Add", found["classes"], 1.0),
        "num_detections": add.cast(found["count"], np.float32),
        "detection_masks": masks,
    }
    for name, tensor in outputs.items():
        if tensor is not None:
            add.graph.add("Identity", name, [tensor])
