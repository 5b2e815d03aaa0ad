"""Brings a rebuild's `index.json` up to date, and writes its report and its JUnit file."""

import os
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from tfzoo.config.zoo import ZooConfig
from tfzoo.pipeline import kept
from tfzoo.pipeline.kept import INDEX
from tfzoo.pipeline.versions import tool_versions
from tfzoo.records.manifest import FAILED, MANIFEST, Manifest
from tfzoo.records.privacy import public, shareable
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import read_json, remove_partial_files, write_json, write_text
from tfzoo.zoo.rebuild import changes, earlier, junit, report
from tfzoo.zoo.rebuild.figures import figures_of
from tfzoo.zoo.rebuild.records import Figures, Flag, Index, JobRecord, Scoring, Timing
from tfzoo.zoo.sweep.entries import SweepEntry
from tfzoo_runtime.errors import TfzooError

JUNIT, REPORT = "junit.xml", "report.html"
_OWN_FILE = re.compile(rb'<testsuites name="tfzoo"|<title>tfzoo rebuild')
_HISTORY_LENGTH = 30
Point = TypeVar("Point")


def check(root: Path) -> None:
    """Refuses, before any work, a damaged index, and to write over another program's files."""
    read(root)
    for file in (root / JUNIT, root / REPORT):
        if file.exists() and not (file.is_file() and _OWN_FILE.search(file.read_bytes()[:400])):
            raise TfzooError(f"{file} is not tfzoo's. Choose another out=, or move it away.")


def read(root: Path) -> Index | None:
    """Returns the folder's index, or None where it has none."""
    if not os.path.lexists(root / INDEX):
        return None
    try:
        return Index.model_validate(read_json(root / INDEX))
    except ValidationError as error:
        raise TfzooError(
            f"{root / INDEX} is damaged, a newer release's, or not tfzoo's. Put a good copy back, "
            "or move it away: the next rebuild then lists every result and kept version that it "
            "finds, without their history."
        ) from error


def _recovered(root: Path, cache: Cache) -> Index | None:
    """Returns an index of the results in a zoo that has lost its own."""
    if not (root / REPORT).exists():
        return None
    index = Index(tools=tool_versions(), previous=None, cells=[], unselected=[])
    for folder in sorted(root.glob("[!.]*/[!.]*/")):
        manifest = Manifest.read(folder / MANIFEST)
        if manifest and not folder.name.endswith(kept.MARK + manifest.version):
            record = _record(
                SweepEntry(folder.parent.name, folder.name, None, manifest), None, root
            )
            record.folder = folder.relative_to(root).as_posix()
            record.earlier = earlier.settle(record, root, cache, sys.maxsize)
            index.keep = max(index.keep, len(record.earlier))
            index.unselected.append(record)
    return index


def update(
    root: Path, cache: Cache, entries: list[SweepEntry], zoo: ZooConfig | None = None
) -> Index:
    """Records the entries' outcomes, and removes the earlier versions that are too many."""
    root.mkdir(parents=True, exist_ok=True)
    with cache.lock(root):
        previous = read(root) or _recovered(root, cache)
        known = {(each.model, each.target): each for each in previous.known} if previous else {}
        records = [
            _record(entry, known.pop((entry.model, entry.target), None), root) for entry in entries
        ]
        index = Index(
            tools=tool_versions(),
            previous=previous.created if previous else None,
            cells=records,
            unselected=list(known.values()),
        )
        _set_options(index, previous, zoo or ZooConfig())
        for record in records:
            record.earlier = earlier.settle(record, root, cache, index.keep)
        _write(root, index)
    return index


def _set_options(index: Index, previous: Index | None, given: ZooConfig) -> None:
    """Takes the `zoo.*` keys that were given, and the others from the previous index."""
    if previous:
        index.keep, index.url = previous.keep, previous.url
    if given.keep is not None:
        index.keep = given.keep
    if given.url is not None:
        index.url = public(given.url)


def record_restoring(root: Path, cache: Cache, index: Index, folder: str, figures: Figures) -> None:
    """Records that the folder holds these figures' result again. The caller holds the lock."""
    record = next(each for each in index.known if each.folder == folder)
    record.last_good, record.status, record.error, record.failed_stage = figures, "ok", None, None
    record.flags = [Flag(kind="restored", detail=f"version {figures.version} was restored")]
    record.earlier = earlier.settle(record, root, cache, max(index.keep, 1))
    _write(root, index)


def refresh(root: Path, cache: Cache) -> None:
    """Takes the figures and errors in the folder's index, if any, from the manifests again."""
    with cache.lock(root):
        if (index := read(root)) is None:
            return
        for record in index.known:
            if not record.folder:
                continue
            folder = root / record.folder
            if (stored := Manifest.read(folder / MANIFEST)) and stored.ok:
                record.last_good = figures_of(stored)
            if record.error and (failed := Manifest.read(folder / FAILED) or stored):
                record.error = failed.error or record.error
            record.earlier = earlier.settle(record, root, cache, sys.maxsize)
        _write(root, index)


def _write(root: Path, index: Index) -> None:
    """Writes the three files, the index last, so that a rebuild that was cut short never counts."""
    index = Index.model_validate(shareable(index.model_dump()))  # it may hold older entries
    remove_partial_files(root)
    write_text(root / REPORT, report.render(index))
    write_text(root / JUNIT, junit.render(index))
    write_json(root / INDEX, index.model_dump())


def _record(entry: SweepEntry, before: JobRecord | None, root: Path) -> JobRecord:
    """Returns the entry's new state, which keeps from `before` whatever this run did not give."""
    manifest = entry.manifest.shareable()
    record = JobRecord(
        model=entry.model,
        target=entry.target,
        status=manifest.status,
        error=manifest.error,
        failed_stage=manifest.failed_stage,
        folder=before.folder if before else None,
        cached=manifest.all_cached,
        seconds=manifest.seconds,
        last_good=figures_of(manifest) if manifest.ok else before.last_good if before else None,
        history=before.history if before else [],
        accuracy_history=before.accuracy_history if before else [],
        earlier=before.earlier if before else [],
    )
    if entry.job:
        record.folder = Path(os.path.relpath(entry.job.out, root)).as_posix()
    if manifest.ok and manifest.benchmark:
        record.history = _extended(record.history, Timing.model_validate(manifest.benchmark))
    if manifest.ok and manifest.benchmark and manifest.accuracy:
        when = {"measured": manifest.benchmark.measured, "version": manifest.version}
        scoring = Scoring.model_validate(asdict(manifest.accuracy) | when)
        record.accuracy_history = _extended(record.accuracy_history, scoring)
    if before:
        max_drop = entry.job.config.gate.max_drop if entry.job else None
        record.flags = changes.flags(record, before, max_drop)
    return record


def _extended(history: list[Point], point: Point) -> list[Point]:
    """Returns the history with the point at its end. A cached run only repeats the last one."""
    added = [] if point in history[-1:] else [point]
    return (history + added)[-_HISTORY_LENGTH:]
