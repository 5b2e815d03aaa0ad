"""Running a sweep's jobs, in turn or through one of Hydra's launchers.

A launcher gives up on the first config that does not compose, and loses all results with one
worker. So it gets only the numbers of jobs composed here, and each job files its own result.
"""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hydra.core.plugins import Plugins
from omegaconf import DictConfig

from tfzoo import console, storage
from tfzoo.cache import Cache
from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import quoted
from tfzoo.fleet.sweep.cells import Cell
from tfzoo.pipeline import isolation
from tfzoo.pipeline.job import Job


def launch(cells: list[Cell], composer: Composer, hydra_words: list[str]) -> None:
    """Fills in each cell's manifest."""
    jobs = [cell.job for cell in cells if cell.job]
    settings = composer.for_launcher(hydra_words) if hydra_words else None
    if settings is None or settings.hydra.runtime.choices["hydra/launcher"] == "basic" or not jobs:
        for number, (cell, job) in enumerate(zip(cells, jobs, strict=True), 1):
            console.say(f"Job {number} of {len(cells)}: {cell.model} {cell.target}")
            cell.manifest = isolation.run(job).manifest
            console.say("" if cell.ok else "failed\n")
        return

    for job in jobs:
        job.beside_others = len(jobs) > 1 and settings.hydra.launcher.get("n_jobs") != 1
    launches = Cache(jobs[0].config.cache).root / "launches"  # which every worker can reach
    launches.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=launches))
    settings = composer.for_launcher([f"hydra.sweep.dir={quoted(str(folder))}", *hydra_words])
    console.say(f"Launching {len(jobs)} jobs")
    if _until_done(cells, _Task(jobs, folder), composer, settings):
        shutil.rmtree(folder, ignore_errors=True)


@dataclass
class _Task:
    jobs: list[Job]
    folder: Path

    def __call__(self, config: DictConfig) -> None:
        job = self.jobs[config.job]
        self.report(config.job).touch()  # empty until the job ends
        result = isolation.run(job, quiet=True)
        storage.write_json(self.report(config.job), result.manifest)
        console.say(f"{result.manifest['status']:<6}  {job.model} {job.out.name}")

    def report(self, number: int) -> Path:
        return self.folder / f"{number}.json"


def _until_done(cells: list[Cell], task: _Task, composer: Composer, settings: DictConfig) -> bool:
    """Whether the launcher ran every job, in the end.

    A lost worker takes other jobs down with it, so each that was running then gets a turn alone.
    """
    batches, complete = [list(range(len(cells)))], True
    while batches:
        batch = batches.pop()
        reason = _launch_once(batch, task, composer, settings)
        for number in batch:
            cells[number].manifest = storage.read_json(task.report(number))
        undone = [number for number in batch if not cells[number].manifest]
        unbegun = [number for number in undone if not task.report(number).exists()]
        if len(batch) == 1 or unbegun == batch:
            for number in undone:
                cells[number].fail(f"The launcher lost this job ({reason}). See {task.folder}")
                complete = False
        else:
            batches += [[number] for number in undone if number not in unbegun]
            batches += [unbegun] if unbegun else []
    return complete


def _launch_once(batch: list[int], task: _Task, composer: Composer, settings: DictConfig) -> str:
    """Returns what went wrong."""
    try:
        context = composer.loader.launch_context(settings)
        launcher = Plugins.instance().instantiate_launcher(context, task, settings)
        for run in launcher.launch([[f"job={number}"] for number in batch], 0):
            run.return_value  # noqa: B018 (raises what the task raised)
    except Exception as error:  # each launcher has errors of its own
        return f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0]
    return "its workers do not share the cache folder"
