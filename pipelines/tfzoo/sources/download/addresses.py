"""Telling URLs from paths."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from tfzoo.records.privacy import public
from tfzoo_runtime.errors import TfzooError


def local_path(address: str) -> Path | None:
    """Returns the address as a path, or None if it must be downloaded."""
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", address):
        return Path(address).absolute()
    try:
        parts = urlsplit(address)
    except ValueError as error:
        raise TfzooError(f"{public(address)} is no valid URL: {error}.") from error
    if parts.scheme != "file":
        return None
    from urllib.request import url2pathname

    host = "" if parts.netloc == "localhost" else parts.netloc
    return Path(host + url2pathname(parts.path)).absolute()
