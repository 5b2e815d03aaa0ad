"""Runs a result on a picture, and words what it finds."""

from __future__ import annotations

from pathlib import Path

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.model import Model
from tfzoo_runtime.pictures import feeding
from tfzoo_runtime.pictures.class_names import class_names
from tfzoo_runtime.pictures.classes import classes_in
from tfzoo_runtime.pictures.files import read_image
from tfzoo_runtime.pictures.objects import MIN_SCORE, Detections, detections_in


def run_on_picture(model: Model, file: Path) -> tuple[Arrays, list[str]]:
    """Returns the outputs, and a line for each class or box of a classifier or a detector."""
    picture = read_image(file)
    is_detector = model.processing == "detection"
    usual = feeding.PIXEL_RANGE if is_detector else feeding.UNIT_RANGE
    outputs = model(feeding.feeds_for(model, picture, usual))
    if is_detector:
        found = detections_in(outputs, picture.size, class_names(model, first=1))
        min_score = model.processing_options.get("min_score", MIN_SCORE)
        lines = [str(each) for each in Detections(found, min_score, picture.size).confident]
        return outputs, lines or [f"No score reaches {min_score:g}."]
    if model.processing == "classification":
        best = classes_in(model, outputs).confident
        return outputs, [f"{each.score:.3f}  {each.label}" for each in best]
    return outputs, []
