"""Runs a job's six stages in this process. A stage's module loads only if it has work to do."""

import gc
import io
import traceback
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.data.bundled import bundled_data
from tfzoo.display import console
from tfzoo.pipeline import gate, kept
from tfzoo.pipeline.failures import failure_of
from tfzoo.pipeline.folder import ResultFolder
from tfzoo.pipeline.job import Job, Result, with_values
from tfzoo.pipeline.keys import cache_keys, frozen_entry
from tfzoo.pipeline.progress import Observer, Progress
from tfzoo.pipeline.stages import definitions as stages
from tfzoo.pipeline.stages.definitions import Stage
from tfzoo.pipeline.stages.download import download
from tfzoo.records.accuracy import PAGE, Accuracy
from tfzoo.records.benchmark import Benchmark
from tfzoo.records.converted import Converted
from tfzoo.records.doubt import Doubt, refuse
from tfzoo.records.manifest import MANIFEST, Failure, FileRecord, Manifest
from tfzoo.records.plain import Json, from_json
from tfzoo.records.proof import Findings
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.storage import cache_places
from tfzoo.storage.cache import PROVISIONAL, Cache, CacheEntry, fingerprint
from tfzoo.targets import registry as targets
from tfzoo.targets.int8.step import accepted_loss
from tfzoo_runtime.errors import TfzooError, VerificationError, debugging

if TYPE_CHECKING:
    from tfzoo.passes.frozen import FrozenModel

_LARGE_BYTES = 2**27  # of weights; below that, a collection costs more than it frees


def run(job: Job, observe: Observer = lambda manifest: None) -> Result:
    """Returns the job's result, also after a failure. `observe` is called as each stage begins."""
    manifest = job.new_manifest()
    try:
        _run(job, Cache(job.config.cache), manifest, observe)
    except Exception as error:
        if isinstance(error, VerificationError) and error.sections:
            manifest.add(Converted.from_json(error.sections))
        if debugging():
            traceback.print_exception(error)
        return failed(job, manifest, failure_of(error))
    return Result(job.out, manifest)


def run_if_cached(job: Job) -> Result | None:
    """Returns the result if no stage has work to do. Otherwise it does and prints nothing."""
    manifest = job.new_manifest()
    try:
        with redirect_stdout(io.StringIO()) as printed:
            _run(job, _FinishedEntries(job.config.cache), manifest, lambda manifest: None)
    except Exception:  # the real run meets it again, and records it
        return None
    console.say(printed.getvalue().rstrip())
    return Result(job.out, manifest)


def failed(job: Job, manifest: Manifest, failure: Failure) -> Result:
    """Records the failure in the manifest and in the job's folder, and returns it as a result."""
    manifest.fail(failure)
    # Where the folder or the disk is the trouble, the message is all that can be given.
    with suppress(OSError, TfzooError):
        ResultFolder(job.out, Cache(job.config.cache)).record_failure(manifest)
    return Result(job.out, manifest)


class _FinishedEntries(Cache):
    """A cache that raises LookupError in place of building an entry."""

    def entry(self, kind: str, key: object, build: object) -> CacheEntry:
        if entry := self.find(kind, key):
            return entry
        raise LookupError(kind)


