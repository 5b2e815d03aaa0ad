"""Runs each step in a fresh process, so that start-up counts and a crash is a result."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CPU_SECONDS = 300  # for each process; a busy machine does not use it up


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the resident peak
    output: str

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]


def python(*arguments: object, checkout: Path = ROOT) -> Run:
    environment = os.environ | {"PYTHONPATH": str(checkout / "pipelines")}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=checkout,
            env=environment,
            stdout=log,
            stderr=log,
        )
        resource.prlimit(child.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        run = Run(seconds, usage.ru_maxrss / 1024, log.read())
    if child.returncode < 0:
        raise Failed(f"{run.output}\nKilled by {signal.Signals(-child.returncode).name}")
    if child.returncode:
        raise Failed(run.output)
    return run


def call(function: Callable[..., None], *arguments: object) -> Run:
    """The function gets its arguments as strings."""
    module, name = function.__module__, function.__name__
    return python("-c", f"import sys, {module}; {module}.{name}(*sys.argv[1:])", *arguments)


def tfzoo(*arguments: object, checkout: Path = ROOT) -> Run:
    return python("run.py", *arguments, checkout=checkout)
