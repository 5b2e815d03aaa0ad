"""Decides which inputs a blob takes as a camera's frames."""

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.config.schema import Config
from tfzoo.lowering import pictures
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel


def wants_frames(frozen: FrozenModel, config: Config) -> bool:
    """Returns whether to adapt the model's pictures. A detector's own builder adapts its."""
    target = MyriadOptions.of(config.target)
    return not frozen.detector and (target.camera or target.image != BlobImageConfig())


@Pass.define("camera_pictures", Phase.ADAPTING, exact=True)
def take_one_picture(draft: Lowered, report: Report) -> None:
    """Makes the model take one picture a call, and records how the blob will scale it."""
    frozen, config = draft.frozen, draft.config
    if wants_frames(frozen, config):
        normalise = MyriadOptions.of(config.target).image.normalise
        pictures.take(draft, find_pictures(frozen, config), report, in_bytes=normalise)


def find_pictures(frozen: FrozenModel, config: Config) -> list[pictures.Picture]:
    normalise = MyriadOptions.of(config.target).image.normalise
    return pictures.find(frozen, config, "target=ir_myriad without target.image", normalise)
