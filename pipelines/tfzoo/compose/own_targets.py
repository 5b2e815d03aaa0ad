"""The targets that a model file names for itself, and its settings for each."""

from collections.abc import Collection, Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from tfzoo.config.schema import Config
from tfzoo.records.privacy import names_a_place
from tfzoo.storage.cache import fingerprint
from tfzoo.storage.files import folder_name
from tfzoo_runtime.errors import TfzooError, did_you_mean

Settings = dict[str, Any]  # unchecked config, as YAML gives it
# These say where a job works, which a sweep settles for all its targets alike.
_NOT_BY_TARGET = ("out", "cache", "zoo")
_JOB_KEYS = [field.name for field in fields(Config)]


class OwnTarget(NamedTuple):
    """One entry of `model.targets`."""

    file: str  # the target file that it sets up
    settings: Settings
    variant: str = ""  # tells it from an earlier entry of the same file, as `-precision-int8` does


def by_name(given: Any, known: Collection[str]) -> dict[str, OwnTarget]:
    """Returns the entries by their folders' names. `given` is a name, a mapping, or a list of
    those."""
    targets: dict[str, OwnTarget] = {}
    for item in given if isinstance(given, list) else [given] if given else []:
        for file, settings in _pairs(item):
            if file not in known:
                raise TfzooError(
                    f"model.targets names '{file}', which is no target."
                    f"{did_you_mean(str(file), known)} `tfzoo list` shows them."
                )
            if not isinstance(settings, dict | None):
                raise TfzooError(
                    f"model.targets.{file} must be a mapping of settings, but is {settings!r}."
                )
            own = OwnTarget(file, settings or {})
            if file in targets:
                own = own._replace(variant=_variant(own, targets[file]))
            if file + own.variant in targets:
                raise TfzooError(
                    f"model.targets names {file} twice, with the same settings for the target. "
                    "Remove one, or give it others, such as `precision: int8`."
                )
            targets[file + own.variant] = own
    return targets


def _variant(own: OwnTarget, first: OwnTarget) -> str:
    """Names the `target.*` keys in which an entry departs from the first one of its file."""
    ours, theirs = _target_values(own), _target_values(first)
    changed = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
    # A key that only the first entry sets shows in the name only where nothing else does.
    named = [key for key in changed if key in ours] or changed
    return "".join(name_ending(key, str(ours.get(key, "default"))) for key in named)


def _target_values(own: OwnTarget) -> Settings:
    def leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
        if not isinstance(value, dict):
            yield key, value
            return
        for name, inner in value.items():
            yield from leaves(f"{key}.{name}", inner)

    settings = as_job_keys(own.file, own.settings)
    found = (leaf for key, value in settings.items() for leaf in leaves(key, value))
    return {key: value for key, value in found if key.startswith("target.")}


def name_ending(key: str, value: str) -> str:
    """Returns what a setting adds to its result's name, such as `-shaves-4`."""
    shown = fingerprint(value)[:8] if names_a_place(key, value) else folder_name(value)
    return f"-{key.rpartition('.')[2]}-{shown}"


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
