"""Writes the flatbuffer. Its inputs and outputs are in the order of the source's."""

from dataclasses import asdict
from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.detector.errors import NotUnderstood
from tfzoo.display import console
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo.targets.base import Artifact
from tfzoo.targets.portable import respelling
from tfzoo.targets.portable.prepared import Prepared, prepare
from tfzoo.targets.portable.shapes import inputs_for
from tfzoo.targets.tflite import lowering
from tfzoo.targets.tflite.convert import to_tflite
from tfzoo.targets.tflite.options import TfliteOptions
from tfzoo.targets.tflite.ssd import with_detection_op
from tfzoo_runtime.detection_op import DetectionList
from tfzoo_runtime.errors import TfzooError

FILE = "model.tflite"


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    size = sum(node.value.nbytes for node in frozen.graph.of_op("Const"))
    if size > limits.GRAPH_FILE_BYTES:
        raise TfzooError(
            f"The weights take {console.size(size)}, and TFLite's converter takes at most 2 GiB. "
            "Use target=onnx or target=ir."
        )
    prepared, detections = _prepared(frozen, config)
    respelling.use_plain_ops(prepared)
    respelling.unroll_loops(prepared)  # TFLite has no TensorArray
    prepared.fixes += lowering.apply(prepared.graph)
    prepared.prune()
    (folder / FILE).write_bytes(to_tflite(prepared))
    return prepared.artifact(
        {
            "file": FILE,
            "inputs": [port.tensor for port in prepared.inputs],
            "outputs": prepared.outputs,
            "detection_op": asdict(detections) if detections else None,
        }
    )


def _prepared(frozen: FrozenModel, config: Config) -> tuple[Prepared, DetectionList | None]:
    notes = []
    if frozen.detector and TfliteOptions.of(config.target).detection_op:
        try:
            return with_detection_op(frozen, inputs_for(frozen, config))
        except NotUnderstood as reason:
            notes.append(f"The detector does not end in TFLite's detection op, because {reason}.")
    prepared = prepare(frozen, config, class_by_class=True)
    prepared.notes += notes
    return prepared, None
