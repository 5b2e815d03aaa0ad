"""What a job is given, and what it gives back."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, unquote, urlsplit

from tfzoo.compose import validation
from tfzoo.config import processing
from tfzoo.config.data import DataConfig
from tfzoo.config.model import ModelConfig
from tfzoo.config.schema import Config
from tfzoo.pipeline import kept
from tfzoo.pipeline.versions import tool_versions
from tfzoo.records.manifest import Manifest
from tfzoo.records.plain import Json
from tfzoo.storage import paths
from tfzoo.storage.cache import fingerprint
from tfzoo.storage.files import as_json, folder_name, real_path
from tfzoo.targets import registry as targets
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo.compose.composer import Composed

_FILE_ENDING = re.compile(r"(\.(tar|gz|tgz|bz2|xz|zip|meta|index|pb|pbtxt|data-\d+-of-\d+))+$")
# Names that trainers and hosts give to everything.
_ANONYMOUS = re.compile(
    r"(model|checkpoints?|saved_model|frozen_inference_graph|view|edit)?(\.?ckpt)?(-\d+)?"
)


@dataclass
class Job:
    """One model on one target, ready to run."""

    config: Config  # its `out` and `cache` are absolute
    model: str
    target: str
    notes: list[str] = field(default_factory=list)
    beside_others: bool = False  # other jobs run at the same time
    in_zoo: bool = False  # the whole gate applies, and the result that it replaces is kept

    @property
    def out(self) -> Path:
        return Path(self.config.out or "")

    def new_manifest(self) -> Manifest:
        """Returns the manifest of a run that begins now."""
        manifest = Manifest(
            self.model,
            self.target,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            tools=tool_versions(),
            config=as_json(asdict(self.config)),
        )
        manifest.notes.extend(self.notes)
        return manifest


@dataclass(frozen=True)
class Result:
    """The folder of a job that has ended, and the record of its run."""

    folder: Path
    record: Manifest = field(repr=False)

    @cached_property
    def manifest(self) -> Json:
        """The record as a plain dict, as `manifest.json` holds it."""
        return self.record.shareable().to_json()

    @property
    def ok(self) -> bool:
        return self.record.ok

    def __fspath__(self) -> str:
        """Returns the folder, so that `tfzoo.load` takes a result as it is."""
        return str(self.folder)


def plan(composed: "Composed", variant: str | None = None) -> Job:
    """Returns the config as a job, with its folders settled.

    Only a sweep gives a `variant`. It ends the folder's name, and makes `out` the root of all.
    """
    config = composed.config
    address = config.checkpoint or config.model.source.url
    if config.checkpoint == "":
        raise TfzooError("checkpoint= is empty. Give a path or a URL, or leave it out.")
    if not (address or config.model.sample):
        raise TfzooError(
            "There is nothing to convert. Give checkpoint=PATH_OR_URL, "
            "or a model that has a source or a sample (see `tfzoo list`)."
        )
    model = composed.model or name_of(address or config.model.sample or "")
    out = Path(config.out or "outputs")
    if variant is not None or not config.out:
        out = out / model / (composed.target + composed.variant + (variant or ""))
    config.out = str(real_path(out))
    config.cache = str(real_path(config.cache or paths.user_cache()))
    config.model = _with_options_settled(config.model)
    config = targets.find(config.target.name).completed(config)
    config.model.data = _in_full(config.model.data)
    in_zoo = kept.is_in_zoo(Path(config.out or ""))
    return Job(config, model, composed.target, composed.notes, in_zoo=in_zoo)


def _in_full(data: DataConfig | str | None) -> DataConfig | str | None:
    """Makes a bare name absolute, so that a message's paths can be told from its words."""

    def full(path: str | None) -> str | None:
        return str(Path(path).absolute()) if path and re.fullmatch(r"[\w-]+", path) else path

    if isinstance(data, DataConfig):
        return replace(data, path=full(data.path), root=full(data.root), split=full(data.split))
    return full(data)


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """Returns a job's config as if the user had also given these keys under `model`."""
    current, changed = asdict(config.model), {}
    for key, value in values.items():
        _, name, *inner = key.split(".")
        changed[name] = current[name] = (
            (current[name] or {}) | {inner[0]: value} if inner else value
        )
    given = validation.build(ModelConfig, changed)
    model = replace(config.model, **{name: getattr(given, name) for name in changed})
    return replace(config, model=_with_options_settled(model))


def _with_options_settled(model: ModelConfig) -> ModelConfig:
    image = asdict(model.image) if model.image else {}
    return replace(model, processing_options=processing.settled(model.processing_options | image))


def name_of(address: str) -> str:
    """Returns the name that a checkpoint lends to its result, known before anything is fetched."""
    if "://" in address:
        with_any_host = re.sub(r"(?s)^.*?://[^/?#]*", "//host", address)  # a bad one fails later
        url = urlsplit(with_any_host)
        # An id in the query tells one download from another, but may be what grants access.
        ids = [f"download-{fingerprint(each)[:8]}" for each in parse_qs(url.query).get("id", [])]
        parts = [*PurePosixPath(unquote(url.path)).parts, *ids]
    else:
        parts = list(real_path(address).parts)
    names = [folder_name(_FILE_ENDING.sub("", part)) for part in reversed(parts)]
    return next((name for name in names if not _ANONYMOUS.fullmatch(name)), "model")
