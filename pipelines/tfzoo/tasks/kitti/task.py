"""Turns a KITTI frame into AVOD's inputs, and AVOD's outputs into labelled 3D boxes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tfzoo.tasks.base import Arrays, Options, Prediction, Rendering, Task
from tfzoo.tasks.kitti.boxes import face
from tfzoo.tasks.kitti.encode import encode_frame
from tfzoo.tasks.kitti.frame import Frame, frame_files, read_frame
from tfzoo.tasks.kitti.labels import KittiDetection, draw, label_line, pixels_high
from tfzoo.tasks.kitti.synthetic import synthetic_frame
from tfzoo_runtime.comparison.values import OutputCheck, Outputs, rows
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input, Port
from tfzoo_runtime.roles import role_of

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_OUTPUT_COUNT = 5


class KittiTask(Task[Frame, list[KittiDetection]]):
    suffixes = (".png", ".txt")
    options = ("classes", "anchor_sizes", "min_score")

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        """Returns the encoding of a synthetic KITTI frame with cars in it."""
        shapes = {role_of(port.tensor): port.shape for port in inputs}
        if not shapes.get("bev_input_pl"):
            return {}
        size = (shapes.get("img_input_pl") or [-1])[:2]
        frame, _ = synthetic_frame(rng, *size) if min(size) > 0 else synthetic_frame(rng)
        return _feeds(inputs, frame, options)

    def compare(self, expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
        return rows(expected, actual, tolerance)

    def group(self, files: Sequence[Path]) -> list[list[Path]]:
        """Returns the frames. Four files of different kinds are one; else each file names one."""
        if len(files) == 4 and [file.suffix for file in files].count(".bin") == 1:
            return [list(files)]
        return [frame_files(file) for file in files]

    def read(self, model: "Model", files: Sequence[Path]) -> Frame:
        return read_frame(*files)

    def run(self, model: "Model", item: Frame) -> list[KittiDetection]:
        return detect(model, item)

    def preparation(self, model: "Model") -> str | None:
        return (
            "A KITTI frame, as its camera's picture, a bird's-eye raster of its point cloud, "
            "and the anchors that hold points."
        )

    def render(self, item: Frame, value: list[KittiDetection]) -> Mapping[str, Rendering]:
        labels = "".join(f"{label_line(detection, item)}\n" for detection in value)
        return {".png": draw(value, item), ".txt": labels}

    def to_json(self, value: list[KittiDetection]) -> object:
        return [{"label": each.name, "score": each.score, "box": each.box} for each in value]

    def describe(
        self,
        prediction: Prediction[list[KittiDetection]],
        saved: Mapping[str, Path],
        one_of_many: bool,
    ) -> list[str]:
        labels = str(prediction.renderings[".txt"]).splitlines()
        return [*labels, f"Wrote {saved['.txt']} and {saved['.png']}"]


TASK = KittiTask()


def detect(model: "Model", frame: Frame) -> list[KittiDetection]:
    """Returns the boxes that reach the option `min_score`."""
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
        KittiDetection(names[row.argmax()], float(row.max()), box, pixels_high(box, frame))
        for row, box in zip(scores, face(boxes, headings), strict=True)
        if row.max() >= options["min_score"]
    ]


def _feeds(inputs: Sequence[Port], frame: Frame, options: Options) -> Arrays:
    """Returns the frame's encoding for those inputs that are AVOD's usual ones."""
    ports = {role_of(port.tensor): port for port in inputs}
    raster = ports.get("bev_input_pl")
    if raster is None or raster.shape is None:
        return {}
    arrays = encode_frame(frame, raster.shape, options["anchor_sizes"])
    return {port.tensor: arrays[role] for role, port in ports.items() if role in arrays}
