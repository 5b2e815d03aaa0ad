"""The `target.*` keys that both OpenVINO targets read."""

from dataclasses import dataclass, field, replace
from typing import Literal

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.config.schema import Config
from tfzoo.config.target import TargetConfig
from tfzoo.lowering.options import ERROR_ELSEWHERE
from tfzoo_runtime.errors import TfzooError

_MO_ELSEWHERE = (
    "target.engine=mo is for a detector family with target=ir or target=ir_myriad. "
    "tfzoo's own engine, the default, needs no such thing."
)


@dataclass
class OpenVinoOptions(TargetConfig):
    engine: Literal["tfzoo", "mo"] = field(
        default="tfzoo", metadata={ERROR_ELSEWHERE: _MO_ELSEWHERE}
    )
    """The converter that makes the IR. `mo` converts a detector with Intel's Model Optimizer."""
    image: BlobImageConfig = field(default_factory=BlobImageConfig)

    @property
    def uses_model_optimizer(self) -> bool:
        return self.engine == "mo"


def check_form(form: BlobImageConfig, for_device: bool) -> None:
    """Raises an error for `target.image` settings that cannot be met."""
    if form != BlobImageConfig() and not for_device:
        raise TfzooError(
            "target.image says how a blob takes its image, and this target makes none. "
            "Use target=ir_myriad, or leave target.image out."
        )
    if not form.normalise and form.dtype == "uint8":
        raise TfzooError(
            "A normalised image does not fit in bytes. "
            "With target.image.normalise=false, set target.image.dtype=float16."
        )


def as_plain_graph(config: Config) -> Config:
    """Returns the config without the settings that need a whole detector."""
    target = replace(OpenVinoOptions.of(config.target), engine="tfzoo", image=BlobImageConfig())
    return replace(config, target=target)
