"""What the pipeline asks of a target.

Composing any job loads every target's definition, for its options. So a definition only names its
writer, which imports NumPy and the back end.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tfzoo.config.target import TargetConfig
from tfzoo.lowering.options import ERROR_ELSEWHERE
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from pathlib import Path

    from tfzoo.config.schema import Config
    from tfzoo.lowering.draft import Lowered
    from tfzoo.passes.conversion import Conversion
    from tfzoo.passes.frozen import FrozenModel
    from tfzoo.records.converted import Converted
    from tfzoo.records.doubt import Doubt
    from tfzoo.records.fix import Fix
    from tfzoo_runtime.model import Description
    from tfzoo_runtime.ports import Input

Precision = Literal["float32", "float16"]


@dataclass
class Artifact:
    """A writer's account of the files that it wrote."""

    runtime: dict[str, Any]  # JSON that the target's engine needs to open the files
    inputs: list[Input]  # with the shapes that this result takes
    fixes: list[Fix] = field(default_factory=list)
    sections: dict[str, Any] = field(default_factory=dict)  # JSON for the top level of the manifest
    notes: list[str] = field(default_factory=list)  # said aloud in the summary
    doubts: list[Doubt] = field(default_factory=list)
    verify_on: str | None = None  # the `device` with which verification also loads the result
    provisional: bool = False  # another try might give a better result, so it is not cached
    # Writes a cut of the model with this result's choices, where `write` would choose anew. A cut
    # that was mended further would tell nothing about this result.
    write_alike: Callable[[FrozenModel, Config, Path], Artifact] | None = None

    @classmethod
    def of(cls, lowering: Conversion[Lowered], runtime: dict[str, Any], **more: Any) -> Artifact:
        """Returns the account of a lowered model, with all that its passes reported."""
        draft, journal = lowering.draft, lowering.journal
        told: dict[str, Any] = {
            "notes": [note.text for note in journal.notes],
            "doubts": journal.doubts,
        }
        return cls(runtime | draft.runtime, draft.inputs, journal.fixes, **told | more)


class Extra(NamedTuple):
    """An optional dependency: a pip extra of tfzoo, and the top-level modules that it brings."""

    name: str
    modules: tuple[str, ...]

    def require(self, setting: str) -> None:
        """Raises an error with the install command if it is missing. `setting` is what needs it."""
        if missing := [module for module in self.modules if find_spec(module) is None]:
            raise TfzooError(
                f"{setting} needs {', '.join(missing)}. Run: pip install 'tfzoo[{self.name}]'."
            )


class Usage(NamedTuple):
    """What a target adds to the README and the example program of its result."""

    readme: str = ""  # further sections, in Markdown
    device: str | None = None  # on which the example runs unless told otherwise


class Highlight(NamedTuple):
    """A target's own figure, as a rebuild's report words it."""

    title: str
    text: str
    brief: str  # for the cell of the overview table


class Section(NamedTuple):
    """A part of the manifest that one target writes, and how it is shown.

    The part holds a `summary`, which ends a run in a row with this `title`.
    """

    key: str
    title: str
    indexed: tuple[str, ...]  # the figures that a rebuild's index keeps
    highlight: Callable[[Mapping[str, Any]], Highlight]  # is given those figures
    legend: str  # explains the highlight under the report's table

    def for_index(self, figures: Mapping[str, Any] | None) -> dict[str, Any] | None:
        """Returns what an index keeps of this part; None for a result that lacks the part."""
        return {key: figures.get(key) for key in self.indexed} if figures else None


class Fallback(NamedTuple):
    config: Config
    note: str  # tells the user what changed, and why


class Target:
    """One kind of result: its options, its writer, and the engine that runs it."""

    # The module whose `open_engine` runs the result: its short name if it lies in tfzoo_runtime,
    # or else the full name of a module under tfzoo.targets.
    engine: str
    # The module with its `PASSES` and its `write`, which is loaded only to convert. A small target
    # overrides `write` instead.
    writer: str = ""
    runs_with: str = ""  # the packages that the engine needs, as pip names them
    options: type[TargetConfig] = TargetConfig
    precision: Precision = "float32"  # of the weights; it sets verification's tolerance
    extra: Extra | None = None
    further_extra: Extra | None = None  # one that only some of its options need
    section: Section | None = None
    latency_caveat: str | None = None  # a clause that follows the benchmark's figures
    rebuilt_by_default: bool = True

    def __init__(self, name: str) -> None:
        self.name = name

    def completed(self, config: Config) -> Config:
        """Returns the config with the defaults that it needs under `model`."""
        return config

    def written_precision(self, config: Config) -> str:
        """Returns the precision of the weights that `write` stores."""
        return self.precision

    def check(self, config: Config) -> None:
        """Raises an error, before any stage runs, for settings that it cannot meet."""

    def adapt(self, frozen: FrozenModel, config: Config) -> FrozenModel:
        """Returns the model that is written, and against which the result is then verified.

        By default, that is what the writer's passes of the phase `ADAPTING` make of it.
        """
        if not self.writer:
            return frozen
        from tfzoo.lowering.draft import adapt

        return adapt(import_module(self.writer).PASSES, frozen, config)

    def write(self, frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
        """Writes the result's files into the empty folder."""
        return import_module(self.writer).write(frozen, config, folder)

    def fallback(self, config: Config, artifact: Artifact) -> Fallback | None:
        """Returns another way to write the model, for a result that has failed verification."""
        return None

    def finalise(self, frozen: FrozenModel, config: Config, folder: Path) -> list[str]:
        """Checks and completes the files that ship, after any quantising. Returns notes."""
        return []

    def write_usage(self, model: Description, config: Config, record: Converted) -> Usage:
        """Adds to the finished result any files that help to use it."""
        return Usage()

    def for_inner_tensors(self, config: Config) -> Config:
        """Returns the config for writing a cut of the model, in the search for a faulty layer."""
        return config

    def reads(self, key: str) -> bool:
        """Returns whether `target.KEY` is one of this target's options."""
        return any(option.name == key for option in fields(self.options))

    def refuse_foreign_keys(self, given: TargetConfig) -> None:
        """Raises an error for a key of another target that must not be ignored."""
        for option in fields(given):
            is_set = getattr(given, option.name) != option.default
            if is_set and ERROR_ELSEWHERE in option.metadata and not self.reads(option.name):
                raise TfzooError(option.metadata[ERROR_ELSEWHERE])

    def require_extra(self) -> None:
        """Raises an error with the install command if an optional dependency is missing."""
        if self.extra is not None:
            self.extra.require(f"target={self.name}")
