"""What the pipeline knows of `target.device`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tfzoo.config.data import DataConfig
from tfzoo.lowering.options import DeviceOptions
from tfzoo.targets.base import Artifact, Usage
from tfzoo.targets.int8.definition import QuantisableTarget
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from types import ModuleType

    from tfzoo.config.schema import Config
    from tfzoo.passes.frozen import FrozenModel
    from tfzoo.records.converted import Converted
    from tfzoo.targets.int8.quantiser import FloatResult, Quantiser
    from tfzoo_runtime.model import Description


class Device(NamedTuple):
    """Its module, which loads only to convert, has `prepare`, `finish` and a `QUANTISER`."""

    target: str
    allowed: Mapping[str, tuple[Any, ...]]  # the only values of these `target.*` keys
    why: str
    takes_one_sample: bool = True


_DEVICES = {
    "coral": Device(
        "tflite",
        {"precision": ("int8",), "static_shapes": (True,), "detection_op": (True,)},
        "The Edge TPU computes only in INT8 and at fixed sizes, and leaves boxes to the "
        "detection op",
    ),
    "android": Device("tflite", {"static_shapes": (True,)}, "MediaPipe needs fixed sizes"),
    "jetson": Device(
        "onnx",
        {"opset": (13,), "precision": ("float32", "int8")},
        "TensorRT 8.2 reads opset 13 with float32 weights, and narrows them itself with --fp16",
        takes_one_sample=False,
    ),
}
_NO_DATA = (
    "target=coral needs real samples, as the Edge TPU computes only in INT8. Give model.data=PATH: "
    "a folder of pictures, or an .npz file of inputs. A few hundred are enough, and labels are "
    "optional."
)


class TargetForDevices(QuantisableTarget):
    """A target whose result `target.device` holds to that device's rules."""

    @abstractmethod
    def plain_quantiser(self, result: FloatResult) -> Quantiser:
        """Returns the quantiser for a result that is for no device in particular."""

    def quantiser(self, result: FloatResult) -> Quantiser:
        device = result.runtime.get("device")
        return _module(device).QUANTISER(result) if device else self.plain_quantiser(result)

    def completed(self, config: Config) -> Config:
        model, device = config.model, _device(config)
        if (
            device
            and _DEVICES[device].takes_one_sample
            and not (model.detector or model.batch_size)
        ):
            return replace(config, model=replace(model, batch_size=1))
        return config

    def check(self, config: Config) -> None:
        if name := _device(config):
            device = _DEVICES[name]
            if device.target != self.name:
                raise TfzooError(f"target.device={name} is for {device.target}. Use target={name}.")
            for key, values in device.allowed.items():
                if getattr(config.target, key) not in values:
                    wanted = " or ".join(f"target.{key}={each}".lower() for each in values)
                    raise TfzooError(f"{device.why}. Give {wanted}, or use target={self.name}.")
        if name == "coral" and DataConfig.of(config.model.data) is None:
            raise TfzooError(_NO_DATA)
        super().check(config)

    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        adapted = super().adapt(frozen, config)
        if not _device(config):
            return adapted
        from tfzoo.lowering.input_shapes import at_device_shapes

        return replace(adapted, inputs=at_device_shapes(adapted.inputs))

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        artifact = super().write(frozen, config, folder)
        if device := _device(config):
            artifact.runtime["device"] = device
            _module(device).prepare(frozen, config, folder / artifact.runtime["file"])
        return artifact

    def finalise(self, frozen: FrozenModel, config: Config, folder: Path) -> list[str]:
        if not (device := _device(config)):
            return []
        return _module(device).finish(_module("result").Result.open(frozen, config, folder))

    def write_usage(self, model: Description, config: Config, record: Converted) -> Usage:
        if not (device := _device(config)):
            return Usage()
        return Usage(_module("guides").readme_section(device, model, record))

    def for_inner_tensors(self, config: Config) -> Config:
        """A cut keeps the rules on ops, unless they rest on the rebuilding of a whole detector."""
        if _device(config) == "android" or (_device(config) and config.model.detector):
            return replace(config, target=replace(config.target, device=None))  # type: ignore[call-arg]
        return config


def _device(config: Config) -> str | None:
    return DeviceOptions.of(config.target).device


def _module(name: str) -> ModuleType:
    return import_module(f"tfzoo.targets.presets.{name}")
