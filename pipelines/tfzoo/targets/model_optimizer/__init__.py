"""`target.engine=mo`: Model Optimizer makes the IR, and tfzoo wraps, compiles and verifies it."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError
from tfzoo.frozen import FrozenModel
from tfzoo.graph.serialise import to_graph_def
from tfzoo.ov import ov
from tfzoo.records.fix import Fix
from tfzoo.targets.base import Artifact
from tfzoo.targets.model_optimizer import hosts, tool
from tfzoo.targets.myriad.compiler import Compiler, describe, device_options
from tfzoo.targets.myriad.options import MyriadOptions
from tfzoo.targets.myriad.toolchain import platform_has_toolchain
from tfzoo.targets.openvino.detector.build import check_form
from tfzoo.targets.openvino.nodes import Model, shape
from tfzoo.targets.openvino.source import save
from tfzoo.tasks.detection.errors import NotUnderstood
from tfzoo.tasks.detection.structure import Structure, one_image, read_structure

_DEVICE_PART = "device_0"


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    for_device = config.target.name == "ir_myriad"
    _check(frozen, config)
    check_form(MyriadOptions.of(config.target).image, for_device)
    try:
        image, size = one_image(frozen.inputs)
        structure = read_structure(frozen.graph, image.placeholder, size, frozen.output_names)
    except NotUnderstood as reason:
        raise TfzooError(
            f"target.engine=mo cannot take this detector, because {reason}. Leave it out."
        ) from reason
    image = replace(image, shape=[1, *size, 3])
    steps = structure.preprocessing
    transformations = _optimise(frozen, config, structure, folder)

    xml = folder / f"{_DEVICE_PART}.xml"
    network = ov.Core().read_model(str(xml))
    save(
        hosts.before(network, [1, *size, 3], steps, MyriadOptions.of(config.target).image),
        folder / "host_0.xml",
    )
    save(
        hosts.after(network, structure.suppressions[-1].settings, frozen.output_names),
        folder / "host_1.xml",
    )
    fix = Fix(
        name="model_optimizer",
        nodes=[name for each in structure.suppressions for name in each.nodes],
        changes_numbers=True,
        detail=(
            f"Model Optimizer 2021.4.2 replaced the pre- and post-processing, by "
            f"{transformations.name} and pipeline.config. The host resizes the image."
        ),
    )
    written = Artifact(_recipe(network, image.tensor, frozen.output_names), [image], fixes=[fix])
    if for_device:
        written.runtime["parts"][1]["myriad_options"] = device_options(
            MyriadOptions.of(config.target)
        )
        written.sections["myriad"] = _compile(network, xml, config)
    return written


def _check(frozen: FrozenModel, config: Config) -> None:
    target, detector = MyriadOptions.of(config.target), config.model.detector
    if detector is None or target.name not in ("ir", "ir_myriad"):
        problem = "is for a detector family with target=ir or target=ir_myriad"
    elif not platform_has_toolchain():
        problem = "runs on x86-64 Linux only"
    elif not frozen.metadata.pipeline_config:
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
        pipeline.write_text(frozen.metadata.pipeline_config, "utf-8")
        options = {
            "input_model": graph,
            "transformations_config": transformations,
            "tensorflow_object_detection_api_pipeline_config": pipeline,
            "input_shape": "[1,{},{},3]".format(*structure.preprocessing.padded),
            "data_type": "FP16" if config.target.name == "ir_myriad" else "FP32",
            "output_dir": folder.resolve(),
            "model_name": _DEVICE_PART,
        }
        flags = (
            ["--reverse_input_channels"]
            if MyriadOptions.of(config.target).image.channels == "bgr"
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


def _compile(network: Model, xml: Path, config: Config) -> dict[str, Any]:
    """The manifest's `myriad` section."""
    part: dict[str, Any] = {"model": xml.name, "blob": None}
    if MyriadOptions.of(config.target).compile:
        images = [p.get_node().get_friendly_name() for p in network.inputs if len(shape(p)) == 4]
        blob = Compiler(config).compile(
            xml, images if MyriadOptions.of(config.target).image.dtype == "uint8" else []
        )
        xml.with_suffix(".blob").write_bytes(blob)
        part |= {"blob": f"{xml.stem}.blob", **describe(blob)}
    state = "compiled" if part["blob"] else "not compiled"
    return {
        "compiled": MyriadOptions.of(config.target).compile,
        "device_mac_share": 1.0,  # the host parts only resize and sort
        "blob_bytes": part.get("blob_bytes"),
        "shaves": MyriadOptions.of(config.target).shaves,
        "parts": [part],
        "host_parts": 2,
        "summary": f"Model Optimizer's IR is one device part, {state}. Not run on a device.",
    }
