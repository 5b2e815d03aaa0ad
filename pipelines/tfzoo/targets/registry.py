"""The list of targets. The rest of tfzoo knows a target only through it.

`--help` reads this module, so a target's definition loads only when more than its name is needed.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tfzoo.targets.base import Highlight, Section, Target


class Entry(NamedTuple):
    """What is known of a target without loading it."""

    name: str  # also that of its file in conf/target/
    title: str  # as `--help` calls the result
    module: str  # under tfzoo.targets
    class_name: str


TARGETS = (
    Entry("frozen_pb", "frozen graph", "tensorflow.definition", "FrozenGraphTarget"),
    Entry("saved_model", "SavedModel", "tensorflow.definition", "SavedModelTarget"),
    Entry("ir", "OpenVINO IR", "ir.definition", "IrTarget"),
    Entry("ir_myriad", "Myriad X blob", "myriad.definition", "MyriadTarget"),
    Entry("onnx", "ONNX model", "onnx.definition", "OnnxTarget"),
    Entry("tflite", "TFLite model", "tflite.definition", "TfliteTarget"),
)
NAMES = tuple(entry.name for entry in TARGETS)
DEFAULT = "frozen_pb"  # as in conf/config.yaml
EXAMPLE = "ir_myriad"  # the one that the examples of `--help` show


@cache
def find(name: str) -> Target:
    """Returns the target of a `target.name`, which composing has checked."""
    entry = TARGETS[NAMES.index(name)]
    return getattr(import_module(f"tfzoo.targets.{entry.module}"), entry.class_name)(name)


def title_of(name: str) -> str:
    return TARGETS[NAMES.index(name)].title


def find_all() -> list[Target]:
    return [find(name) for name in NAMES]


def optional_libraries() -> list[str]:
    """Returns the libraries that the targets' extras bring."""
    extras = (extra for target in find_all() for extra in (target.extra, target.further_extra))
    return [module for extra in extras if extra for module in extra.modules]


def sections() -> list[Section]:
    """Returns the parts that targets add to a manifest."""
    return list(dict.fromkeys(target.section for target in find_all() if target.section))


def highlights(indexed: Mapping[str, Any]) -> list[Highlight]:
    """Returns the targets' own figures among those that an index keeps of one result."""
    return [each.highlight(indexed[each.key]) for each in sections() if indexed.get(each.key)]


def notes_on_foreign_keys(name: str, keys: Iterable[str]) -> list[str]:
    """Returns a note for each of these `target.*` keys that only other targets read."""
    notes = []
    for key in keys:
        readers = [target.name for target in find_all() if target.reads(key)]
        if name not in readers:
            notes.append(f"target.{key} has no effect on {name}; it is for {', '.join(readers)}.")
    return notes
