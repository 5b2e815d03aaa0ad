"""Runs a job in a process of its own, so that a crash, a kill or a time limit ends only it."""

import faulthandler
import gc
import io
import json
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import IO

from tfzoo.display import activity, console
from tfzoo.pipeline import runner, worker
from tfzoo.pipeline.failures import failure_of
from tfzoo.pipeline.job import Job, Result
from tfzoo.pipeline.versions import code_digest
from tfzoo.records.manifest import Failure, Manifest
from tfzoo_runtime.errors import debugging

_REPORT_IT = "Please report it, with the `traceback` of the run's manifest."


def run(job: Job, quiet: bool = False) -> Result:
    """Returns the job's result. Only a job with work to do gets a process."""
    with redirect_stdout(io.StringIO() if quiet else sys.stdout):
        result = runner.run_if_cached(job)
    try:
        return result or _in_worker(job, quiet)
    except OSError as error:  # no room for a scratch folder, or no memory for a process
        return runner.failed(job, job.new_manifest(), failure_of(error))


def _in_worker(job: Job, quiet: bool) -> Result:
    with worker.started(quiet) as running:
        log = running.log
        assert running.process.stdout
        with ThreadPoolExecutor(1) as reader:
            reports = reader.submit(running.process.stdout.read)
            code = running.finish(pickle.dumps(job), job.config.timeout)
            # Before the first report comes what Python printed, and after the last a torn one.
            complete = reports.result().split(b"\0")[1:-1]
        manifest = Manifest.from_json(json.loads(complete[-1])) if complete else job.new_manifest()
        if manifest.ok or manifest.failure:
            return Result(job.out, manifest)
        chatter = _crash_report(log.read_text(errors="replace"))
        doing = _last_activities(log)
    place = f"The {manifest.failed_stage} stage" if manifest.failed_stage else "The job"
    message = " ".join([*(each.finding for each in doing), place, _ending(code, job, doing)])
    return runner.failed(job, manifest, Failure(" ".join(message.split()), chatter))


def _last_activities(log: Path) -> list[activity.Activity]:
    with suppress(OSError, ValueError):  # there were none, or the job ended as it wrote them
        return [activity.Activity(*each) for each in json.loads(_beside(log).read_bytes())]
    return []


def _beside(log: Path) -> Path:
    return log.with_name("activities")


def _crash_report(log: str) -> str:
    """Returns the last words of native libraries, and then the frames of every thread."""
    chatter, marker, frames = log.partition("Fatal Python error")
    # The list of extension modules that follows the frames is long, and tells nothing.
    return chatter[-4000:] + marker + frames.partition("\nExtension modules:")[0]


def _ending(code: int | None, job: Job, doing: list[activity.Activity]) -> str:
    if code is None:
        return f"was stopped at the time limit of {job.config.timeout:g} s. Raise timeout=."
    if code == -9:
        return (
            "was killed (SIGKILL), most likely for lack of memory. "
            "Use a smaller input shape, fewer jobs at once, or more memory."
        )
    cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    clauses = ", as ".join(each.clause for each in reversed(doing))
    cure = next((each.cure for each in doing if each.cure), _REPORT_IT)
    return f"crashed ({cause}){f' while {clauses}' if doing else ''}. {cure}"


def _take_stdin() -> int:
    """Returns the pipe that came as stdin, and leaves an empty stdin in its place.

    On Windows, a library that touches stdin as it loads would wait for any read of it to end.
    """
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as empty:
        os.dup2(empty.fileno(), 0)
    return pipe


def _end_with_parent(pipe: int) -> None:
    """Ends the worker once the pipe closes, which it does however the parent dies."""
    os.read(pipe, 1)
    worker.kill_with_children(os.getpid())


def _take_streams(log: Path) -> IO[str]:
    """Returns the pipe for reports, which came as stdout. Unlike a file, it outlasts a full disk.

    The parent's stdout came as stderr, and becomes stdout. The new stderr, where native libraries
    chatter, is kept only to explain a crash.
    """
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if not debugging():
        os.dup2(os.open(log, os.O_WRONLY), 2)
    faulthandler.enable()
    return reports


def _work() -> None:
    gc.set_threshold(100_000)  # a graph is many objects that all live to the end
    log = Path(os.environ["TMPDIR"], worker.LOG)
    reports = _take_streams(log)
    console.escape_what_cannot_be_shown()
    with suppress(Exception):  # the stage that needs them meets it again, and records it
        code_digest()
        for module in sys.argv[1:]:
            import_module(module)
    gc.freeze()  # so that no collection searches the modules
    job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, args=[_take_stdin()], daemon=True).start()
    if job.beside_others:  # NumPy's threads wait by spinning, which is costly on busy cores
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    def report(manifest: Manifest) -> None:
        print(json.dumps(manifest.to_json()), end="\0", file=reports, flush=True)

    def note(doing: list[activity.Activity]) -> None:
        with suppress(OSError):
            _beside(log).write_text(json.dumps(doing))

    activity.listeners.append(note)
    reports.write("\0")  # ends whatever was printed while Python started
    report(runner.run(job, report).record)
    os._exit(0)  # TensorFlow takes most of a second to shut down


if __name__ == "__main__":
    _work()
