"""An address's files in the cache: mirrors in order, checked, and unpacked."""

import shutil
from pathlib import Path
from typing import Any

from tfzoo import console, storage
from tfzoo.cache import Cache, Entry
from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError
from tfzoo.sources.download import archives, checksums
from tfzoo.sources.download.addresses import local_path, public
from tfzoo.storage import folder_name


def fetch(addresses: list[str], checksum: str | None, config: Config, cache: Cache) -> Entry:
    """Returns the download's cache entry, whose data is its `url`, `checksum` and `bytes`."""
    by_address = cache.find("downloads", addresses[0])
    if by_address and checksum in (None, by_address.data["checksum"]):
        return by_address
    key = checksum or addresses[0]

    def build(into: Path) -> dict[str, Any]:
        reasons = []
        for address in addresses:
            resume = cache.home("downloads", key).with_suffix(".resume")
            try:
                return _Attempt(address, checksum, config, cache, addresses[0]).run(resume, into)
            except TfzooError as error:
                reasons.append(public(f"Cannot get {address}: {error}"))
                shutil.rmtree(into)
                into.mkdir()
        raise TfzooError(
            "\n".join(reasons) + "\nIf you can fetch it by hand, as in a browser, "
            "give checkpoint=THAT_FILE."
        )

    entry = cache.entry("downloads", key, build)
    shutil.rmtree(cache.home("downloads", key).with_suffix(".resume"), ignore_errors=True)
    return entry


class _Attempt:
    def __init__(
        self, address: str, checksum: str | None, config: Config, cache: Cache, first: str
    ) -> None:
        self.address, self.checksum, self.config = address, checksum, config
        self.cache = cache
        self.pin = cache.home("pins", first)  # outlives pruning

    def run(self, resume: Path, into: Path) -> dict[str, Any]:
        from tfzoo.sources.download.transfer import Partial, transfer

        partial = Partial(resume / self.cache.home("", self.address).name)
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
        try:
            return self._accept(partial.file, folder_name(name) or "download", into)
        finally:
            shutil.rmtree(partial.folder)

    def _accept(self, data: Path, name: str, into: Path) -> dict[str, Any]:
        from tfzoo.sources.download.transfer import looks_like_a_page

        with data.open("rb") as stream:
            head = stream.read(512)
        if not head or looks_like_a_page(head):
            raise TfzooError(f"The server sent {'an HTML page' if head else 'nothing'} instead.")
        found = checksums.of(data)
        pinned = storage.read_json(self.pin).get("checksum", found)
        if self.checksum:
            same_kind = self.checksum.startswith("sha256:")
            checksums.require(
                self.checksum, found if same_kind else checksums.of(data, self.checksum)
            )
        elif pinned != found:
            raise TfzooError(
                f"The file has changed: it was {pinned} when first fetched. "
                f"To accept the new one, set model.source.checksum={found}."
            )
        record = {"url": public(self.address), "checksum": found, "bytes": data.stat().st_size}
        file = data.rename(data.with_name(f"download-{name}"))
        if archives.is_archive(file):
            archives.unpack(file, into, self.config.download.max_gb, name)
        else:
            file.rename(into / name)
        if not self.checksum:
            self.pin.parent.mkdir(exist_ok=True)
            storage.write_json(self.pin, record)
            console.say(f"No checksum was given for {name}. Found, and kept from now on: {found}")
        return record


def unpacked(archive: Path, config: Config, cache: Cache) -> Entry:
    return cache.entry(
        "archives",
        cache.digest(archive),
        lambda into: archives.unpack(archive, into, config.download.max_gb),
    )
