"""What the pipeline knows of the `ir_myriad` target."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.openvino.options import as_plain_graph, check_form
from tfzoo.targets.base import Highlight, Section, Target, Usage
from tfzoo_runtime.device_time import DeviceTime

if TYPE_CHECKING:
    from tfzoo.config.schema import Config
    from tfzoo.records.converted import Converted
    from tfzoo_runtime.model import Description


def _device_share(figures: Mapping[str, Any]) -> Highlight:
    share = figures["device_mac_share"]
    state = "compiled" if figures["compiled"] else "not compiled"
    return Highlight("Device share", f"{share:.1%}, {state}", brief=f"{share:.0%} on device")


class MyriadTarget(Target):
    engine = "openvino"
    writer = "tfzoo.targets.myriad.writer"
    runs_with = "openvino"
    options = MyriadOptions
    precision = "float16"
    latency_caveat = "no latency was measured on a Myriad X"
    section = Section(
        key="myriad",
        title="Myriad",
        indexed=(
            "compiled",
            "device_mac_share",
            "engine_mac_share",
            *(field.name for field in fields(DeviceTime)),
        ),
        highlight=_device_share,
        legend='"On device" is the share of multiply-accumulates in Myriad parts, '
        "whose time is estimated from their blobs, for a Myriad X without USB.",
    )

    def completed(self, config: Config) -> Config:
        model = config.model
        if not MyriadOptions.of(config.target).camera or model.detector or model.batch_size:
            return config
        return replace(config, model=replace(model, batch_size=1))  # a camera gives one frame

    def check(self, config: Config) -> None:
        check_form(MyriadOptions.of(config.target).image, for_device=True)

    def write_usage(self, model: Description, config: Config, record: Converted) -> Usage:
        from tfzoo.targets.myriad.usage import write_usage

        return write_usage(model, config, record)

    def for_inner_tensors(self, config: Config) -> Config:
        if config.model.detector is None:
            return config
        plain = as_plain_graph(config)
        return replace(plain, target=replace(MyriadOptions.of(plain.target), camera=False))