def _run(job: Job, cache: Cache, manifest: Manifest, observe: Observer) -> None:
    folder = ResultFolder(job.out, cache)
    folder.check()
    targets.find(job.config.target.name).check(job.config)
    stage_count = len(stages.STAGES) - (not job.config.benchmark.enabled)
    progress = Progress(manifest, stage_count, observe)
    with progress.running(stages.DOWNLOAD) as outcome:
        fetched = download(job.config, cache)
        keys = cache_keys(job.config, fetched.source, cache)
        outcome.cached, outcome.detail = fetched.cached, fetched.detail
    manifest.source = fetched.record
    manifest.notes.extend(fetched.notes)
    manifest.add_doubts(fetched.doubts)

    later = _CachedStages(job, fetched.source, keys, cache, progress).with_proofs()
    converted = later.converted()
    manifest.add(Converted.from_json(converted.data))
    manifest.frozen_key = later.keys[stages.FREEZE]
    later.ask([])  # a cached result may have been made with strict=false
    _refuse_inconclusive(job, manifest)
    if job.config.benchmark.enabled:
        _record_figures(job, manifest, later.benchmark(converted, manifest.created))
        later.ask([])
    manifest.files = [
        FileRecord(path, sha256, (converted.folder / path).stat().st_size)
        for path, sha256 in converted.files.items()
    ]
    gate.check(job.config.gate, manifest, Manifest.read(job.out / MANIFEST), job.in_zoo)
    if job.in_zoo:
        kept.keep_unless_same(folder, manifest)
    manifest.status = "ok"
    folder.publish(converted.folder, manifest)
    cache_places.remember(later.keys[stages.FREEZE], cache)


def _refuse_inconclusive(job: Job, manifest: Manifest) -> None:
    verify = manifest.converted.verify
    if job.config.strict and verify and verify["verdict"] == "inconclusive":
        manifest.failed_stage = stages.CONVERT.name
        raise TfzooError(
            f"Verification is {verify['summary']}. To accept a result that nothing has checked, "
            "add strict=false."
        )


def _record_figures(job: Job, manifest: Manifest, measured: CacheEntry) -> None:
    """Puts the benchmark stage's figures into the manifest, and fails on too large a drop."""
    manifest.benchmark = from_json(Benchmark, measured.data)
    manifest.notes.extend(measured.data["notes"])
    max_drop = job.config.benchmark.max_drop
    if measured.data["accuracy"] is None:
        if max_drop is not None and measured.data["notes"]:
            manifest.failed_stage = stages.BENCHMARK.name
            raise TfzooError(f"{measured.data['notes'][0]} benchmark.max_drop needs that figure.")
        return
    page = {"page": str(measured.folder / PAGE)}
    accuracy = manifest.accuracy = from_json(Accuracy, measured.data["accuracy"] | page)
    manifest.notes.extend(accuracy.notes)
    manifest.add_doubts(accuracy.doubts)
    # A bundled sample's data is too little to decide by, unless the user sets a limit.
    has_limit = max_drop is not None or not bundled_data(job.config)
    if has_limit and (excess := accuracy.excess(max_drop, accepted_loss(manifest.converted))):
        manifest.failed_stage = stages.BENCHMARK.name
        raise TfzooError(
            f"{excess} {accuracy.page} shows the samples that differ most. "
            "To accept that, raise benchmark.max_drop."
        )


