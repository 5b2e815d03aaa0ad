"""The earlier versions of a result, each in a folder `TARGET@VERSION` beside the result's own."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfzoo.pipeline.folder import ResultFolder
from tfzoo.records.manifest import VERSION_DIGITS, Manifest
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import read_json

MARK = "@"
INDEX = "index.json"


def is_in_zoo(result: Path) -> bool:
    """Returns whether the index of a zoo offers the folder, as a result or a kept version."""
    index = read_json(result.parent.parent / INDEX)
    folder = f"{result.parent.name}/{result.name.partition(MARK)[0]}"
    listed = [index.get("cells"), index.get("unselected")]
    jobs = [job for jobs in listed if isinstance(jobs, list) for job in jobs]
    return any(isinstance(job, dict) and job.get("folder") == folder for job in jobs)


def folder_of(result: Path, version: str) -> Path:
    return result.with_name(f"{result.name}{MARK}{version}")


def keep_unless_same(folder: ResultFolder, successor: Manifest) -> None:
    """Copies the folder's result aside, if it is whole and `successor` is another version."""
    present = folder.whole_model()
    if present and present.version != successor.version:
        kept = folder_of(folder.path, present.version)
        ResultFolder(kept, folder.cache).publish_from(folder.path, present)
        shutil.copymode(folder.path, kept)


def versions_of(result: Path, cache: Cache) -> Iterator[tuple[ResultFolder, Manifest]]:
    """Yields each kept version that is whole."""
    name = re.compile(re.escape(result.name + MARK) + f"[0-9a-f]{{{VERSION_DIGITS}}}")
    for path in sorted(result.parent.glob("*/")):
        folder = ResultFolder(path, cache)
        manifest = folder.whole_result() if name.fullmatch(path.name) else None
        if manifest and path == folder_of(result, manifest.version):
            yield folder, manifest
