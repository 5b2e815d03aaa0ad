"""Runs a job's six stages in this process. A stage's module loads only if it has work to do."""

import gc
import io
import json
import os
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfzoo import console, storage
from tfzoo.cache import Cache, Entry
from tfzoo.errors import TfzooError
from tfzoo.pipeline import manifest as manifests
from tfzoo.pipeline.folder import ResultFolder
from tfzoo.pipeline.job import Job, Result
from tfzoo.pipeline.keys import keys_of
from tfzoo.pipeline.stages.download import download

if TYPE_CHECKING:
    from tfzoo.frozen import FrozenModel

STAGES = ("download", "restore", "fix", "freeze", "convert", "benchmark")
_LARGE_BYTES = 2**27  # of weights; below that, a collection costs more than it frees
Observer = Callable[[dict[str, Any]], None]


def debugging() -> bool:
    return os.environ.get("TFZOO_DEBUG") == "1"


def run(job: Job, observe: Observer = lambda manifest: None) -> Result:
    """A failure is a result too. `observe` sees the manifest as each stage begins."""
    current = _Run(job, Cache(job.config.cache), observe)
    try:
        current.run()
    except Exception as error:
        manifests.record_error(current.manifest, error)
        result = failed(job, current.manifest)
        if debugging():
            traceback.print_exception(error)
        return result
    return Result(job.out, json.loads(storage.to_json(current.manifest)))


def run_if_cached(job: Job) -> Result | None:
    """The result, if no stage has work to do. Otherwise nothing is done, and nothing said."""
    current = _Run(job, _FinishedEntries(job.config.cache), lambda manifest: None)
    try:
        with redirect_stdout(io.StringIO()) as said:
            current.run()
    except Exception:  # the real run meets it again, and records it
        return None
    console.say(said.getvalue().rstrip())
    return Result(job.out, json.loads(storage.to_json(current.manifest)))


class _FinishedEntries(Cache):
    def entry(self, kind: str, key: Any, build: object) -> Entry:
        if entry := self.find(kind, key):
            return entry
        raise LookupError(kind)


def failed(job: Job, manifest: dict[str, Any]) -> Result:
    # Where the folder or the disk is the trouble, the message is all that can be given.
    with suppress(OSError, TfzooError):
        ResultFolder(job.out, Cache(job.config.cache)).record_failure(manifest)
    return Result(job.out, json.loads(storage.to_json(manifest)))


class _Run:
    def __init__(self, job: Job, cache: Cache, observe: Observer) -> None:
        self.job, self.config, self.observe = job, job.config, observe
        self.cache = cache
        self.manifest = manifests.new(job)

    def run(self) -> None:
        folder = ResultFolder(self.job.out, self.cache)
        folder.check()
        self._download()
        converted = self.cache.find("converted", self.keys.converted)
        if converted is None:
            frozen = self.cache.entry("frozen", self.keys.frozen, self._freeze)
            self._note_cached("restore", "fix", "freeze")
            converted = self.cache.entry(
                "converted", self.keys.converted, lambda into: self._convert(frozen, into)
            )
        self._note_cached("restore", "fix", "freeze", "convert")
        notes = self.manifest["notes"] + converted.data.get("notes", [])
        self.manifest.update(converted.data, notes=notes)
        if self.config.benchmark.enabled:
            self.manifest["benchmark"] = self.cache.entry(
                "benchmarks",
                [self.keys.benchmark, converted.files],
                lambda _: self._benchmark(converted),
            ).data
            self._note_cached("benchmark")
        self.manifest["files"] = [
            {"path": name, "sha256": digest, "bytes": (converted.folder / name).stat().st_size}
            for name, digest in converted.files.items()
        ]
        self.manifest["status"] = "ok"
        folder.publish(converted.folder, self.manifest)

    def _download(self) -> None:
        with self._stage("download") as stage:
            fetched = download(self.config, self.cache)
            self.source = fetched.source
            self.keys = keys_of(self.config, self.source, self.cache)
            self.manifest.update(source=fetched.record, sample=fetched.record["sample"])
            self.manifest["notes"] += fetched.notes
            stage.update(cached=fetched.cached, detail=fetched.detail)

    def _freeze(self, into: Path) -> None:
        with self._stage("restore"):
            from tfzoo.pipeline.stages.restore import restore

            work = restore(self.source, self.config.model)
        with self._stage("fix"):
            from tfzoo.pipeline.stages.fix import fix

            work = fix(work)
        with self._stage("freeze"):
            from tfzoo.pipeline.stages.freeze import freeze

            freeze(work).save(into)

    def _open(self, frozen: Entry) -> "FrozenModel":
        """Always from the cache, so that a first run and a later one convert the same thing."""
        from tfzoo.frozen import FrozenModel

        model = FrozenModel.open(frozen.folder)
        if len(model.mapping or ()) > _LARGE_BYTES:
            gc.collect()  # the last stage's graphs have cycles, and hold the weights too
        return model

    def _convert(self, frozen: Entry, into: Path) -> dict[str, Any]:
        with self._stage("convert") as stage:
            from tfzoo.pipeline.stages.convert import convert

            stage["detail"] = self.job.target
            return convert(self._open(frozen), self.config, into)

    def _benchmark(self, converted: Entry) -> dict[str, Any]:
        frozen = self.cache.entry("frozen", self.keys.frozen, self._freeze)
        with self._stage("benchmark"):
            from tfzoo.pipeline.stages.benchmark import benchmark

            figures = benchmark(self._open(frozen), self.config, converted.folder)
        return asdict(figures) | {
            "measured": self.manifest["created"],
            "beside_other_jobs": self.job.beside_others,
        }

    @contextmanager
    def _stage(self, name: str) -> Iterator[dict[str, Any]]:
        stage: dict[str, Any] = {"name": name, "seconds": 0.0, "cached": False}
        # A stage comes twice if its entry was pruned while a later one was kept.
        stages = [each for each in self.manifest["stages"] if each["name"] != name] + [stage]
        stages.sort(key=lambda each: STAGES.index(each["name"]))
        self.manifest.update(stages=stages, failed_stage=name)
        self.observe(self.manifest)
        start = time.perf_counter()
        try:
            yield stage
        finally:
            stage["seconds"] = round(time.perf_counter() - start, 3)
            detail = stage.pop("detail", "")
        self.manifest["failed_stage"] = None
        self._show(stage, detail)

    def _note_cached(self, *names: str) -> None:
        done = {stage["name"] for stage in self.manifest["stages"]}
        for name in names:
            if name not in done:
                self.manifest["stages"].append({"name": name, "seconds": 0.0, "cached": True})
                self._show(self.manifest["stages"][-1])

    def _show(self, stage: dict[str, Any], detail: str = "") -> None:
        count = len(STAGES) - (not self.config.benchmark.enabled)
        place = f"[{STAGES.index(stage['name']) + 1}/{count}]"
        took = "cached" if stage["cached"] else f"{stage['seconds']:.1f} s"
        console.say(f"{place} {stage['name']:<9} {took:>7}  {detail}".rstrip())
