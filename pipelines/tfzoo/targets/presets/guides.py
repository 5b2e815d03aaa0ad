"""Writes the program and the section of the README that a device's result gets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.display import templates
from tfzoo.records.converted import Converted
from tfzoo.targets.presets.result import Head, Result
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.frame import Frame
from tfzoo_runtime.model import Description
from tfzoo_runtime.pictures.feeding import is_scaling_open, picture_port, size_of, takes_a_picture
from tfzoo_runtime.pictures.layout import MODES, Layout
from tfzoo_runtime.pictures.objects import MIN_SCORE
from tfzoo_runtime.scaling import known_scaling

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class _Feeding:
    """How the program makes the file's input of a picture."""

    tensor: str
    layout: Layout
    mode: str  # Pillow's
    height: int
    width: int
    mean: list[float] | None = None  # None where the file takes plain pixels
    scale: list[float] | None = None
    is_bgr: bool = False


def write_program(result: Result, head: Head | None, **facts: Any) -> None:
    """Writes a program for Python 3.6 and later that needs only the device's own library."""
    model, options = result.model, result.model.processing_options
    name, least = f"example_{model.runtime['device']}.py", options.get("min_score")
    is_detector = head is not None and head.kind == "objects"
    program = templates.render(
        _TEMPLATES / f"{name}.jinja",
        runtime=model.runtime,
        inputs=[port.tensor for port in model.inputs],
        feeding=_feeding(model),
        crop=options.get("crop", 1),
        keeps_aspect=options.get("fit") == "crop",
        head=head,
        min_score=least if least is not None else MIN_SCORE if is_detector else 0.5,
        **facts,
    )
    (model.folder / name).write_text(program, encoding="utf-8")


def readme_section(device: str, model: Description, record: Converted) -> str:
    return templates.render(
        _TEMPLATES / f"{device}.md.jinja",
        frame=Frame.of(model.runtime),
        argument="photo.jpg" if _feeding(model) else "inputs.npz",
        has_program=(model.folder / f"example_{device}.py").is_file(),
        detection_op=model.runtime.get("detection_op"),
        is_int8=record.precision == "int8",
        is_open=any(-1 in (port.shape or ()) for port in model.inputs),
    )


def _feeding(model: Description) -> _Feeding | None:
    """Returns None where the program takes an .npz file, as it would have to guess otherwise."""
    frame, options = Frame.of(model.runtime), model.processing_options
    if not (takes_a_picture(model) and tasks.entry_of(model.processing).reads_pictures):
        return None
    port = picture_port(model)
    layout = Layout.of(frame.shape if frame else port.shape)
    if layout is None or (not frame and is_scaling_open(model)):
        return None
    picture = (port.tensor, layout, MODES[layout.channels], *size_of(layout, options))
    if frame:
        return _Feeding(*picture)
    if not (model.processing or len(port.shape or ()) == 4):
        return None
    scaling = known_scaling(port, options, model.facts) if "float" in port.dtype else None
    mean, scale = (np.ravel(each).tolist() for each in scaling) if scaling else (None, None)
    return _Feeding(*picture, mean, scale, options.get("channels") == "bgr")
