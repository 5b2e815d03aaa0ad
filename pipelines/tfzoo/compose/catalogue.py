"""Which models and targets there are."""

from dataclasses import dataclass
from typing import Literal, get_args

from tfzoo import paths
from tfzoo.compose.composer import Composer
from tfzoo.config.fields import type_at
from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError


@dataclass(frozen=True)
class Listed:
    name: str
    kind: Literal["sample", "source", "no source", "broken"]  # what it converts by itself
    description: str


def models(composer: Composer) -> list[Listed]:
    return [_model(composer, name) for name in composer.options("model")]


def general_targets(composer: Composer) -> list[str]:
    """All but the bundled presets, each of which suits only some models."""
    plain = list(get_args(type_at(Config, "target.name")))
    return plain + [
        name
        for name in composer.options("target")
        if name not in plain and not (paths.CONF / "target" / f"{name}.yaml").exists()
    ]


def _model(composer: Composer, name: str) -> Listed:
    try:
        model = composer.compose([f"model={name}"]).config.model
    except TfzooError as error:
        return Listed(name, "broken", str(error))
    if model.source.url:
        return Listed(name, "source", model.description)
    return Listed(name, "sample" if model.sample else "no source", model.description)
