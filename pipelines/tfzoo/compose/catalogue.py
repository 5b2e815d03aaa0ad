"""Which models and targets there are."""

from dataclasses import dataclass
from typing import Literal

from tfzoo.compose.composer import Composer
from tfzoo.storage import paths
from tfzoo.targets import registry as targets
from tfzoo_runtime.errors import TfzooError


@dataclass(frozen=True)
class Listed:
    """A model file, as `tfzoo list` shows it."""

    name: str
    kind: Literal["sample", "source", "no source", "broken"]  # what it converts by itself
    description: str
    targets: tuple[str, ...] = ()  # those that the file names for itself


def models(composer: Composer) -> list[Listed]:
    """Returns every model file, the user's too. One that does not compose is `broken`."""
    return [describe(composer, name) for name in composer.options("model")]


def general_targets(composer: Composer) -> list[str]:
    """Returns the targets of a rebuild that names none: the usual ones, and the user's presets."""
    usual = [target.name for target in targets.find_all() if target.rebuilt_by_default]
    return usual + [
        name
        for name in composer.options("target")
        if name not in targets.NAMES and not (paths.CONF / "target" / f"{name}.yaml").exists()
    ]


def describe(composer: Composer, name: str) -> Listed:
    try:
        model = composer.compose([f"model={name}"]).config.model
    except TfzooError as error:
        return Listed(name, "broken", str(error))
    own = tuple(model.targets)
    if model.source.url:
        return Listed(name, "source", model.description, own)
    return Listed(name, "sample" if model.sample else "no source", model.description, own)
