"""The manifest's entries for what replaced a detector's pre- and post-processing."""

import numpy as np

from tfzoo.ports import split_name
from tfzoo.records.fix import Fix
from tfzoo.targets.openvino.detector.selection import candidates_per_class
from tfzoo.targets.openvino.options import ImageConfig
from tfzoo.tasks.detection.description import Detector
from tfzoo.tasks.detection.heads import Heads
from tfzoo.tasks.detection.preprocessing import Preprocessing
from tfzoo.tasks.detection.suppression import Settings


def replacements(detector: Detector, form: ImageConfig | None) -> list[Fix]:
    """Returns the entries. `form` is how the blob takes its image, where there is a blob."""
    steps = detector.preprocessing
    last_node, _ = split_name(steps.result)
    entries = [Fix.exact("static_preprocessing", [last_node], _image(steps, form))]
    for each in detector.rounds:
        detail = _suppression(each.settings, each.classes)
        if isinstance(each.reads, Heads):
            detail += _differences(each.reads, each.settings, each.classes)
            entries.append(Fix("detection_output", each.source_nodes, True, detail))
        else:
            entries.append(Fix.exact("static_suppression", each.source_nodes, detail))
    return entries


def _numbers(values: np.ndarray) -> str:
    texts = [f"{value + 0:.5g}" for value in values]  # adding 0 turns -0.0 into 0.0
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"


def _image(steps: Preprocessing, form: ImageConfig | None) -> str:
    text = "The image is resized to {} x {}".format(*steps.resized)
    if steps.padded != steps.resized:
        text += ", padded to {} x {}".format(*steps.padded)
    mean, scale = _numbers(-steps.offset / steps.gain), _numbers(1 / steps.gain)
    text += f" and normalised with mean {mean} and scale {scale}."
    if form is not None:
        state = "as plain pixels" if form.normalise else "already normalised"
        text += f" The blob takes it {state}: {form.dtype}, {form.channels.upper()}, {form.layout}."
    return text


def _suppression(settings: Settings, classes: int) -> str:
    text = (
        f"Classes: {classes}. Scores above {settings.score_threshold:.3g}, IoU up to "
        f"{settings.iou:.3g}, at most {settings.per_class} boxes a class "
        f"and {settings.total} in all."
    )
    if settings.window:
        text += f" Boxes are clipped {'before' if settings.clip_first else 'after'} suppression."
    return text


def _differences(heads: Heads, settings: Settings, classes: int) -> str:
    differences = []
    candidates = candidates_per_class(heads, classes, settings)
    if candidates < len(heads.anchors):
        differences.append(f"only the {candidates} best boxes of each class enter suppression")
    if settings.drop_empty:
        differences.append("a box wholly outside the image takes up a row, which the host drops")
    if settings.per_class < settings.total:
        differences.append(f"so does a class's box beyond its {settings.per_class} best")
    text = f" {len(heads.anchors)} anchors, box coder scales {_numbers(heads.scales)}."
    if differences:
        text += f" Unlike the source, {'; '.join(differences)}. The end of the list may differ."
    return text
