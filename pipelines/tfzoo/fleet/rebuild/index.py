"""`index.json`: each cell's state and history, and the memory of one rebuild for the next."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tfzoo import storage
from tfzoo.cache import Cache
from tfzoo.errors import TfzooError
from tfzoo.fleet.rebuild import changes, junit, report
from tfzoo.fleet.sweep import Cell
from tfzoo.fleet.sweep.table import was_cached
from tfzoo.pipeline.keys import tool_versions
from tfzoo.targets import registry as targets

SCHEMA = 1
INDEX, JUNIT, REPORT = "index.json", "junit.xml", "report.html"
_HISTORY = 30


def check(root: Path) -> None:
    """Refuses, before any work, to write over another program's files."""
    for name in (INDEX, JUNIT, REPORT):
        file = root / name
        if file.exists() and not (file.is_file() and b"tfzoo" in file.read_bytes()[:400]):
            raise TfzooError(f"{file} is not tfzoo's. Choose another out=, or move it away.")


def update(root: Path, cache: Cache, cells: list[Cell]) -> dict[str, Any]:
    """The index is written last, so an interrupted rebuild is never the one compared with."""
    root.mkdir(parents=True, exist_ok=True)
    with cache.lock(root):
        storage.remove_partial_files(root)
        previous = storage.read_json(root / INDEX)
        if previous.get("schema") != SCHEMA:
            previous = {}
        known = previous.get("cells", []) + previous.get("unselected", [])
        earlier = {(each["model"], each["target"]): each for each in known}
        records = [
            _record(cell, earlier.pop((cell.model, cell.target), {}), root) for cell in cells
        ]
        index = {
            "schema": SCHEMA,
            "tools": tool_versions(),
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "previous": previous.get("created"),
            "cells": records,
            "unselected": list(earlier.values()),
        }
        storage.write_text(root / REPORT, report.render(index))
        storage.write_text(root / JUNIT, junit.render(index))
        storage.write_json(root / INDEX, index)
    return index


def _record(cell: Cell, before: dict[str, Any], root: Path) -> dict[str, Any]:
    manifest = cell.manifest
    history = list(before.get("history", []))
    benchmark = manifest.get("benchmark")
    if cell.ok and benchmark:
        keys = ("measured", "median_ms", "p95_ms", "processor", "beside_other_jobs")
        point = {key: benchmark.get(key) for key in keys}
        if point not in history[-1:]:
            history.append(point)
    folder = Path(os.path.relpath(cell.job.out, root)).as_posix() if cell.job else None
    record = {
        "model": cell.model,
        "target": cell.target,
        "status": manifest["status"],
        "error": manifest["error"],
        "failed_stage": manifest.get("failed_stage"),
        "folder": folder or before.get("folder"),
        "cached": was_cached(cell),
        "seconds": round(sum(stage["seconds"] for stage in manifest.get("stages", [])), 3),
        "last_good": _figures(manifest) if cell.ok else before.get("last_good"),
        "history": history[-_HISTORY:],
    }
    return record | {"flags": changes.flags(record, before)}


def _figures(manifest: dict[str, Any]) -> dict[str, Any]:
    verify = manifest["verify"] or {}
    kept = ("verdict", "summary", "error", "tolerance", "fingerprint")
    return {
        "created": manifest["created"],
        "sample": manifest["sample"],
        "fixes": [fix | {"nodes": len(fix["nodes"])} for fix in manifest["fixes"]],
        "notes": manifest["notes"],
        "verify": {key: verify.get(key) for key in kept},
        **{each.key: each.for_index(manifest.get(each.key)) for each in targets.sections()},
        "benchmark": manifest["benchmark"],
        "files": manifest["files"],
        "bytes": sum(file["bytes"] for file in manifest["files"]),
    }
