"""A KITTI frame to AVOD's inputs, and AVOD's outputs to labelled 3D boxes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfzoo import console
from tfzoo.errors import TfzooError
from tfzoo.ports import Input, Port
from tfzoo.tasks.files import destinations, write_image
from tfzoo.tasks.kitti.boxes import face
from tfzoo.tasks.kitti.encode import encode_frame
from tfzoo.tasks.kitti.frame import Frame, frame_files, read_frame
from tfzoo.tasks.kitti.labels import Detection, draw, label_line
from tfzoo.tasks.kitti.street import make_street

if TYPE_CHECKING:
    from tfzoo.runtime import Model

_OUTPUT_COUNT = 5


def make_inputs(
    inputs: list[Input], rng: np.random.Generator, options: dict[str, Any]
) -> dict[str, np.ndarray]:
    shapes = {_role(port): port.shape for port in inputs}
    if not shapes.get("bev_input_pl"):
        return {}
    size = (shapes.get("img_input_pl") or [-1])[:2]
    frame, _ = make_street(rng, *size) if min(size) > 0 else make_street(rng)
    return _feeds(inputs, frame, options)


def predict(model: "Model", files: list[Path], out: Path | None) -> None:
    frames = _frames(files)
    pictures = destinations([paths[0] for paths in frames], out, ".png")
    for paths, picture in zip(frames, pictures, strict=True):
        label_file = picture.with_suffix(".txt")
        if picture == label_file:
            picture = picture.with_suffix(".png")
        if any(
            made.resolve() == path.resolve() for made in (picture, label_file) for path in paths
        ):
            raise TfzooError(f"--out {out} would overwrite a file of the frame. Choose another.")
        frame = read_frame(*paths)
        detections = detect(model, frame)
        lines = [label_line(detection, frame) for detection in detections]
        write_image(draw(detections, frame), picture)
        label_file.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        console.say("\n".join([*lines, f"Wrote {label_file} and {picture}"]))


def detect(model: "Model", frame: Frame) -> list[Detection]:
    options = model.processing_options
    feeds = _feeds(model.inputs, frame, options)
    if len(feeds) != len(model.inputs) or len(model.outputs) != _OUTPUT_COUNT:
        raise TfzooError(
            "This result does not have AVOD's usual inputs and outputs. "
            "Convert it without changing them, or give its inputs as an .npz file."
        )
    if not all(array.size for array in feeds.values()):
        return []  # nothing stands on the road, so there is no anchor to score
    outputs = model(feeds)
    softmax, _, boxes, _, headings = (outputs[port.tensor] for port in model.outputs)
    scores = softmax[:, 1:]
    names = options["classes"]
    if len(names) != scores.shape[1]:
        raise TfzooError(
            f"The model has {scores.shape[1]} classes, but its config names {len(names)}. Convert "
            "it with model.processing_options.classes and anchor_sizes as they were in training."
        )
    return [
        Detection(names[row.argmax()], float(row.max()), box)
        for row, box in zip(scores, face(boxes, headings), strict=True)
        if row.max() >= options["min_score"]
    ]


def _frames(files: list[Path]) -> list[list[Path]]:
    """Four files of different kinds are one frame; otherwise each file stands for its own."""
    if len(files) == 4 and [file.suffix for file in files].count(".bin") == 1:
        return [files]
    return [frame_files(file) for file in files]


def _role(port: Port) -> str:
    return port.tensor.rpartition("/")[2].partition(":")[0]


def _feeds(inputs: Sequence[Port], frame: Frame, options: dict[str, Any]) -> dict[str, np.ndarray]:
    ports = {_role(port): port for port in inputs}
    raster = ports.get("bev_input_pl")
    if raster is None or raster.shape is None:
        return {}
    arrays = encode_frame(frame, raster.shape, options["anchor_sizes"])
    return {port.tensor: arrays[role] for role, port in ports.items() if role in arrays}
