"""The list of targets. The rest of tfzoo knows a target only through it."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from importlib import import_module
from typing import Any

from tfzoo.config.target import TargetConfig
from tfzoo.errors import TfzooError
from tfzoo.targets.base import ERROR_ELSEWHERE, Highlight, Section, Target


def _defined_in(module: str, class_name: str) -> Target:
    return getattr(import_module(f"tfzoo.targets.{module}"), class_name)()


TARGETS = (
    _defined_in("tensorflow.definition", "FrozenGraphTarget"),
    _defined_in("tensorflow.definition", "SavedModelTarget"),
    _defined_in("ir.definition", "IrTarget"),
    _defined_in("myriad.definition", "MyriadTarget"),
)
NAMES = tuple(target.name for target in TARGETS)
DEFAULT = "frozen_pb"  # as in conf/config.yaml
EXAMPLE = "ir_myriad"  # the one that the examples of `--help` show


def find(name: str) -> Target:
    """Returns the target of a `target.name`, which composing has checked."""
    return TARGETS[NAMES.index(name)]


def sections() -> list[Section]:
    """Returns the parts that targets add to a manifest."""
    return [target.section for target in TARGETS if target.section]


def highlights(indexed: Mapping[str, Any]) -> list[Highlight]:
    """Returns the targets' own figures among those that an index keeps of one result."""
    return [each.highlight(indexed[each.key]) for each in sections() if indexed.get(each.key)]


def notes_on_foreign_keys(name: str, keys: Iterable[str]) -> list[str]:
    """Returns a note for each of these `target.*` keys that only other targets read."""
    notes = []
    for key in keys:
        readers = [target.name for target in TARGETS if key in _keys_of(target)]
        if name not in readers:
            notes.append(f"target.{key} has no effect on {name}; it is for {', '.join(readers)}.")
    return notes


def refuse_foreign_keys(given: TargetConfig) -> None:
    """Raises an error for a key of another target that is too weighty to pass over."""
    own = _keys_of(find(given.name))
    for field in fields(given):
        is_set = getattr(given, field.name) != field.default
        if is_set and field.name not in own and ERROR_ELSEWHERE in field.metadata:
            raise TfzooError(field.metadata[ERROR_ELSEWHERE])


def _keys_of(target: Target) -> set[str]:
    return {field.name for field in fields(target.options)}
