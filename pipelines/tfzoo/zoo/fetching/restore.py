"""`tfzoo.restore` makes an earlier version of a result the current one again."""

import os

from tfzoo.pipeline import kept
from tfzoo.pipeline.folder import ResultFolder
from tfzoo.pipeline.job import Result
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import real_path
from tfzoo.zoo.fetching import offers
from tfzoo.zoo.fetching.place import ZooLocation, inside
from tfzoo.zoo.rebuild import index
from tfzoo_runtime.errors import TfzooError

Address = str | os.PathLike[str]


def restore(zoo: Address, name: str, *, cache: Address | None = None) -> Result:
    """Restores `MODEL/TARGET@VERSION`, by default the previous one, and keeps what it replaces."""
    place, locks = ZooLocation(os.fspath(zoo)), Cache(os.fspath(cache or ""))
    if place.folder is None:
        raise TfzooError(
            f"{place} is a served copy. Restore in the folder that the rebuild writes."
        )
    root = real_path(place.folder)
    name, version = offers.split(name)
    with locks.lock(root):
        listed = place.index()
        current = offers.find(listed, name)
        wanted = offers.find(listed, f"{name}{kept.MARK}{version or offers.PREVIOUS}")
        source = root / inside(wanted.folder)
        manifest = ResultFolder(source, locks).whole_result()
        if manifest is None or manifest.version != wanted.version:
            raise TfzooError(f"{source} is missing or was changed. Restore another version.")
        folder = ResultFolder(root / inside(current.folder), locks)
        kept.keep_unless_same(folder, manifest)
        folder.publish_from(source, manifest)
        index.record_restoring(root, locks, listed, current.folder, wanted.figures)
    return Result(folder.path, manifest)
