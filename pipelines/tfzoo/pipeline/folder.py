"""The result's folder: filled whole, and never at the cost of a file that is not tfzoo's.

A result is built in a `partial` folder, which is renamed `ready` once complete. From there the
move can be repeated, so the next run finishes what a killed one began.
"""

import itertools
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tfzoo.records.manifest import FAILED, MANIFEST, Manifest
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import remove_partial_files
from tfzoo_runtime.companions import is_companion, is_guide
from tfzoo_runtime.errors import TfzooError, listing


class ResultFolder:
    """The folder that `out` names. The cache lends it a lock and remembered digests."""

    def __init__(self, path: Path, cache: Cache) -> None:
        self.path = path
        self.cache = cache

    def check(self) -> None:
        """Refuses, before any work, a folder that could not take the result."""
        if self.path.exists() and not self.path.is_dir():
            raise TfzooError(f"out={self.path} is a file. Give a folder.")
        existing = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
            raise TfzooError(f"{existing} is not a folder that you can write to. Change out=.")
        with self.cache.lock(self.path):
            self._finish_move()
            self._refuse_to_replace([MANIFEST, FAILED])

    def publish(self, built: Path, manifest: Manifest) -> None:
        """Makes the folder hold a new result, with nothing private in its manifest."""
        sources = {path.relative_to(built): path for path in built.rglob("*")}
        self._take(sources, manifest, Manifest.shareable)

    def publish_from(self, other: Path, manifest: Manifest) -> None:
        """Makes the folder hold a stored result as it is, out of another that may hold more."""
        sources = {Path(file.path): other / file.path for file in manifest.files}
        self._take(sources, manifest, lambda stored: stored)

    def _take(
        self,
        sources: Mapping[Path, Path],
        manifest: Manifest,
        as_stored: Callable[[Manifest], Manifest],
    ) -> None:
        with self.cache.lock(self.path):
            self._finish_move()
            renamed = self._make_way(manifest)
            files = {file.path: file.sha256 for file in manifest.files}
            if self._holds(files):
                as_stored(manifest).write(self.path / MANIFEST)
                (self.path / FAILED).unlink(missing_ok=True)
                return
            self._refuse_to_replace([MANIFEST, FAILED, *files])
            edited = self._edited_files()
            swapping = not edited and self._can_be_swapped()
            place = self._beside if swapping else self._inside
            try:
                self._copy(sources, place("partial"), renamed)
                manifest.notes.extend(map(self._set_aside, edited))
                as_stored(manifest).write(place("partial") / MANIFEST)
                place("partial").rename(place("ready"))
            finally:
                self._finish_move()

    def whole_result(self) -> Manifest | None:
        """Returns the manifest of the good result here, if no file of it is changed or missing."""
        manifest = Manifest.read(self.path / MANIFEST)
        if manifest and manifest.ok and self._holds({f.path: f.sha256 for f in manifest.files}):
            return manifest
        return None

    def whole_model(self) -> Manifest | None:
        """Is `whole_result`, but leaves out a README or the like that is changed or missing."""
        manifest = Manifest.read(self.path / MANIFEST)
        if not (manifest and manifest.ok):
            return None
        whole = [file for file in manifest.files if self._has(file.path, file.sha256)]
        lost = {file.path for file in manifest.files} - {file.path for file in whole}
        return replace(manifest, files=whole) if all(map(is_companion, lost)) else None

    def remove(self) -> bool:
        """Deletes the folder, unless it holds a file of the user's, and tells whether it did."""
        with self.cache.lock(self.path):
            self._finish_move()
            if self._edited_files() or not self._can_be_swapped():
                return False
            self.path.rename(self._beside("old"))
            self._finish_move()
            return True

    def record_failure(self, manifest: Manifest) -> None:
        """Writes a failed run's manifest, as `failed.json` where a good result is there."""
        with self.cache.lock(self.path):
            self._finish_move()
            self._refuse_to_replace([MANIFEST, FAILED])
            earlier = Manifest.read(self.path / MANIFEST)
            file = self.path / (FAILED if earlier and earlier.ok else MANIFEST)
            self.path.mkdir(parents=True, exist_ok=True)
            manifest.shareable().write(file)

    def _make_way(self, manifest: Manifest) -> dict[Path, Path]:
        """Renames in the manifest a README or an example whose name a user's file has here."""
        own, renamed = self._own_files(), {}
        for index, file in enumerate(manifest.files):
            name, there = Path(file.path), self.path / file.path
            if is_guide(file.path) and os.path.lexists(there) and there not in own:
                renamed[name] = name.with_stem(f"{name.stem}_tfzoo")
                manifest.files[index] = replace(file, path=str(renamed[name]))
                manifest.notes.append(f"{name} is yours, so the result's is {renamed[name]}.")
        return renamed

    def _copy(
        self,
        sources: Mapping[Path, Path],
        partial: Path,
        renamed: Mapping[Path, Path],
    ) -> None:
        """Copies a result. Each file and folder gets the permissions of the one it replaces."""
        sources = {renamed.get(name, name): source for name, source in sources.items()}
        files = {name: source for name, source in sources.items() if not source.is_dir()}
        folders = {folder for name in sources for folder in name.parents}
        for name in sorted({*sources, *folders}):  # a folder sorts before what it holds
            if name in files:
                shutil.copyfile(files[name], partial / name)
            else:
                (partial / name).mkdir(parents=True)
            old = self.path / name
            if old.exists() and old.is_dir() == (name not in files):
                _copy_permissions(old, partial / name)

    def _edited_files(self) -> list[Path]:
        """Returns the files of the present result that differ from what its manifest says."""
        manifest = Manifest.read(self.path / MANIFEST)
        digests = (
            {self.path / file.path: file.sha256 for file in manifest.files} if manifest else {}
        )
        return [
            file
            for file in sorted(self._listed(self.path / MANIFEST))
            if file.exists() and not (file.is_file() and self.cache.digest(file) == digests[file])
        ]

    def _set_aside(self, file: Path) -> str:
        """Gives the file a free name that no loader looks for, and returns a note of that."""
        endings = itertools.chain([".edited"], (f".edited-{n}" for n in itertools.count(2)))
        names = (file.with_name(file.name + ending) for ending in endings)
        kept = file.rename(next(name for name in names if not os.path.lexists(name)))
        return (
            f"{file.relative_to(self.path)} had been edited since tfzoo wrote it. "
            f"It is set aside as {kept.relative_to(self.path)}."
        )

    def _beside(self, role: str) -> Path:
        return self.path.parent / f".{self.path.name}.tfzoo-{role}"

    def _inside(self, role: str) -> Path:
        return self.path / f".tfzoo-{role}"

    def _own_files(self) -> set[Path]:
        """Returns the files here that tfzoo wrote."""
        records = [name for name in (MANIFEST, FAILED) if Manifest.read(self.path / name)]
        return {self.path / name for name in records} | self._listed(self.path / MANIFEST)

    def _listed(self, manifest_file: Path) -> set[Path]:
        """Returns the files inside this folder that the manifest lists."""
        manifest = Manifest.read(manifest_file)
        files = {self.path / file.path for file in manifest.files} if manifest else set()
        return {file for file in files if _real(file.parent).is_relative_to(self.path)}

    def _holds(self, files: dict[str, str]) -> bool:
        """Tells whether the present result is exactly these files, given with their digests."""
        same_names = self._listed(self.path / MANIFEST) == {self.path / name for name in files}
        return same_names and all(self._has(name, digest) for name, digest in files.items())

    def _has(self, name: str, digest: str) -> bool:
        file = self.path / name
        is_inside = _real(file.parent).is_relative_to(self.path)
        return is_inside and file.is_file() and self.cache.digest(file) == digest

    def _refuse_to_replace(self, names: Collection[str]) -> None:
        """Raises an error if a user's file has one of these names, or that of their folders."""
        own = self._own_files()
        taken = [n for n in names if os.path.lexists(self.path / n) and self.path / n not in own]
        folders = {folder for name in names for folder in Path(name).parents[:-1]}
        taken += [str(f) for f in folders if (self.path / f).is_file() and self.path / f not in own]
        if taken:
            raise TfzooError(
                f"{self.path} holds {listing(taken)}, which no manifest of tfzoo's accounts for "
                "and the result would replace. Choose another out=, or move that away."
            )

    def _can_be_swapped(self) -> bool:
        """Tells whether one rename can replace the folder, which then holds only tfzoo's files."""
        if not self.path.exists():
            return True
        if os.path.ismount(self.path) or Path.cwd().is_relative_to(self.path):
            return False
        if not _can_give_owner_of(self.path):
            return False
        own = self._own_files()
        return os.access(self.path.parent, os.W_OK) and all(
            path in own or any(path in file.parents for file in own)
            for path in self.path.rglob("*")
        )

    def _finish_move(self) -> None:
        """Moves a `ready` result into place, and clears away what an unfinished one left."""
        if self._beside("ready").exists():
            if self.path.exists() and not self._can_be_swapped():
                self._beside("ready").rename(self._inside("ready"))
            else:
                if self.path.exists():
                    self.path.rename(self._beside("old"))
                self._beside("ready").rename(self.path)
        if (self._inside("ready") / MANIFEST).exists():
            self._move_file_by_file(self._inside("ready"))
        for leftover in (self._beside("partial"), self._beside("old")):
            shutil.rmtree(leftover, ignore_errors=True)
        for leftover in (self._inside("partial"), self._inside("ready")):
            shutil.rmtree(leftover, ignore_errors=True)
        remove_partial_files(self.path)

    def _move_file_by_file(self, ready: Path) -> None:
        """Moves a result in: the old manifest goes first and the new one last, so neither lies."""
        old = self._inside("old")
        if (self.path / MANIFEST).exists():
            (self.path / MANIFEST).replace(old)
        for file in self._listed(old):
            file.unlink(missing_ok=True)
            for folder in file.relative_to(self.path).parents[:-1]:
                with suppress(OSError):  # it stays while anything is in it
                    (self.path / folder).rmdir()
        old.unlink(missing_ok=True)
        (self.path / FAILED).unlink(missing_ok=True)
        manifest_last = sorted(ready.rglob("*"), key=lambda path: (path == ready / MANIFEST, path))
        for path in manifest_last:
            if path.is_dir():
                (self.path / path.relative_to(ready)).mkdir(exist_ok=True)
            else:
                path.replace(self.path / path.relative_to(ready))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, this bears a loop of links


def _can_give_owner_of(path: Path) -> bool:
    """Returns whether this process can make a folder with that one's owner and group."""
    if os.name != "posix" or os.geteuid() == 0:
        return True
    status = path.stat()
    return status.st_uid == os.geteuid() and status.st_gid in (os.getegid(), *os.getgroups())


def _copy_permissions(old: Path, new: Path) -> None:
    """Copies the owner, the mode and the access lists, as far as the file system allows."""
    status = old.stat()
    if os.name == "posix":
        with suppress(OSError):
            os.chown(new, status.st_uid, status.st_gid)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)  # `copystat` took the dates too
