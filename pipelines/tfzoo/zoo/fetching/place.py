"""Reads the files of a zoo, whether it is a folder, on a web server or in a bucket."""

import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, urlsplit

from pydantic import ValidationError

from tfzoo.config.source import DownloadConfig
from tfzoo.pipeline.kept import INDEX
from tfzoo.records.privacy import public
from tfzoo.sources.download.addresses import local_path
from tfzoo.zoo.rebuild.records import Index
from tfzoo_runtime.errors import TfzooError

# People paste the address that their browser shows.
_PAGE = re.compile(r"(^|/)(index\.json|index\.html|report\.html)$")
# Of any system, as a zoo may be built on one and read on another.
_UNSAFE_PART = re.compile(r"[. ]*|[A-Za-z]:.*|.*[\\\0].*", re.DOTALL)


def inside(path: str) -> str:
    """Returns a path that a zoo's index gives, if it cannot lead out of its folder."""
    if any(_UNSAFE_PART.fullmatch(part) for part in path.split("/")):
        raise TfzooError(
            f"The zoo's index holds the path {path!r}, which could lead out of its folder. "
            "Do not trust this zoo until it has been rebuilt."
        )
    return path


class ZooLocation:
    """Where a zoo is. `folder` is None unless that is on this machine."""

    def __init__(self, address: str) -> None:
        folder = local_path(str(Path(address).expanduser()) if address[:1] == "~" else address)
        self.folder = folder.parent if folder and _PAGE.search(folder.name) else folder
        self._address = address

    def __str__(self) -> str:
        return str(self.folder or public(self._address))

    def index(self) -> Index:
        try:
            content = self.read(INDEX)
        except TfzooError as error:
            raise TfzooError(f"{error} A zoo is the `out` of `tfzoo rebuild`.") from error
        try:
            return Index.model_validate_json(content)
        except ValidationError as error:
            raise TfzooError(
                f"The {INDEX} of {self} is damaged, another program's or a newer tfzoo's. "
                "Check the address, or upgrade tfzoo. `tfzoo rebuild` tells how to mend an index."
            ) from error

    def read(self, path: str) -> bytes:
        with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
            self.copy(path, file := Path(scratch, "file"))
            return file.read_bytes()

    def copy(self, path: str, destination: Path) -> None:
        """Brings one file of the zoo to the destination."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        if self.folder is None:
            self._download(self._url_of(inside(path)), destination)
        elif (file := self.folder / inside(path)).is_file():
            shutil.copyfile(file, destination)
        else:
            raise TfzooError(f"There is no file {file}.")

    def _url_of(self, path: str) -> str:
        """Returns a file's address, with the zoo's own query, which may be a token."""
        parts = urlsplit(self._address)
        root = _PAGE.sub("", parts.path).rstrip("/")
        name = quote(path, safe="/@") if parts.scheme in ("http", "https") else path
        return parts._replace(path=f"{root}/{name}", fragment="").geturl()

    def _download(self, url: str, destination: Path) -> None:
        from tfzoo.sources.download.transfer import Partial, transfer

        with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
            partial = Partial(Path(scratch), may_be_a_page=True)
            try:
                transfer(url, partial, DownloadConfig())
            except TfzooError as error:
                raise TfzooError(public(f"Cannot get {url} ({error})")) from error
            partial.file.replace(destination)
