"""`target.engine=mo`: Model Optimizer makes a detector's IR, and tfzoo adds the ends it drops."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.structure import Structure, one_image, read_structure
from tfzoo.graph.openvino import Model
from tfzoo.graph.serialise import to_graph_def
from tfzoo.lowering.draft import Lowered, lower
from tfzoo.lowering.openvino.options import OpenVinoOptions
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.base import Artifact
from tfzoo.targets.model_optimizer import hosts, tool
from tfzoo.targets.openvino_files import save
from tfzoo.targets.toolchain import platform_has_toolchain
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ov import ov
from tfzoo_runtime.ports import Input

_DEVICE_PART = "device_0"


@dataclass(frozen=True)
class _Optimised:
    """Model Optimizer's network, between the two models that give it the source's ends."""

    before: Model
    network: Model
    after: Model
    image: Input


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    """Writes the IR just as Model Optimizer made it, with a host part on either side."""

    def optimise(draft: Lowered, report: Report) -> None:
        made = _run(draft, folder, report)
        save(made.before, folder / "host_0.xml")
        save(made.after, folder / "host_1.xml")
        draft.model, draft.inputs = made.network, [made.image]
        draft.runtime = _recipe(made.network, made.image.tensor, draft.outputs)

    return Artifact.of(lower([replace(convert, rewrite=optimise)], frozen, config), {})


@Pass.define("model_optimizer", Phase.LOWERING, exact=False)
def convert(draft: Lowered, report: Report) -> None:
    """Makes the network and its ends one model, to be mended and compiled for a device."""
    options = OpenVinoOptions.of(draft.config.target)
    if options.uses_model_optimizer:
        with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
            made = _run(draft, Path(scratch), report)
        takes_bytes = options.image.dtype == "uint8"
        draft.model = hosts.joined(made.before, made.network, made.after, takes_bytes)
        draft.inputs = [made.image]


def _run(draft: Lowered, folder: Path, report: Report) -> _Optimised:
    frozen, config = draft.frozen, draft.config
    _check(frozen, config)
    try:
        image, size = one_image(frozen.inputs)
        structure = read_structure(frozen.graph, image.placeholder, size, frozen.output_names)
    except NotUnderstood as reason:
        raise TfzooError(
            f"target.engine=mo cannot take this detector, because {reason}. Leave it out."
        ) from reason
    transformations = _optimise(frozen, config, structure, folder)
    network = ov.Core().read_model(str(folder / f"{_DEVICE_PART}.xml"))
    report.fixed(
        (name for each in structure.suppressions for name in each.nodes),
        "Model Optimizer 2021.4.2 replaced the pre- and post-processing, by "
        f"{transformations.name} and pipeline.config. The host resizes the image.",
    )
    return _Optimised(
        hosts.before(
            network, [1, *size, 3], structure.preprocessing, OpenVinoOptions.of(config.target).image
        ),
        network,
        hosts.after(network, structure.suppressions[-1].settings, frozen.output_names),
        replace(image, shape=[1, *size, 3]),
    )


def _check(frozen: FrozenModel, config: Config) -> None:
    target, detector = OpenVinoOptions.of(config.target), frozen.detector
    if detector is None or target.name not in ("ir", "ir_myriad"):
        problem = "is for a detector family with target=ir or target=ir_myriad"
    elif not platform_has_toolchain():
        problem = "runs on x86-64 Linux only"
    elif not detector.pipeline_config:
        problem = "needs the export's pipeline.config: name it in model.detector.pipeline_config"
    elif detector.score_threshold is not None:
        problem = "reads the score threshold from pipeline.config, not from model.detector"
    elif target.image.layout != "planar" or not target.image.normalise:
        problem = "makes blobs that take a planar image and normalise it"
    else:
        return
    raise TfzooError(
        f"target.engine=mo {problem}. tfzoo's own engine, the default, needs no such thing."
    )


def _optimise(frozen: FrozenModel, config: Config, structure: Structure, folder: Path) -> Path:
    """Writes the device part, and returns the transformations file that was used."""
    family = "ssd" if len(structure.suppressions) == 1 else "faster_rcnn"
    if "detection_masks:0" in frozen.output_names:
        family = "mask_rcnn"
    files = tool.transformation_files(family)
    transformations = tool.choose_transformations(frozen.reference, files)
    with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
        graph, pipeline = Path(scratch, "graph.pb"), Path(scratch, "pipeline.config")
        graph.write_bytes(to_graph_def(frozen.reference).SerializeToString())
        assert frozen.detector is not None
        pipeline.write_text(frozen.detector.pipeline_config, "utf-8")
        options = {
            "input_model": graph,
            "transformations_config": transformations,
            "tensorflow_object_detection_api_pipeline_config": pipeline,
            "input_shape": "[1,{},{},3]".format(*structure.preprocessing.padded),
            "data_type": "FP32",
            "output_dir": folder.resolve(),
            "model_name": _DEVICE_PART,
        }
        flags = (
            ["--reverse_input_channels"]
            if OpenVinoOptions.of(config.target).image.channels == "bgr"
            else []
        )
        tool.run([*(f"--{name}={value}" for name, value in options.items()), *flags])
    (folder / f"{_DEVICE_PART}.mapping").unlink(missing_ok=True)
    return transformations


def _recipe(network: Model, image: str, outputs: list[str]) -> dict[str, Any]:
    fed = [f"device input {index}" for index in range(len(network.inputs))]
    made = [f"device output {index}" for index in range(len(network.outputs))]
    parts = (
        ("host_0.xml", "host", [image], fed),
        (f"{_DEVICE_PART}.xml", "device", fed, made),
        ("host_1.xml", "host", made, outputs),
    )
    return {
        "engine": "openvino",
        "inputs": {image: image},
        "outputs": {name: name for name in outputs},
        "parts": [
            dict(zip(("model", "place", "inputs", "outputs"), p, strict=True)) for p in parts
        ],
    }
