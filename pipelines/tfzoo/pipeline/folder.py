"""The result's folder: filled whole, and never at the cost of a file that is not tfzoo's.

A result is built in a `partial` folder, which is renamed `ready` once complete. From there the
move can be repeated, so the next run finishes what a killed one began.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfzoo import storage
from tfzoo.cache import Cache
from tfzoo.errors import TfzooError, listing
from tfzoo.pipeline import manifest as manifests
from tfzoo.pipeline.manifest import FAILED, MANIFEST


class ResultFolder:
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
            self._recover()
            self._refuse_to_replace([MANIFEST, FAILED])

    def publish(self, built: Path, manifest: dict[str, Any]) -> None:
        """Makes the folder hold a copy of `built`, whose files the manifest lists."""
        files = {file["path"]: file["sha256"] for file in manifest["files"]}
        with self.cache.lock(self.path):
            self._recover()
            if self._holds(files):
                storage.write_json(self.path / MANIFEST, manifest)
                (self.path / FAILED).unlink(missing_ok=True)
                return
            self._refuse_to_replace([MANIFEST, FAILED, *files])
            place = self._beside if self._can_be_swapped() else self._inside
            try:
                shutil.copytree(built, place("partial"), copy_function=_copy)
                storage.write_json(place("partial") / MANIFEST, manifest)
                place("partial").rename(place("ready"))
            except _CopyError as error:
                raise error.args[0] from None
            finally:
                self._recover()

    def record_failure(self, manifest: dict[str, Any]) -> Path:
        with self.cache.lock(self.path):
            self._recover()
            self._refuse_to_replace([MANIFEST, FAILED])
            keeps_a_result = manifests.read(self.path / MANIFEST).get("status") == "ok"
            file = self.path / (FAILED if keeps_a_result else MANIFEST)
            self.path.mkdir(parents=True, exist_ok=True)
            storage.write_json(file, manifest)
        return file

    def _beside(self, role: str) -> Path:
        return self.path.parent / f".{self.path.name}.tfzoo-{role}"

    def _inside(self, role: str) -> Path:
        return self.path / f".tfzoo-{role}"

    def _own(self) -> set[Path]:
        records = [name for name in (MANIFEST, FAILED) if manifests.read(self.path / name)]
        return {self.path / name for name in records} | self._listed(self.path / MANIFEST)

    def _listed(self, manifest: Path) -> set[Path]:
        files = {self.path / file["path"] for file in manifests.read(manifest).get("files", [])}
        return {file for file in files if file.parent.resolve().is_relative_to(self.path)}

    def _holds(self, files: dict[str, str]) -> bool:
        return self._listed(self.path / MANIFEST) == {self.path / name for name in files} and all(
            (self.path / name).is_file() and self.cache.digest(self.path / name) == digest
            for name, digest in files.items()
        )

    def _refuse_to_replace(self, names: Collection[str]) -> None:
        own = self._own()
        taken = [n for n in names if os.path.lexists(self.path / n) and self.path / n not in own]
        folders = {folder for name in names for folder in Path(name).parents[:-1]}
        taken += [str(f) for f in folders if (self.path / f).is_file() and self.path / f not in own]
        if taken:
            raise TfzooError(
                f"{self.path} holds {listing(taken)}, which no manifest of tfzoo's accounts for "
                "and the result would replace. Choose another out=, or move that away."
            )

    def _can_be_swapped(self) -> bool:
        if not self.path.exists():
            return True
        if os.path.ismount(self.path) or Path.cwd().is_relative_to(self.path):
            return False
        own = self._own()
        return os.access(self.path.parent, os.W_OK) and all(
            path in own or any(path in file.parents for file in own)
            for path in self.path.rglob("*")
        )

    def _recover(self) -> None:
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
        storage.remove_partial_files(self.path)

    def _move_file_by_file(self, ready: Path) -> None:
        """The old manifest goes first and the new one comes last, so neither ever lies."""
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
        for path in sorted(ready.rglob("*"), key=lambda path: (path == ready / MANIFEST, path)):
            if path.is_dir():
                (self.path / path.relative_to(ready)).mkdir(exist_ok=True)
            else:
                path.replace(self.path / path.relative_to(ready))


class _CopyError(Exception):
    """Carries an OSError through `copytree`, which would turn it into text and go on."""


def _copy(source: str, destination: str) -> None:
    try:
        shutil.copyfile(source, destination)
    except OSError as error:
        raise _CopyError(error) from error
