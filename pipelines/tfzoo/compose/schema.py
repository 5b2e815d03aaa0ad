"""The schema against which a job is composed: the common one, filled in from the registries."""

from dataclasses import dataclass, field, make_dataclass
from typing import Any, Literal

import yaml

from tfzoo.config.model import ModelConfig
from tfzoo.config.schema import Config
from tfzoo.config.target import TargetConfig
from tfzoo.storage.paths import CONF
from tfzoo.targets import registry as targets
from tfzoo.tasks import registry as tasks


def _option_classes() -> list[type[TargetConfig]]:
    """Returns the targets' option classes as bases: each before those that it extends."""
    classes = dict.fromkeys(target.options for target in reversed(targets.find_all()))
    return [kind for kind in classes if not any(kind in other.__mro__[1:] for other in classes)]


@dataclass
class AnyTargetConfig(*_option_classes()):  # type: ignore[misc]
    """Every target's keys are accepted on every target, so that one sweep can cover several."""

    name: Literal[*targets.NAMES] = targets.DEFAULT  # type: ignore[valid-type]


def _family_keys() -> type:
    """Returns a dataclass of the keys that only the families' files read."""
    types = {"str": str, "int": int, "float": float, "bool": bool, "dict": dict[str, Any]}
    declared = yaml.safe_load((CONF / "family_keys.yaml").read_bytes())
    keys = [
        (
            name,
            types[key["type"]] | None,
            field(default=None, metadata={"description": key["meaning"]}),
        )
        for name, key in declared.items()
    ]
    return make_dataclass("FamilyKeys", keys)


@dataclass
class AnyModelConfig(_family_keys(), ModelConfig):  # type: ignore[misc]
    """The keys that name a task take the names in the registry."""

    task: Literal[*tasks.NAMES] | None = None  # type: ignore[valid-type]
    """What the model is for; see [tasks](running.md)."""
    compare: Literal[*tasks.COMPARISONS] = ModelConfig.compare  # type: ignore[valid-type]
    """How verification pairs values: in place, as rows in any order, or as detections. A task sets
    this."""


@dataclass
class JobConfig(Config):
    model: AnyModelConfig = field(default_factory=AnyModelConfig)
    target: AnyTargetConfig = field(default_factory=AnyTargetConfig)


def with_task_keys(data: Any) -> Any:
    """Returns a job's unchecked data, with the keys that `model.task` stands for filled in."""
    model = data.get("model")
    if not isinstance(model, dict) or model.get("task") not in tasks.NAMES:
        return data  # checking it says what is wrong, if anything is
    return data | {"model": tasks.keys_implied_by(model["task"]) | model}


def deletion_as_setting(word: str) -> str:
    """Returns `~key` as `key=DEFAULT` where a task implies the key, which no file then holds."""
    implied = {key for name in tasks.NAMES for key in tasks.keys_implied_by(name)}
    key = word.removeprefix("~model.").partition("=")[0]
    if key not in implied:
        return word
    return f"++model.{key}={getattr(ModelConfig, key) or 'null'}"
