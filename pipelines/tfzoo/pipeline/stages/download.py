"""Finds a checkpoint's files, given a path, an archive, a URL or a family's sample."""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.config.source import SourceConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.privacy import public
from tfzoo.records.source import SourceFile, SourceRecord
from tfzoo.sources.checkpoint.locate import Source, locate
from tfzoo.sources.checkpoint.prefixes import stem_of
from tfzoo.sources.checkpoint.steps import step_of
from tfzoo.sources.download import archives, checksums
from tfzoo.sources.download.addresses import local_path
from tfzoo.sources.download.fetch import fetch, unpacked
from tfzoo.storage import paths
from tfzoo.storage.cache import Cache
from tfzoo_runtime.errors import TfzooError, listing


@dataclass
class Fetched:
    """A checkpoint's files on this machine, and what to say of where they came from."""

    source: Source
    record: SourceRecord
    cached: bool
    detail: str  # for the stage's line on the console
    notes: list[str]
    doubts: list[Doubt] = field(default_factory=list)


def download(config: Config, cache: Cache) -> Fetched:
    """Returns the checkpoint that the config names, fetched and unpacked where it has to be."""
    wanted = _wanted(config)
    address = wanted.url or str(paths.ZOO / str(config.model.sample))
    checksum = checksums.parse(wanted.checksum) if wanted.checksum else None
    record = SourceRecord(public(address), sample=not wanted.url, licence=wanted.licence)

    path, entry = local_path(address), None
    if path is None or (wanted.mirrors and not path.exists()):
        entry = fetch([address, *wanted.mirrors], checksum, config, cache)
        record = replace(record, **entry.data)
    else:
        if checksum:
            if not path.is_file():
                raise TfzooError(f"model.source.checksum is for one file, and {path} is none.")
            checksums.require(checksum, checksums.of(path, checksum))
        if archives.is_archive(path):
            entry = unpacked(path, config, cache)
            record = replace(record, checksum=f"sha256:{cache.digest(path)}")
    if entry:
        path = _member(entry.folder, list(entry.files), config, required=bool(wanted.member))
    assert path

    try:
        source = locate(path, Path(config.model.graph) if config.model.graph else None)
    except TfzooError as error:
        if not entry:
            raise
        inner = str(error).replace(f"{entry.folder}/", "").replace(str(entry.folder), "It")
        raise TfzooError(
            f"In {public(address)}: {inner} A path inside an archive goes in model.source.member."
        ) from error
    record = _with_files(record, source, cache)
    if wanted.url:
        detail = f"{public(address)}: {_taken(source, path)}"
        cached = entry.cached if entry else False
        doubts = [_inside(entry.folder, each) if entry else each for each in source.doubts]
        return Fetched(source, record, cached, detail, [], doubts)
    note = (
        "This is the bundled sample, a small stand-in that is of no use for real predictions. "
        "To convert a trained model, add checkpoint=PATH_OR_URL."
    )
    return Fetched(source, record, False, f"the bundled sample: {_taken(source, path)}", [note])


def _inside(archive: Path, doubt: Doubt) -> Doubt:
    """Returns the doubt with answers that name members of the archive, not files in the cache."""
    answers = []
    for each in doubt.alternatives:
        member = each.values["checkpoint"].removeprefix(f"{archive}{os.sep}")
        values = {"model.source.member": member.replace(os.sep, "/")}
        if graph := each.values.get("model.graph"):
            values["model.graph"] = Path(graph).name  # it is looked for beside the checkpoint
        answers.append(Alternative(each.meaning, values))
    return Doubt.between(doubt.kind, doubt.text, answers)


def _with_files(record: SourceRecord, source: Source, cache: Cache) -> SourceRecord:
    files = [SourceFile(file.name, cache.digest(file)) for file in source.files]
    record = replace(record, files=files, graph=source.graph.name if source.graph else None)
    if source.weights is None:
        return record
    return replace(record, weights=stem_of(source.weights), step=step_of(source.weights))


def _taken(source: Source, given: Path) -> str:
    """Returns the words that say which graph and weights were taken from the given path."""
    inside = f"{given.absolute() if given.is_dir() else source.folder}{os.sep}"
    graph = str(source.graph).removeprefix(inside)
    if source.weights is None:
        return graph
    words = source.weights.removeprefix(inside) or ".index"  # the name of an empty stem
    if (step := step_of(source.weights)) is not None:
        words += f" (step {step})"
    if source.graph and str(source.graph) != f"{source.weights}.meta":
        words += f", with the graph {graph}"
    return words


def find_source(address: str, graph: str | None = None, cache: str | None = None) -> Source:
    """Returns the checkpoint at a path, in an archive or at a URL. It prints only to stderr."""
    config = Config(checkpoint=str(Path(address).expanduser()) if address[:1] == "~" else address)
    config.model.graph = graph
    with redirect_stdout(sys.stderr):
        return download(config, _writable(Cache(cache))).source


def _writable(cache: Cache) -> Cache:
    """Returns the cache, or where that is read-only, one that lasts as long as the process."""
    existing = next(path for path in (cache.root, *cache.root.parents) if os.path.lexists(path))
    if existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
        return cache
    folder = tempfile.mkdtemp(prefix="tfzoo-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Cache(folder)


def _wanted(config: Config) -> SourceConfig:
    """Returns the source to fetch, without a published file's checksum if it is the user's own."""
    source = config.model.source
    if not config.checkpoint:
        return source
    if source.url in (None, config.checkpoint):
        return replace(source, url=config.checkpoint)
    return SourceConfig(url=config.checkpoint)


def _member(folder: Path, files: list[str], config: Config, required: bool) -> Path:
    """Returns the named checkpoint in what was unpacked, or else the folder that holds it all."""
    if not files:
        raise TfzooError("The archive holds no files. Check its address.")
    member = (config.model.source.member or "").strip("/")
    if member:
        if any(file == member or file.startswith((f"{member}/", f"{member}.")) for file in files):
            return folder / member
        if required:
            raise TfzooError(
                f"model.source.member is '{member}', but the archive holds {listing(files, 12)}."
            )
    while len(inside := list(folder.iterdir())) == 1:
        folder = inside[0]
        if folder.is_file():
            break
    return folder