@dataclass(frozen=True)
class _CachedStages:
    """The stages after the download. Each runs only if the cache lacks what it makes."""

    job: Job
    source: Source
    keys: dict[Stage, str]
    cache: Cache
    progress: Progress

    def ask(self, doubts: list[Doubt]) -> None:
        """Adds these to the manifest's doubts. A strict job stops at any."""
        self.progress.manifest.add_doubts(doubts)
        if self.job.config.strict:
            refuse(self.progress.manifest.doubts)

    def with_proofs(self) -> "_CachedStages":
        """Returns the stages under the settings that the job's data calls for."""
        if (data := stages.PROVE.data(self.job.config)) is None:
            return self
        kind, key = stages.PROVE.stored_as, self.keys[stages.PROVE]
        entry = self.cache.find(kind, key)
        if entry is None:
            self.frozen()
            entry = self.cache.entry(kind, key, lambda into: self._prove(data))
        findings = from_json(Findings, entry.data)
        self.progress.manifest.proofs = findings.proofs
        self.progress.manifest.add_doubts(findings.doubts)
        if not findings.values:
            return self
        proved = self._under(with_values(self.job.config, findings.values))
        later = (stages.CONVERT, stages.BENCHMARK)
        keys = {stage: fingerprint([self.keys[stage], findings.values]) for stage in later}
        return replace(proved, keys=proved.keys | keys)

    def _under(self, config: Config) -> "_CachedStages":
        """Returns the stages for another config, with true keys up to the frozen model's."""
        unhashed = replace(config, model=replace(config.model, data=None))
        keys = cache_keys(unhashed, self.source, self.cache)
        return replace(self, job=replace(self.job, config=config), keys=keys)

    def _prove(self, data: DataConfig) -> Json:
        from tfzoo.pipeline.proving import findings_of

        def frozen_in(config: Config) -> Path:
            unseen = replace(
                self.progress, manifest=self.job.new_manifest(), observe=lambda _: None
            )
            with redirect_stdout(io.StringIO()):
                return replace(self._under(config), progress=unseen).frozen().folder

        return asdict(findings_of(data, self.job.config, frozen_in))

    def frozen(self) -> CacheEntry:
        kind, key = frozen_entry(self.keys[stages.FREEZE])
        entry = self.cache.find(kind, key)  # this takes no lock
        entry = entry or self.cache.entry(kind, key, self._restore_fix_and_freeze)
        self.progress.reached(stages.FREEZE)
        return entry

    def converted(self) -> CacheEntry:
        kind, key = stages.CONVERT.stored_as, self.keys[stages.CONVERT]
        frozen = self.frozen()  # also for a cached result, as `evaluate` takes its source from it
        entry = self.cache.find(kind, key)
        entry = entry or self.cache.entry(kind, key, lambda into: self._convert(frozen, into))
        self.progress.reached(stages.CONVERT)
        return entry

    def benchmark(self, converted: CacheEntry, now: str) -> CacheEntry:
        # A provisional result may be followed by other files under the same key.
        kind, key = stages.BENCHMARK.stored_as, [self.keys[stages.BENCHMARK], converted.files]
        entry = self.cache.entry(kind, key, lambda into: self._measure(converted.folder, now, into))
        self.progress.reached(stages.BENCHMARK)
        return entry

    def _restore_fix_and_freeze(self, into: Path) -> None:
        with self.progress.running(stages.RESTORE):
            from tfzoo.pipeline.stages.restore import restore

            restored = restore(self.source, self.job.config.model)
        with self.progress.running(stages.FIX):
            from tfzoo.pipeline.stages.fix import fix

            fixed = fix(restored)
        with self.progress.running(stages.FREEZE):
            from tfzoo.pipeline.stages.freeze import freeze

            freeze(fixed, self.job.config.verify.enabled).save(into)

    def _convert(self, frozen: CacheEntry, into: Path) -> Json:
        with self.progress.running(stages.CONVERT) as outcome:
            from tfzoo.pipeline.stages.convert import convert

            outcome.detail = self.job.target
            model = _open(frozen)
            record = convert(model, model.fitted(self.job.config), into, self.ask)
        return record.to_json() | {PROVISIONAL: record.provisional}

    def _measure(self, folder: Path, now: str, into: Path) -> Json:
        frozen = self.frozen()
        with self.progress.running(stages.BENCHMARK):
            from tfzoo.pipeline.stages.benchmark import benchmark, score, source_for

            model = _open(frozen)
            config = model.fitted(self.job.config)
            model = source_for(model, config, folder)
            speed = benchmark(model, config, folder, now, self.job.beside_others)
            scored = score(model, config, folder, into / PAGE)
        return asdict(speed) | {
            "accuracy": scored.to_json() if isinstance(scored, Accuracy) else None,
            "notes": [scored] if isinstance(scored, str) else [],
        }


def _open(frozen: CacheEntry) -> "FrozenModel":
    """Opens the model from the cache, so that a first run and a later one convert the same."""
    from tfzoo.passes.frozen import FrozenModel

    model = FrozenModel.open(frozen.folder)
    if len(model.mapping or ()) > _LARGE_BYTES:
        gc.collect()  # the last stage's graphs have cycles, and hold the weights too
    return model
