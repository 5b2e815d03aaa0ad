"""Holds a TFLite result to what MediaPipe's tasks take, and gives it their metadata."""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfzoo.config.schema import Config
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.presets.byte_inputs import ByteQuantiser
from tfzoo.targets.presets.guides import write_program
from tfzoo.targets.presets.metadata import with_metadata
from tfzoo.targets.presets.result import KINDS, Kind, Result
from tfzoo_runtime.detection_outputs import output_roles
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.frame import Frame
from tfzoo_runtime.model import Model

QUANTISER = ByteQuantiser
_TASKS: dict[Kind, tuple[str, str]] = {
    "classes": ("ImageClassifier", "float scores of the shape [1, classes]"),
    "mask": ("ImageSegmenter", "one output, with float scores of [1, height, width, classes]"),
    "objects": ("ObjectDetector", "float boxes, classes and scores, and their number"),
}


def prepare(frozen: FrozenModel, config: Config, file: Path) -> None:
    """Refuses the float32 file before the long work, if the model's task cannot take it."""
    if kind := KINDS.get(config.model.processing):
        _check(file.read_bytes(), kind, frozen)


def finish(result: Result) -> list[str]:
    model, head, content = result.model, result.head(), result.file.read_bytes()
    frame, names = Frame.of(model.runtime), [port.tensor for port in model.outputs]
    assert frame is not None
    if kind := KINDS.get(model.processing):
        _check(content, kind, result.frozen)
        if head is None or head.class_axis != -1:
            raise TfzooError(
                f"MediaPipe's {_TASKS[kind][0]} takes {_TASKS[kind][1]}, and it is open which of "
                f"{listing(names)} holds those. Name it in model.outputs, or use target=tflite."
            )
    elif head and _unfit(content, head.kind, names):
        head = None
    outputs = head.outputs if head and model.runtime["detection_op"] else names
    result.file.write_bytes(with_metadata(content, frame, outputs, head))
    _require_same_outputs(result)
    if head is None:
        return ["None of MediaPipe's tasks reads these outputs, so the metadata has no labels."]
    write_program(result, head, task=_TASKS[head.kind][0])
    return [f"The file has the metadata for MediaPipe's {_TASKS[head.kind][0]}."]


def _require_same_outputs(result: Result) -> None:
    """The file was verified without its metadata."""
    for name, values in Model(result.model.folder)(result.inputs).items():
        if not np.array_equal(values, result.outputs[name], equal_nan=values.dtype.kind == "f"):
            raise TfzooError(f"{name} differs from one run to the next. Use target=tflite.")


def _check(content: bytes, kind: Kind, frozen: FrozenModel) -> None:
    (task, takes), names = _TASKS[kind], frozen.output_names
    if schema.Model.GetRootAs(content).SubgraphsLength() > 1 and kind == "objects":
        raise TfzooError(f"MediaPipe's {task} takes no model with loops. Use target=tflite.")
    if unfit := _unfit(content, kind, names):
        ends = [name for name in names if name not in unfit] or _scores_before(frozen, unfit[0])
        cure = f"Give 'model.outputs=[{','.join(ends)}]', or use" if ends else "Use"
        raise TfzooError(
            f"MediaPipe's {task} takes only {takes}, and this model gives {listing(unfit)}. "
            f"{cure} target=tflite."
        )


def _scores_before(frozen: FrozenModel, output: str) -> list[str]:
    """Returns the tensor out of which the model picks the best class, if it does."""
    tensor = frozen.reference.tensor(output)
    while tensor.op != "ArgMax" and tensor.inputs and tensor.dtype != "float32":
        tensor = tensor.inputs[0]
    return [str(tensor.inputs[0])] if tensor.op == "ArgMax" else []


def _unfit(content: bytes, kind: Kind, names: list[str]) -> list[str]:
    """Returns the outputs that the task cannot take."""
    main = schema.Model.GetRootAs(content).Subgraphs(0)
    tensors = [main.Tensors(main.Outputs(place)) for place in range(main.OutputsLength())]
    if kind == "objects":
        roles = output_roles(names)
        listed = (roles.boxes, roles.classes, roles.scores, roles.count) if roles else ()
        fitting = [
            n for n, each in zip(names, tensors, strict=True) if n in listed and _is_float(each)
        ]
    else:
        fits = _is_row if kind == "classes" else _is_map
        fitting = [name for name, each in zip(names, tensors, strict=True) if fits(each)]
    return [name for name in names if name not in fitting[: 1 if kind == "mask" else None]]


def _is_float(tensor: Any) -> bool:
    return bool(tensor.Type() == schema.TensorType.FLOAT32)


def _is_row(tensor: Any) -> bool:
    leading = [tensor.Shape(axis) for axis in range(tensor.ShapeLength() - 1)]
    return _is_float(tensor) and leading in ([1], [1, 1, 1])


def _is_map(tensor: Any) -> bool:
    return _is_float(tensor) and tensor.ShapeLength() == 4
