"""Tells the files that tfzoo wrote for a purpose from all others, which it must not replace."""

import hashlib
import html
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tfzoo.storage import paths
from tfzoo.storage.cache import fingerprint
from tfzoo.storage.files import read_json, real_path, write_json
from tfzoo_runtime.errors import TfzooError

RECEIPTS = "receipts"


class Receipts:
    """The digests of the files written for one purpose, which cannot bear a mark themselves.

    They are kept in the user's cache folder, where pruning leaves them while their files exist.
    """

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose

    def cover(self, file: Path) -> bool:
        """Returns whether the file is still as it was written."""
        receipt = read_json(self._place_of(file))
        return file.is_file() and receipt.get("sha256") == _digest(file)

    def add(self, file: Path) -> None:
        with suppress(OSError):  # without its receipt, the file counts as the user's
            self._place_of(file).parent.mkdir(parents=True, exist_ok=True)
            write_json(self._place_of(file), {"sha256": _digest(file), "file": real_path(file)})

    def write(self, contents: Mapping[Path, bytes]) -> None:
        """Writes all the files, or none if that would cost another's content."""
        for file, content in contents.items():
            if file.is_file() and not (self.cover(file) or file.read_bytes() == content):
                raise TfzooError(
                    f"{file} would be overwritten, and is not as `tfzoo {self._purpose}` left "
                    "it. Choose another --out, or move it away."
                )
        for file, content in contents.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            self.add(file)

    def _place_of(self, file: Path) -> Path:
        return paths.user_cache() / RECEIPTS / fingerprint([self._purpose, real_path(file)])


def refuse_other_page(page: Path, title_ending: str, flag: str) -> None:
    """Raises an error if the path holds anything but a page of tfzoo's with such a title."""
    if not page.exists():
        return
    start = b""
    if page.is_file():
        with page.open("rb") as content:
            start = content.read(2000)
    title = re.search(r"<title>(.*?)</title>", start.decode(errors="replace"), re.DOTALL)
    if not (title and html.unescape(title[1]).endswith(title_ending)):
        raise TfzooError(
            f"{page} would be overwritten, and is no page that {flag} wrote. "
            f"Give {flag} another path, or move it away."
        )


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
