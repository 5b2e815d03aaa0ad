"""Finds and removes the private data that releases up to 0.2.0 stored in a result."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfzoo.records.accuracy import PAGE
from tfzoo.records.manifest import FAILED, MANIFEST, Manifest
from tfzoo.records.privacy import HIDDEN
from tfzoo.storage.cache import Cache
from tfzoo_runtime.companions import REFERENCE


def findings(root: Path) -> dict[Path, str]:
    """Returns each folder that holds such data, with words for what it is."""
    found = {}
    for file, manifest in _old_manifests(root):
        samples = " and ".join(n for n in _with_samples(manifest) if (file.parent / n).exists())
        found[file.parent] = f"samples in {samples}, and paths" if samples else "paths"
    return found


def scrub(root: Path, cache: Cache) -> None:
    """Deletes the files with samples and cleans the manifests. No model's version changes."""
    for file, manifest in list(_old_manifests(root)):
        private = _with_samples(manifest)
        with cache.lock(file.parent):
            for name in private:
                (file.parent / name).unlink(missing_ok=True)
            manifest.files = [each for each in manifest.files if each.path not in private]
            if REFERENCE in private and manifest.converted.verify:
                manifest.converted.verify["fingerprint"] = {}  # the outputs for that sample
            manifest.notes[:] = _without_file_lists(manifest.notes)
            if accuracy := manifest.accuracy:
                manifest.accuracy = replace(accuracy, notes=_without_file_lists(accuracy.notes))
            manifest.shareable().write(file)


def _old_manifests(root: Path) -> Iterator[tuple[Path, Manifest]]:
    """Yields those of a zoo, or of one result. Only the old ones name their cache."""
    for name in (FAILED, MANIFEST):
        for file in sorted([root / name, *root.glob(f"*/*/{name}")]):
            manifest = Manifest.read(file)
            if manifest and manifest.config.get("cache") not in (None, HIDDEN):
                yield file, manifest


def _with_samples(manifest: Manifest) -> list[str]:
    config = manifest.config
    had_data = config.get("model", {}).get("data") or config.get("verify", {}).get("inputs")
    return [file.path for file in manifest.files if had_data and file.path in (PAGE, REFERENCE)]


def _without_file_lists(notes: list[str]) -> list[str]:
    return [note for note in notes if not note.startswith("Left out")]
