"""An address's files in the cache: mirrors in order, checked, and unpacked."""

import shutil
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.display import console
from tfzoo.records.privacy import public
from tfzoo.sources.checkpoint.files import head
from tfzoo.sources.checkpoint.keras_files import is_keras_graph
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.sources.download import archives, checksums
from tfzoo.sources.download.addresses import local_path
from tfzoo.storage.cache import Cache, CacheEntry
from tfzoo.storage.files import file_name, read_json, write_json
from tfzoo_runtime.errors import TfzooError

_LONGEST_MESSAGE = 4096  # bytes; a text of up to this size is taken for the server's own words


def fetch(addresses: list[str], checksum: str | None, config: Config, cache: Cache) -> CacheEntry:
    """Returns the download's cache entry, whose data is its `url`, `checksum` and `bytes`."""
    by_address = cache.find("downloads", addresses[0])
    if by_address and checksum in (None, by_address.data["checksum"]):
        return by_address
    key = checksum or addresses[0]
    resume = cache.home("downloads", key).with_suffix(".resume")

    def build(into: Path) -> dict[str, Any]:
        reasons = []
        for address in addresses:
            try:
                return _Attempt(address, checksum, config, cache, addresses[0]).run(resume, into)
            except TfzooError as error:
                reasons.append(public(f"Cannot get {address}: {error}"))
        raise TfzooError(
            "\n".join(reasons) + "\nIf you can fetch it by hand, as in a browser, "
            "give checkpoint=THAT_FILE."
        )

    entry = cache.entry("downloads", key, build)
    shutil.rmtree(resume, ignore_errors=True)
    return entry


class _Attempt:
    """The download from one address. Once finished, its file is kept until it has been accepted."""

    def __init__(
        self, address: str, checksum: str | None, config: Config, cache: Cache, first: str
    ) -> None:
        self.address, self.checksum, self.config = address, checksum, config
        self.cache = cache
        self.pin = cache.home("pins", first)  # outlives pruning
        self.kept = cache.home("unaccepted", address)

    def run(self, resume: Path, into: Path) -> dict[str, Any]:
        """Fills the folder `into`, and returns the download's record."""
        with self.cache.lock(self.kept):
            for earlier in self.kept.glob("files/*"):
                try:
                    return self._accept_or_keep(earlier, into)
                except TfzooError:
                    if self.checksum and checksums.of(earlier, self.checksum) == self.checksum:
                        raise  # another download would bring the same bytes
            return self._accept_or_keep(self._download(resume), into)

    def _download(self, resume: Path) -> Path:
        from tfzoo.sources.download.transfer import Partial, transfer

        partial = Partial(resume / self.kept.name)
        if local := local_path(self.address):
            if not local.is_file():
                raise TfzooError("There is no such file.")
            partial.restart()
            shutil.copyfile(local, partial.file)
            name = local.name
        elif self.config.offline:
            raise TfzooError("It is not in the cache, and offline=true. Run once without that.")
        else:
            if not (self.checksum or partial.known.get("validator")):
                partial.restart()  # nothing could show that the file is still the same
            name = transfer(self.address, partial, self.config.download)
        if stand_in := _stand_in(partial.file):
            shutil.rmtree(partial.folder)
            raise TfzooError(f"The server sent {stand_in} instead.")
        file = self.kept / "files" / (file_name(name) or "download")
        shutil.rmtree(self.kept, ignore_errors=True)
        file.parent.mkdir(parents=True)
        partial.file.rename(file)
        shutil.rmtree(partial.folder)
        return file

    def _accept_or_keep(self, file: Path, into: Path) -> dict[str, Any]:
        try:
            record = self._accept(file, into)
        except TfzooError as error:
            shutil.rmtree(into)
            into.mkdir()
            raise TfzooError(f"{error} The download is kept as {file}") from error
        shutil.rmtree(self.kept)
        return record

    def _accept(self, file: Path, into: Path) -> dict[str, Any]:
        found = checksums.of(file)
        pinned = read_json(self.pin).get("checksum", found)
        if self.checksum:
            same_kind = self.checksum.startswith("sha256:")
            checksums.require(
                self.checksum, found if same_kind else checksums.of(file, self.checksum)
            )
        elif pinned != found:
            raise TfzooError(
                f"The file has changed: it was {pinned} when first fetched. "
                f"To accept the new one, set model.source.checksum={found}."
            )
        record = {"url": public(self.address), "checksum": found, "bytes": file.stat().st_size}
        if archives.is_archive(file):
            archives.unpack(file, into, self.config.download.max_gb)
        else:
            if not self.checksum:
                _require_model(file)
            file.rename(into / file.name)
        if not self.checksum:
            self.pin.parent.mkdir(exist_ok=True)
            write_json(self.pin, record)
            console.say(
                f"No checksum was given for {file.name}. Found, and kept from now on: {found}"
            )
        return record


def _stand_in(file: Path) -> str | None:
    """Returns what a server has sent with a good status in place of a file, if that is so."""
    from tfzoo.sources.download.transfer import looks_like_a_page

    start = head(file, _LONGEST_MESSAGE + 1)
    if not start:
        return "nothing"
    if looks_like_a_page(start):
        return "an HTML page"
    text = " ".join(start.decode(errors="replace").split())
    is_message = text.isprintable() and "node" not in text  # a text graph has nodes
    if is_message and len(start) <= _LONGEST_MESSAGE:
        return f"the text '{text[:200]}'"
    return None


def _require_model(file: Path) -> None:
    """Refuses a file that is no model, as the cache would serve it for ever."""
    from tfzoo.sources.checkpoint.graph_file import read_meta_graph

    try:
        graph = locate(file).graph
        if graph and is_keras_graph(graph):
            from tfzoo.sources.tensorflow2.keras.stored import read_description

            read_description(graph)
        elif graph:
            read_meta_graph(graph)
    except TfzooError as error:
        raise TfzooError(str(error).replace(str(file), file.name)) from error


def unpacked(archive: Path, config: Config, cache: Cache) -> CacheEntry:
    return cache.entry(
        "archives",
        cache.digest(archive),
        lambda into: archives.unpack(archive, into, config.download.max_gb),
    )
