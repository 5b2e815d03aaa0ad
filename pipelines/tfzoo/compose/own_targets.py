"""The targets that a model file names for itself, and its settings for each."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

from tfzoo.config.schema import Config
from tfzoo_runtime.errors import TfzooError, did_you_mean

Settings = dict[str, Any]  # unchecked config, as YAML gives it
# These say where a job works, which a sweep settles for all its targets alike.
_NOT_BY_TARGET = ("out", "cache", "zoo")
_JOB_KEYS = [field.name for field in fields(Config)]


def by_name(given: Any, known: Collection[str]) -> dict[str, Settings]:
    """Returns each target's settings. `given` is a name, a mapping, or a list of those."""
    targets: dict[str, Settings] = {}
    for item in given if isinstance(given, list) else [given] if given else []:
        for name, settings in _pairs(item):
            if name not in known:
                raise TfzooError(
                    f"model.targets names '{name}', which is no target."
                    f"{did_you_mean(str(name), known)} `tfzoo list` shows them."
                )
            if name in targets:
                raise TfzooError(
                    f"model.targets names {name} twice. For a second set of settings, "
                    "write a target file that extends it."
                )
            if not isinstance(settings, dict | None):
                raise TfzooError(
                    f"model.targets.{name} must be a mapping of settings, but is {settings!r}."
                )
            targets[name] = settings or {}
    return targets


def as_job_keys(name: str, settings: Settings) -> Settings:
    """Returns the settings by their full keys. One that is no key of the job is the target's."""
    if misplaced := [key for key in settings if key in _NOT_BY_TARGET]:
        raise TfzooError(f"model.targets.{name} cannot set {misplaced[0]}. Give it as an override.")
    return {
        key if str(key).partition(".")[0] in _JOB_KEYS else f"target.{key}": value
        for key, value in settings.items()
    }


def _pairs(item: Any) -> list[tuple[str, Any]]:
    if not isinstance(item, dict):
        return [(str(item), None)]
    if "name" in item:
        return [(str(item["name"]), {key: item[key] for key in item if key != "name"})]
    return list(item.items())
