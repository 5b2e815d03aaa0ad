"""`tfzoo.pull` lists a zoo, and fetches a result from it."""

import hashlib
import json
import os
import shutil
import warnings
from contextlib import suppress
from pathlib import Path
from typing import overload

from tfzoo.pipeline.folder import ResultFolder
from tfzoo.pipeline.job import Result
from tfzoo.pipeline.kept import MARK, is_in_zoo
from tfzoo.records.manifest import MANIFEST, FileRecord, Manifest
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import real_path, write_text
from tfzoo.storage.ownership import Receipts
from tfzoo.zoo.fetching import offers
from tfzoo.zoo.fetching.offers import Offer
from tfzoo.zoo.fetching.place import ZooLocation, inside
from tfzoo.zoo.rebuild.records import Index
from tfzoo_runtime.errors import TfzooError

Address = str | os.PathLike[str]
_PULLED = Receipts("pull")
_NOTHING_WRITTEN = "Nothing was written. Pull again later, or have the zoo rebuilt."


@overload
def pull(zoo: Address) -> list[Offer]: ...
@overload
def pull(
    zoo: Address, name: str, out: Address | None = None, *, cache: Address | None = None
) -> Result: ...
def pull(
    zoo: Address,
    name: str | None = None,
    out: Address | None = None,
    *,
    cache: Address | None = None,
) -> Result | list[Offer]:
    """Fetches `MODEL/TARGET`, or `MODEL/TARGET@VERSION`, into `out`. Without a name, it lists them.

    Every file is checked before `out` is touched. Whatever the user should know is a warning.
    """
    place = ZooLocation(os.fspath(zoo))
    index = place.index()
    if name is None:
        return offers.offers(index)
    result, remarks = fetch(
        place, index, offers.find(index, name), out, Cache(os.fspath(cache or ""))
    )
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    return result


def fetch(
    place: ZooLocation, index: Index, offer: Offer, out: Address | None, cache: Cache
) -> tuple[Result, list[str]]:
    """Puts the result into `out`, and returns it with what the user should be warned of."""
    path = real_path(Path(out or Path("outputs", inside(offer.name))).expanduser())
    if place.folder:
        _refuse_the_zoos_own(path, real_path(place.folder), index)
    folder = ResultFolder(path, cache)
    folder.check()
    _refuse_another_models(path, index, offer)
    source, text, manifest = _manifest_of(place, offer)
    notes_before = len(manifest.notes)
    staging = cache.home("pulls", str(path)).with_suffix(".partial")
    with cache.lock(staging):
        try:
            for file in manifest.files:
                _bring(place, f"{source}/{file.path}", file, staging)
            folder.publish_from(staging, manifest)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    remarks = manifest.notes[notes_before:]  # of files that made way for the user's
    if not remarks:
        write_text(path / MANIFEST, text)  # as it came, with any keys of a newer release
    _PULLED.add(path / MANIFEST)
    if offer.failing and offer.current:
        remarks.append(
            f"The zoo's last rebuild of {offer.name} failed. "
            f"This is its last good result, of {offer.figures.created[:10]}."
        )
    return Result(path, manifest), remarks


def _refuse_the_zoos_own(path: Path, root: Path, index: Index) -> None:
    results = (root / inside(offer.folder) for offer in offers.offers(index))
    if path == root or any(map(path.is_relative_to, results)):
        raise TfzooError(
            f"{path} is the zoo's own folder. Give another with --out; "
            "`tfzoo restore` changes the zoo itself."
        )


def _refuse_another_models(path: Path, index: Index, offer: Offer) -> None:
    """Lets a pull replace only another version of the same result."""
    present = Manifest.read(path / MANIFEST)
    if not (present and present.ok):
        return
    if is_in_zoo(path):
        raise TfzooError(f"{path} belongs to another zoo. Give another folder with --out.")
    versions = [each.figures for each in offers.offers(index) if each.name == offer.name]
    if present.version in (each.version for each in versions):
        return
    model, _, target = offer.name.rpartition("/")
    # A swept key adds to the target's name in the zoo, but not in the manifest.
    is_namesake = present.model == model and f"{target}-".startswith(f"{present.target}-")
    sources = {each.source.digest for each in versions if each.source}
    has_same_source = present.source is not None and present.source.digest in sources
    if not (is_namesake and (has_same_source or _PULLED.cover(path / MANIFEST))):
        raise TfzooError(
            f"{path} holds {present.model}/{present.target}@{present.version}, which is no version "
            f"of this zoo's {offer.name}. Give another folder with --out, or delete that one."
        )


def _manifest_of(place: ZooLocation, offer: Offer) -> tuple[str, str, Manifest]:
    """Returns the folder that holds the offered files, with its manifest as text and as a record.

    A rebuild that is under way may have replaced the result, but not yet the index.
    """
    listed = {(inside(file.path), file.sha256) for file in offer.figures.files}
    folders = [offer.folder, f"{offer.folder}{MARK}{offer.version}"]
    for folder in folders:
        try:
            content = place.read(f"{folder}/{MANIFEST}")
        except TfzooError:
            if folder == offer.folder:
                raise
            break
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            manifest = Manifest.from_json(json.loads(content))
            if manifest.ok and listed and listed == {(f.path, f.sha256) for f in manifest.files}:
                return folder, content.decode(), manifest
    raise TfzooError(
        f"In {place}, the manifest of {offer.name} is damaged, or gives other files or hashes "
        f"than the index. {_NOTHING_WRITTEN}"
    )


def _bring(place: ZooLocation, path: str, file: FileRecord, staging: Path) -> None:
    place.copy(path, staging / file.path)
    with (staging / file.path).open("rb") as content:
        found = hashlib.file_digest(content, "sha256").hexdigest()
    if found != file.sha256:
        raise TfzooError(
            f"In {place}, {path} has the SHA-256 hash {found}, but the index says {file.sha256}. "
            f"{_NOTHING_WRITTEN}"
        )
