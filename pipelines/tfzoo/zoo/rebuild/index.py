"""Brings a rebuild's `index.json` up to date, and writes its report and its JUnit file."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from tfzoo.config.zoo import ZooConfig
from tfzoo.pipeline.versions import tool_versions
from tfzoo.sources.download.addresses import public
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import read_json, remove_partial_files, write_json, write_text
from tfzoo.zoo.rebuild import changes, earlier, junit, report
from tfzoo.zoo.rebuild.figures import figures_of
from tfzoo.zoo.rebuild.records import INDEX, CellRecord, Figures, Flag, Index, Scoring, Timing
from tfzoo.zoo.sweep.cells import Cell
from tfzoo_runtime.errors import TfzooError

JUNIT, REPORT = "junit.xml", "report.html"
_HISTORY_LENGTH = 30
Point = TypeVar("Point")


def check(root: Path) -> None:
    """Refuses, before any work, to write over another program's files."""
    for name in (INDEX, JUNIT, REPORT):
        file = root / name
        if file.exists() and not (file.is_file() and b"tfzoo" in file.read_bytes()[:400]):
            raise TfzooError(f"{file} is not tfzoo's. Choose another out=, or move it away.")


def read(root: Path) -> Index | None:
    """Returns the folder's index, or None where it is missing, damaged or of another version."""
    try:
        return Index.model_validate(read_json(root / INDEX))
    except ValidationError:
        return None


def update(root: Path, cache: Cache, cells: list[Cell], zoo: ZooConfig | None = None) -> Index:
    """Records the cells' outcomes, and removes the earlier versions that are too many."""
    root.mkdir(parents=True, exist_ok=True)
    with cache.lock(root):
        previous = read(root)
        known = {(each.model, each.target): each for each in previous.known} if previous else {}
        records = [
            _record(cell, known.pop((cell.model, cell.target), None), root) for cell in cells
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


def _write(root: Path, index: Index) -> None:
    """Writes the three files, the index last, so that a rebuild that was cut short never counts."""
    remove_partial_files(root)
    write_text(root / REPORT, report.render(index, str(root)))
    write_text(root / JUNIT, junit.render(index))
    write_json(root / INDEX, index.model_dump())


def _record(cell: Cell, before: CellRecord | None, root: Path) -> CellRecord:
    """Returns the cell's new state, which keeps from `before` whatever this run did not give."""
    manifest = cell.manifest
    record = CellRecord(
        model=cell.model,
        target=cell.target,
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
    if cell.job:
        record.folder = Path(os.path.relpath(cell.job.out, root)).as_posix()
    if manifest.ok and manifest.benchmark:
        record.history = _extended(record.history, Timing.model_validate(manifest.benchmark))
    if manifest.ok and manifest.benchmark and manifest.accuracy:
        when = {"measured": manifest.benchmark.measured, "version": manifest.version}
        scoring = Scoring.model_validate(asdict(manifest.accuracy) | when)
        record.accuracy_history = _extended(record.accuracy_history, scoring)
    if before:
        max_drop = cell.job.config.gate.max_drop if cell.job else None
        record.flags = changes.flags(record, before, max_drop)
    return record


def _extended(history: list[Point], point: Point) -> list[Point]:
    """Returns the history with the point at its end. A cached run only repeats the last one."""
    added = [] if point in history[-1:] else [point]
    return (history + added)[-_HISTORY_LENGTH:]
