"""`target.engine=mo`: Model Optimizer makes a detector's IR, and tfzoo adds the ends it drops."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.structure import Structure, one_image, read_structure
from tfzoo.graph.serialise import to_graph_def
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Fix
from tfzoo.targets.base import Artifact
from tfzoo.targets.model_optimizer import hosts, tool
from tfzoo.targets.openvino.nodes import Model
from tfzoo.targets.openvino.options import OpenVinoOptions, check_form
from tfzoo.targets.openvino.source import Converted, save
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
    fix: Fix


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    """Writes the IR just as Model Optimizer made it, with a host part on either side."""
    made = _run(frozen, config, folder, for_device=False)
    save(made.before, folder / "host_0.xml")
    save(made.after, folder / "host_1.xml")
    recipe = _recipe(made.network, made.image.tensor, frozen.output_names)
    return Artifact(recipe, [made.image], fixes=[made.fix])


def build(frozen: FrozenModel, config: Config) -> Converted:
    """Returns the network and its ends as one model, to be mended and compiled for a device."""
    with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
        made = _run(frozen, config, Path(scratch), for_device=True)
    takes_bytes = OpenVinoOptions.of(config.target).image.dtype == "uint8"
    model = hosts.joined(made.before, made.network, made.after, takes_bytes)
    return Converted(model, [made.image], [made.fix], [])


def _run(frozen: FrozenModel, config: Config, folder: Path, for_device: bool) -> _Optimised:
    _check(frozen, config)
    check_form(OpenVinoOptions.of(config.target).image, for_device)
    try:
        image, size = one_image(frozen.inputs)
        structure = read_structure(frozen.graph, image.placeholder, size, frozen.output_names)
    except NotUnderstood as reason:
        raise TfzooError(
            f"target.engine=mo cannot take this detector, because {reason}. Leave it out."
        ) from reason
    transformations = _optimise(frozen, config, structure, folder)
    network = ov.Core().read_model(str(folder / f"{_DEVICE_PART}.xml"))
    fix = Fix(
        name="model_optimizer",
        nodes=[name for each in structure.suppressions for name in each.nodes],
        changes_numbers=True,
        detail=(
            f"Model Optimizer 2021.4.2 replaced the pre- and post-processing, by "
            f"{transformations.name} and pipeline.config. The host resizes the image."
        ),
    )
    return _Optimised(
        hosts.before(
            network, [1, *size, 3], structure.preprocessing, OpenVinoOptions.of(config.target).image
        ),
        network,
        hosts.after(network, structure.suppressions[-1].settings, frozen.output_names),
        replace(image, shape=[1, *size, 3]),
        fix,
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
