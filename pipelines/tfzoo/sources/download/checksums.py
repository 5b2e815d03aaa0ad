"""Checksums, written as `algorithm:hex`."""

import hashlib
import re
from pathlib import Path

from tfzoo_runtime.errors import TfzooError

_ALGORITHMS = {40: "sha1", 64: "sha256", 96: "sha384"}


def parse(text: str) -> str:
    """Returns the canonical spelling. The length tells the algorithm, if that is left out."""
    match = re.fullmatch(r"(?:(sha-?\d+)\s*[:=]\s*)?([0-9a-f]+)", text.strip().lower())
    algorithm = _ALGORITHMS.get(len(match[2])) if match else None
    if not match or not algorithm or (match[1] or algorithm).replace("-", "") != algorithm:
        raise TfzooError(
            f"model.source.checksum is '{text}'. Write sha1:, sha256: or sha384: "
            "and then 40, 64 or 96 hex digits."
        )
    return f"{algorithm}:{match[2]}"


def of(file: Path, like: str = "sha256:") -> str:
    algorithm = like.partition(":")[0]
    with file.open("rb") as stream:
        return f"{algorithm}:{hashlib.file_digest(stream, algorithm).hexdigest()}"


def require(expected: str, found: str) -> None:
    if found != expected:
        raise TfzooError(
            f"The checksum is {found}, but model.source.checksum is {expected}. "
            "The file is damaged or is another one: fetch it again, or correct the checksum."
        )
