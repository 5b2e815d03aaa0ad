"""The manifest's words for what replaced a detector's pre- and post-processing."""

import numpy as np

from tfzoo.detector.description import Detector, Round
from tfzoo.detector.errors import NotUnderstood
from tfzoo.passes.base import Report
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input, split_name


def report_image(detector: Detector, source_image: Input, report: Report, more: str = "") -> None:
    """Records the preprocessing, and any size that is now fixed where the source left it open."""
    steps = detector.preprocessing
    text = "The image is resized to {} x {}".format(*steps.resized)
    if steps.padded != steps.resized:
        text += ", padded to {} x {}".format(*steps.padded)
    mean, scale = numbers(-steps.offset / steps.gain), numbers(1 / steps.gain)
    text += f" and normalised with mean {mean} and scale {scale}."
    last_node, _ = split_name(steps.result)
    report.fixed([last_node], text + more, name="static_preprocessing", exact=True)
    _, height, width, _ = detector.image.shape or [-1] * 4
    if height >= 0 and -1 in (source_image.shape or [-1])[1:]:
        report.note(
            "This detector's layers follow the image's size, so the result takes "
            f"{height} x {width} only. Choose another with model.detector.size."
        )


def settings_of(suppression: Round) -> str:
    settings = suppression.settings
    text = (
        f"Classes: {suppression.classes}. Scores above {settings.score_threshold:.3g}, IoU up to "
        f"{settings.iou:.3g}, at most {settings.per_class} boxes a class "
        f"and {settings.total} in all."
    )
    if settings.window:
        text += f" Boxes are clipped {'before' if settings.clip_first else 'after'} suppression."
    return text


def numbers(values: np.ndarray) -> str:
    texts = [f"{value + 0:.5g}" for value in values]  # adding 0 turns -0.0 into 0.0
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"


def kept_as_it_is(reason: NotUnderstood) -> str:
    return f"The detector's own pre- and post-processing are kept, because {reason}."


def no_static_detector(reason: NotUnderstood) -> TfzooError:
    return TfzooError(
        f"This detector cannot have static shapes, because {reason}. "
        "Leave target.static_shapes out."
    )


def export_without_tiles(reason: NotUnderstood) -> TfzooError:
    return TfzooError(
        f"This detector cannot be converted, because {reason}. In pipeline.config, set "
        "use_static_shapes to false in batch_non_max_suppression, and export it again. "
        "It needs no new training."
    )
