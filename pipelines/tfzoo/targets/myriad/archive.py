"""Writes an NN Archive: a blob with the description by which DepthAI 3 feeds and parses it."""

import io
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.graph.openvino import kind
from tfzoo.lowering.myriad.camera.masks import BLOB_OUTPUT
from tfzoo.lowering.myriad.extract import value_name
from tfzoo.records.labels import ClassLabel, Objects, PixelLabels
from tfzoo.records.plain import Json
from tfzoo.targets.myriad.report import BlobPort, DevicePart
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.companions import ARCHIVE
from tfzoo_runtime.model import Description
from tfzoo_runtime.ov import ov
from tfzoo_runtime.pictures.class_names import class_names, name_of
from tfzoo_runtime.pictures.classes import is_one_row
from tfzoo_runtime.pictures.objects import MIN_SCORE

_KEEPS_VALUES = ("Convert", "Reshape", "Squeeze", "Transpose", "Unsqueeze")
_MOST_MASK_CLASSES = 256
_QUICKEST = 0  # of xz's presets; weights hardly shrink under any


@dataclass(frozen=True)
class CameraFrame:
    """The frames that a blob's input takes."""

    width: int
    height: int
    type: str  # DepthAI's name, such as "BGR888p"

    @classmethod
    def of(cls, port: BlobPort, form: BlobImageConfig) -> "CameraFrame | None":
        """Returns None for an input that no camera can feed."""
        if port.dtype != "uint8" or len(port.shape) != 4:
            return None
        is_planar = form.layout == "planar"
        channels, height, width = port.shape[1:] if is_planar else (port.shape[3], *port.shape[1:3])
        colours = f"{form.channels.upper()}888{'p' if is_planar else 'i'}"
        return cls(width, height, "GRAY8" if channels == 1 else colours)


@dataclass(frozen=True)
class ParserHead:
    """What one of a blob's outputs means."""

    parser: Literal["SSD", "ClassificationParser", "SegmentationParser"]
    output: str
    labels: list[str]  # by the number that the blob gives
    min_score: float = 0.0
    is_softmax: bool = False
    is_readable: bool = True  # if not, the parser would misread it, and the archive names none


def head_of(model: Description, part: DevicePart) -> ParserHead | None:
    """Returns the meaning of the blob's main output, where the task or class names tell it."""
    ends = _last_layers(model.folder / part.model)
    options, predicts = model.processing_options, tasks.entry_of(model.processing).labels
    names = class_names(model, first=int(predicts is Objects))
    if list(ends.values()) == ["DetectionOutput"]:
        labels = ["background", *(name_of(n, names) for n in range(1, max(names, default=0) + 1))]
        min_score = options.get("min_score", MIN_SCORE)
        return ParserHead("SSD", part.outputs[0].name, labels if names else [], min_score)
    own = set(model.runtime["outputs"].values())  # the rest are still on their way to the host
    ports = [port for port in part.outputs if port.name in own or ends[port.name] == "Softmax"]
    if predicts is PixelLabels:
        return _mask_head(part, names)
    rows = [port for port in ports if is_one_row(port.shape) and max(port.shape) > 1]
    rows = [port for port in rows if ends[port.name] == "Softmax"] or rows
    is_classifier = predicts is ClassLabel or (names and not model.processing)
    if not is_classifier or len(rows) != 1:
        return None
    offset = options.get("label_offset", 0)
    classes = range(max(rows[0].shape) - offset)
    labels = ["background"] * offset + [name_of(number, names) for number in classes]
    name = rows[0].name
    tensor = next((key for key, value in model.runtime["outputs"].items() if value == name), None)
    are_logits = model.facts.get("logits", {}).get(tensor, ends[name] != "Sigmoid")
    is_softmax = ends[name] == "Softmax"
    # The parser would add a softmax to a sigmoid's scores, or else refuse them for their sum.
    is_readable = is_softmax or are_logits
    return ParserHead("ClassificationParser", name, labels, 0.0, is_softmax, is_readable)


def _mask_head(part: DevicePart, names: dict[int, str]) -> ParserHead | None:
    port = next((port for port in part.outputs if port.name == BLOB_OUTPUT), None)
    if port is None:
        return None
    _, classes, height, width = port.shape
    labels = [name_of(number, names) for number in range(classes)] if names else []
    # depthai-nodes takes the last axis for the classes if that is the shortest.
    is_readable = classes <= _MOST_MASK_CLASSES and width >= min(classes, height)
    return ParserHead("SegmentationParser", port.name, labels, is_readable=is_readable)


def _last_layers(xml: Path) -> dict[str, str]:
    """Returns for each output of an IR the kind of layer that last changed its values."""
    ends = {}
    for result in ov.Core().read_model(str(xml)).get_results():
        node = result.input_value(0).get_node()
        while kind(node) in _KEEPS_VALUES:
            node = node.input_value(0).get_node()
        ends[value_name(result.input_value(0))] = kind(node)
    return ends


def write(folder: Path, part: DevicePart, form: BlobImageConfig, head: ParserHead | None) -> None:
    """Writes the archive. The same blob always gives the same bytes."""
    assert part.blob is not None
    config = {
        "config_version": "1.0",
        "model": {
            "metadata": {"name": Path(part.blob).stem, "path": part.blob, "precision": "float16"},
            "inputs": [_input(port, form) for port in part.inputs],
            "outputs": [{"name": p.name, "dtype": p.dtype, "shape": p.shape} for p in part.outputs],
            "heads": [_head(head)] if head and head.is_readable else [],
        },
    }
    members = {
        "config.json": json.dumps(config, indent=1).encode(),
        part.blob: (folder / part.blob).read_bytes(),
    }
    with tarfile.open(folder / ARCHIVE, "w:xz", preset=_QUICKEST) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def _input(port: BlobPort, form: BlobImageConfig) -> Json:
    entry = {"name": port.name, "dtype": port.dtype, "shape": port.shape}
    if (frame := CameraFrame.of(port, form)) is None:
        return entry | {"input_type": "raw", "preprocessing": {}}
    channels = 1 if frame.type == "GRAY8" else 3
    # The blob holds the model's own mean and scale, so nothing is left for DepthAI to do.
    steps = {"mean": [0.0] * channels, "scale": [1.0] * channels, "dai_type": frame.type}
    layout = "NCHW" if form.layout == "planar" else "NHWC"
    return entry | {"input_type": "image", "layout": layout, "preprocessing": steps}


def _head(head: ParserHead) -> Json:
    metadata: Json = {"classes": head.labels, "n_classes": len(head.labels)} if head.labels else {}
    if head.parser == "SSD":
        metadata["conf_threshold"] = head.min_score
    if head.parser == "ClassificationParser":
        metadata["is_softmax"] = head.is_softmax
    return {"parser": head.parser, "outputs": [head.output], "metadata": metadata}
