"""What the pipeline knows of the `ir_myriad` target."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tfzoo.targets.base import Artifact, Highlight, Section, Target
from tfzoo.targets.myriad.options import MyriadOptions
from tfzoo.targets.openvino.options import as_plain_graph

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.frozen import FrozenModel


def _device_share(figures: Mapping[str, Any]) -> Highlight:
    share = figures["device_mac_share"]
    state = "compiled" if figures["compiled"] else "not compiled"
    return Highlight("Device share", f"{share:.1%}, {state}", brief=f"{share:.0%} on device")


class MyriadTarget(Target):
    engine = "openvino"
    options = MyriadOptions
    precision = "float16"
    latency_caveat = "no latency was measured on a Myriad X"
    section = Section(
        key="myriad",
        title="Myriad",
        indexed=("compiled", "device_mac_share"),
        highlight=_device_share,
        legend='"On device" is the share of multiply-accumulates in Myriad parts, '
        "whose latency is the CPU's too.",
    )

    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        from tfzoo.targets.myriad.quantisation import without_rounding

        return without_rounding(frozen, config)

    def for_inner_tensors(self, config: Config) -> Config:
        return as_plain_graph(config)

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        from tfzoo.targets.myriad.target import write

        return write(frozen, config, folder)
