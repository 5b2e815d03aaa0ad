"""The record of a run. docs/manifest.md describes it."""

import errno
import json
import traceback
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tfzoo import storage
from tfzoo.errors import TfzooError
from tfzoo.pipeline.job import Job
from tfzoo.pipeline.keys import tool_versions
from tfzoo.sources.download.addresses import public

SCHEMA = 1
MANIFEST = "manifest.json"
FAILED = "failed.json"

_CURES = {
    errno.ENOSPC: "Free some space, or point out= and cache= at another disk.",
    errno.EDQUOT: "Free some space, or point out= and cache= at another disk.",
    errno.EFBIG: "Point out= and cache= at a disk that takes larger files.",
    errno.EROFS: "Point out= and cache= at folders that you can write to.",
    errno.EACCES: "Check its permissions; out= and cache= must be writable.",
    errno.EPERM: "Check its permissions; out= and cache= must be writable.",
    errno.ENOTDIR: "A file is in the way: point out= and cache= at folders.",
    errno.EEXIST: "A file is in the way: point out= and cache= at folders.",
    errno.ENAMETOOLONG: "Use a shorter name.",
}


def new(job: Job) -> dict[str, Any]:
    """It counts as failed until the last stage has ended."""
    return {
        "schema": SCHEMA,
        "status": "failed",
        "error": None,
        "failed_stage": None,
        "model": job.model,
        "target": job.target,
        "sample": False,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "source": None,
        "tools": tool_versions(),
        "inputs": [],
        "outputs": [],
        "fixes": [],
        "notes": list(job.notes),
        "stages": [],
        "files": [],
        "verify": None,
        "benchmark": None,
        "config": json.loads(public(json.dumps(asdict(job.config), default=str))),
    }


def read(file: Path) -> dict[str, Any]:
    """Empty unless tfzoo wrote the file."""
    manifest = storage.read_json(file)
    tools = manifest.get("tools")
    return manifest if isinstance(tools, dict) and "tfzoo" in tools else {}


def record_error(manifest: dict[str, Any], error: BaseException) -> None:
    manifest.update(getattr(error, "sections", {}))
    manifest.update(status="failed", files=[], error=explain(error))
    if manifest["error"] is None:
        first_line = str(error).strip().partition("\n")[0][:300]
        manifest["error"] = (
            f"tfzoo did not expect this {type(error).__name__}: {first_line}\n"
            "Please report it, with the `traceback` of the run's manifest."
        )
        manifest["traceback"] = "".join(traceback.format_exception(error))


def explain(error: BaseException) -> str | None:
    """Cause and cure of a failure that is not a fault of tfzoo's."""
    if isinstance(error, TfzooError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use a smaller input shape, fewer jobs at once, or more memory."
    if isinstance(error, OSError) and error.errno in _CURES:
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}. {_CURES[error.errno]}"
    return None
