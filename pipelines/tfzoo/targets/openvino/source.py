"""The OpenVINO model that both IR targets start from, and how they save one."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Fix
from tfzoo.targets.openvino.convert import Converted, to_openvino
from tfzoo.targets.openvino.nodes import Model
from tfzoo.targets.openvino.options import OpenVinoOptions, check_form
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.openvino import reason_of
from tfzoo_runtime.ov import ov
from tfzoo_runtime.ports import Input


def build(
    frozen: FrozenModel, config: Config, inputs: list[Input], for_device: bool, static: bool = False
) -> Converted:
    """Returns the frozen model in OpenVINO's ops, for these shapes of its inputs."""
    form = OpenVinoOptions.of(config.target).image
    if frozen.detector:
        from tfzoo.targets.openvino.detector.build import build_detector

        return build_detector(frozen, inputs, form, for_device, static)
    check_form(form, for_device)
    fixes: list[Fix] = []
    model = to_openvino(frozen.graph, inputs, frozen.output_names, fixes)
    return Converted(model, inputs, fixes, [])


def save(model: Model, xml: Path, version: str = "IR_V11") -> None:
    try:
        ov.serialize(model, str(xml), str(xml.with_suffix(".bin")), version)
    except RuntimeError as error:
        raise TfzooError(
            f"{xml.name} could not be written: {reason_of(error)} "
            "Check that the disk has room, or choose another folder."
        ) from error
