"""Runs a sweep's jobs, in turn or through one of Hydra's launchers.

A launcher gives up on the first config that does not compose, and loses all results with one
worker. So it gets only the numbers of jobs composed here, and each job files its own result.
"""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hydra.core.plugins import Plugins
from omegaconf import DictConfig

from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import quoted
from tfzoo.display import console
from tfzoo.pipeline import isolation
from tfzoo.pipeline.job import Job
from tfzoo.records.manifest import Failure, Manifest
from tfzoo.storage.cache import Cache
from tfzoo.zoo.sweep.entries import SweepEntry


def launch(entries: list[SweepEntry], composer: Composer, hydra_words: list[str]) -> None:
    """Runs the entries' jobs, and fills in each entry's manifest."""
    jobs = [entry.job for entry in entries if entry.job]
    settings = composer.for_launcher(hydra_words) if hydra_words else None
    if settings is None or settings.hydra.runtime.choices["hydra/launcher"] == "basic" or not jobs:
        for number, (entry, job) in enumerate(zip(entries, jobs, strict=True), 1):
            console.say(f"Job {number} of {len(entries)}: {entry.model} {entry.target}")
            entry.manifest = isolation.run(job).record
            console.say("" if entry.ok else "failed\n")
        return

    for job in jobs:
        job.beside_others = len(jobs) > 1 and settings.hydra.launcher.get("n_jobs") != 1
    launches = Cache(jobs[0].config.cache).root / "launches"  # which every worker can reach
    launches.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=launches))
    settings = composer.for_launcher([f"hydra.sweep.dir={quoted(str(folder))}", *hydra_words])
    console.say(f"Launching {len(jobs)} jobs")
    if _until_done(entries, _JobRunner(jobs, folder), composer, settings):
        shutil.rmtree(folder, ignore_errors=True)


@dataclass
class _JobRunner:
    """The function that a launcher calls with a job's number. It files that job's manifest."""

    jobs: list[Job]
    folder: Path

    def __call__(self, config: DictConfig) -> None:
        job = self.jobs[config.job]
        self.report(config.job).touch()  # empty until the job ends
        result = isolation.run(job, quiet=True)
        result.record.write(self.report(config.job))
        console.say(f"{result.record.status:<6}  {job.model} {job.out.name}")

    def report(self, number: int) -> Path:
        return self.folder / f"{number}.json"


def _until_done(
    entries: list[SweepEntry], runner: _JobRunner, composer: Composer, settings: DictConfig
) -> bool:
    """Launches the jobs until each has an outcome, and tells whether the launcher lost none.

    A lost worker takes other jobs down with it, so each that was running is then run again alone.
    """
    batches, complete = [list(range(len(entries)))], True
    while batches:
        batch = batches.pop()
        reason = _launch_once(batch, runner, composer, settings)
        undone = []
        for number in batch:
            if manifest := Manifest.read(runner.report(number)):
                entries[number].manifest = manifest
            else:
                undone.append(number)
        unbegun = [number for number in undone if not runner.report(number).exists()]
        if len(batch) == 1 or unbegun == batch:
            lost = Failure(f"The launcher lost this job ({reason}). See {runner.folder}")
            for number in undone:
                entries[number].manifest.fail(lost)
                complete = False
        else:
            batches += [[number] for number in undone if number not in unbegun]
            batches += [unbegun] if unbegun else []
    return complete


def _launch_once(
    batch: list[int], runner: _JobRunner, composer: Composer, settings: DictConfig
) -> str:
    """Launches these jobs, and returns the reason to give for any that left no manifest."""
    try:
        context = composer.loader.launch_context(settings)
        launcher = Plugins.instance().instantiate_launcher(context, runner, settings)
        for run in launcher.launch([[f"job={number}"] for number in batch], 0):
            run.return_value  # noqa: B018 (raises what the job raised)
    except Exception as error:  # each launcher has errors of its own
        return f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0]
    return "its workers do not share the cache folder"
