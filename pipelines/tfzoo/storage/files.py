"""Safe file names and paths, and JSON files that are whole or absent."""

import errno
import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

_LONGEST_NAME = 80


def folder_name(text: str) -> str:
    return _safe(text)[:_LONGEST_NAME]


def file_name(text: str) -> str:
    """Returns a safe name. A long one loses its middle, as its end says what the file is."""
    name, half = _safe(text), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else name[:half] + name[-half:]


def _safe(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("._")


def real_path(path: str | Path) -> Path:
    """Returns the absolute path without links. It need not exist, but a loop is an OSError."""
    try:
        Path(path).stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise
    return Path(os.path.realpath(path))


def as_json(data: Any) -> Any:
    """Returns a copy that strict JSON holds: NumPy values are plain, NaN and infinities None."""
    text = json.dumps(data, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    return json.loads(text, parse_constant=lambda _: None)


def to_json(data: Any) -> str:
    return json.dumps(as_json(data), indent=2) + "\n"


def write_text(file: Path, text: str) -> None:
    partial = file.with_name(f".{file.name}.{uuid.uuid4().hex}.tfzoo-partial")
    try:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Removes what a killed `write_text` left. The caller holds the folder's lock."""
    for partial in folder.glob(".*.*.tfzoo-partial"):
        if partial.is_file():
            partial.unlink()


def write_json(file: Path, data: Any) -> None:
    write_text(file, to_json(data))


def read_json(file: Path) -> dict[str, Any]:
    """Returns the file's object, or an empty one where the file is missing or damaged."""
    try:
        data = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}
