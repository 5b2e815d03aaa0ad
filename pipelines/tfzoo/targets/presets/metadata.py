"""Writes TFLite's model metadata, which MediaPipe and the Task Library read.

A table is a mapping from the places of its fields, in the order of `metadata_schema.fbs`.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.targets.presets.result import Head
from tfzoo.targets.tflite.root import BUFFERS, METADATA, NewRoot, vector_of
from tfzoo_runtime.frame import Frame

Table = Mapping[int, Any]

_LABELS = "labels.txt"
_FEATURES, _IMAGE, _BOXES = 1, 2, 3  # kinds of content
_BY_AXIS, _BY_VALUE = 2, 3  # kinds of label file
_RGB, _GREY = 1, 2
_BOUNDARIES = _NORMALISATION = 1
_SIGMOID, _SOFTMAX = 1, 2
_DETECTIONS = ("location", "category", "score", "number of detections")
_LEFT_TOP_RIGHT_BOTTOM = np.array([1, 0, 3, 2], np.uint32)


def with_metadata(content: bytes, frame: Frame, outputs: Sequence[str], head: Head | None) -> bytes:
    """Returns the file with its description, and its labels in an archive at its end."""
    root, stored, entry = NewRoot(content), schema.BufferT(), schema.MetadataT()
    buffers = root.old_tables(BUFFERS)
    stored.data = np.frombuffer(_packed(_model(frame, outputs, head), b"M001"), np.uint8)
    entry.name, entry.buffer = "TFLITE_METADATA", len(buffers)
    tables = {
        BUFFERS: [*buffers, stored.Pack(root.builder)],
        METADATA: [*root.old_tables(METADATA), entry.Pack(root.builder)],
    }
    file = io.BytesIO(root.finish(tables))
    if head and head.labels:
        lines = (" ".join(label.splitlines()) + "\n" for label in head.labels)
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_LABELS), "".join(lines))
    return file.getvalue()


def _model(frame: Frame, outputs: Sequence[str], head: Head | None) -> Table:
    mean, scale = (np.array([each], np.float32) for each in (frame.mean, frame.scale))
    image = _tensor("image", _IMAGE, {0: _RGB}) | {4: [{0: _NORMALISATION, 1: {0: mean, 1: scale}}]}
    graph: dict[int, Any] = {2: [image], 3: [_output(name, head) for name in outputs]}
    oldest_parser = "1.0.0"
    if head and head.kind == "objects":
        graph[8], oldest_parser = [{0: "detection_result", 1: list(_DETECTIONS[:3])}], "1.2.0"
    if head and head.kind == "mask" and head.are_logits:
        options = {0: _SOFTMAX if len(head.labels) > 1 else _SIGMOID, 1: "1.0.0"}
        data = np.frombuffer(_packed(options, b"V001"), np.uint8)
        graph[9], oldest_parser = [{0: "SEGMENTER_METADATA", 1: data}], "1.5.0"
    return {0: "model", 1: "Made by tfzoo", 3: [graph], 7: oldest_parser}


def _output(name: str, head: Head | None) -> Table:
    if head is None or name not in head.outputs:
        return _tensor(name)
    if head.kind == "classes":
        return _tensor(name) | _labels(head, _BY_AXIS)
    if head.kind == "mask":
        return _tensor(name, _IMAGE, {0: _GREY}, (1, 2)) | _labels(head, _BY_AXIS)
    role = _DETECTIONS[head.outputs.index(name)]
    if role == "location":
        return _tensor(role, _BOXES, {0: _LEFT_TOP_RIGHT_BOTTOM, 1: _BOUNDARIES}, (2, 2))
    return _tensor(role) | (_labels(head, _BY_VALUE) if role == "category" else {})


def _tensor(
    name: str, kind: int = _FEATURES, properties: Table | None = None, axes: Sequence[int] = ()
) -> dict[int, Any]:
    span = {2: dict(enumerate(map(np.int32, axes)))} if axes else {}
    return {0: name, 3: {0: kind, 1: properties or {}} | span}


def _labels(head: Head, kind: int) -> dict[int, Any]:
    return {6: [{0: _LABELS, 2: kind}]} if head.labels else {}


def _packed(table: Table, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(_offset_of(builder, table), file_identifier=identifier)
    return bytes(builder.Output())


def _offset_of(builder: flatbuffers.Builder, value: Any) -> int:
    """Packs a text, a vector or a table. In a table, a plain integer is an enumeration's byte."""
    if isinstance(value, str):
        return int(builder.CreateString(value))
    if isinstance(value, np.ndarray):
        return int(builder.CreateNumpyVector(value))
    if isinstance(value, list):
        return vector_of(builder, [_offset_of(builder, each) for each in value])
    numbers = {slot: each for slot, each in value.items() if isinstance(each, int | np.int32)}
    offsets = {slot: _offset_of(builder, value[slot]) for slot in value if slot not in numbers}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, offset in offsets.items():
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    for slot, number in numbers.items():
        prepend = builder.PrependInt8Slot if isinstance(number, int) else builder.PrependInt32Slot
        prepend(slot, int(number), 0)
    return int(builder.EndObject())
