"""Brings a rebuild's `index.json` up to date, and writes its report and its JUnit file."""

import os
from pathlib import Path

from pydantic import ValidationError

from tfzoo import storage
from tfzoo.cache import Cache
from tfzoo.errors import TfzooError
from tfzoo.fleet.rebuild import changes, junit, report
from tfzoo.fleet.rebuild.records import CellRecord, Figures, FixCount, Index, Parity, Timing
from tfzoo.fleet.sweep.cells import Cell
from tfzoo.pipeline.versions import tool_versions
from tfzoo.records.manifest import Manifest
from tfzoo.targets import registry as targets

INDEX, JUNIT, REPORT = "index.json", "junit.xml", "report.html"
_HISTORY_LENGTH = 30


def check(root: Path) -> None:
    """Refuses, before any work, to write over another program's files."""
    for name in (INDEX, JUNIT, REPORT):
        file = root / name
        if file.exists() and not (file.is_file() and b"tfzoo" in file.read_bytes()[:400]):
            raise TfzooError(f"{file} is not tfzoo's. Choose another out=, or move it away.")


def read(root: Path) -> Index | None:
    """Returns the folder's index, or None where it is missing, damaged or of another version."""
    try:
        return Index.model_validate(storage.read_json(root / INDEX))
    except ValidationError:
        return None


def update(root: Path, cache: Cache, cells: list[Cell]) -> Index:
    """Writes the three files, the index last, so that a rebuild that was cut short never counts."""
    root.mkdir(parents=True, exist_ok=True)
    with cache.lock(root):
        storage.remove_partial_files(root)
        previous = read(root)
        known = previous.cells + previous.unselected if previous else []
        earlier = {(each.model, each.target): each for each in known}
        records = [
            _record(cell, earlier.pop((cell.model, cell.target), None), root) for cell in cells
        ]
        index = Index(
            tools=tool_versions(),
            previous=previous.created if previous else None,
            cells=records,
            unselected=list(earlier.values()),
        )
        storage.write_text(root / REPORT, report.render(index))
        storage.write_text(root / JUNIT, junit.render(index))
        storage.write_json(root / INDEX, index.model_dump())
    return index


def _record(cell: Cell, before: CellRecord | None, root: Path) -> CellRecord:
    """Returns the cell's new state, which keeps from `before` whatever this run did not give."""
    manifest = cell.manifest
    folder, last_good, history = None, None, []
    if before:
        folder, last_good, history = before.folder, before.last_good, list(before.history)
    if cell.job:
        folder = Path(os.path.relpath(cell.job.out, root)).as_posix()
    if manifest.ok:
        last_good = _figures(manifest)
    if manifest.ok and manifest.benchmark:
        timing = Timing.model_validate(manifest.benchmark)
        if timing not in history[-1:]:  # a cached run repeats the last one
            history.append(timing)
    record = CellRecord(
        model=cell.model,
        target=cell.target,
        status=manifest.status,
        error=manifest.error,
        failed_stage=manifest.failed_stage,
        folder=folder,
        cached=manifest.all_cached,
        seconds=manifest.seconds,
        last_good=last_good,
        history=history[-_HISTORY_LENGTH:],
    )
    record.flags = changes.flags(record, before) if before else []
    return record


def _figures(manifest: Manifest) -> Figures:
    converted = manifest.converted
    sections = {
        section.key: section.for_index(converted.sections.get(section.key))
        for section in targets.sections()
    }
    return Figures(
        created=manifest.created,
        sample=manifest.sample,
        fixes=[FixCount.of(fix) for fix in converted.fixes],
        notes=manifest.notes,
        verify=Parity.model_validate(converted.verify or {}),
        benchmark=manifest.benchmark,
        files=manifest.files,
        bytes=manifest.size,
        doubts=manifest.doubts,
        accuracy=manifest.accuracy,
        **sections,
    )
