"""What a job is given, and what it gives back."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, unquote, urlsplit

from tfzoo import paths
from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError
from tfzoo.storage import folder_name

if TYPE_CHECKING:
    from tfzoo.compose.composer import Composed

_FILE_ENDING = re.compile(r"(\.(tar|gz|tgz|bz2|xz|zip|meta|index|pb|pbtxt|data-\d+-of-\d+))+$")
# Names that trainers and hosts give to everything.
_ANONYMOUS = re.compile(
    r"(model|checkpoints?|saved_model|frozen_inference_graph|view|edit)?(\.?ckpt)?(-\d+)?"
)


@dataclass
class Job:
    config: Config  # its `out` and `cache` are absolute
    model: str
    target: str
    notes: list[str] = field(default_factory=list)
    beside_others: bool = False  # other jobs run at the same time

    @property
    def out(self) -> Path:
        return Path(self.config.out or "")


@dataclass(frozen=True)
class Result:
    folder: Path
    manifest: dict[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.manifest["status"] == "ok"

    def __fspath__(self) -> str:
        """So that `tfzoo.load` takes a result as it is."""
        return str(self.folder)


def plan(composed: "Composed", variant: str | None = None) -> Job:
    """In a sweep, `out` is the root of all results, and `variant` ends this one's name."""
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
        out = out / model / (composed.target + (variant or ""))
    config.out = str(out.resolve())
    config.cache = str(Path(config.cache or paths.user_cache()).resolve())
    return Job(config, model, composed.target, composed.notes)


def name_of(address: str) -> str:
    """The name that a checkpoint lends to its result, known before anything is fetched."""
    if "://" in address:
        url = urlsplit(re.sub(r"(?s)^.*?://[^/?#]*", "//host", address))  # a bad host fails later
        parts = [*PurePosixPath(unquote(url.path)).parts, *parse_qs(url.query).get("id", [])]
    else:
        parts = list(Path(address).resolve().parts)
    names = [folder_name(_FILE_ENDING.sub("", part)) for part in reversed(parts)]
    return next((name for name in names if not _ANONYMOUS.fullmatch(name)), "model")
