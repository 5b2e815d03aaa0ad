"""The process that runs one job. This module is light, so that it can be started early."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

LOG = "stderr"  # a file in the worker's scratch folder
_COMMAND = (sys.executable, "-P", "-m", "tfzoo.pipeline.isolation")
_STAGES = [f"tfzoo.pipeline.stages.{name}" for name in ("restore", "fix", "freeze", "convert")]
_waiting: list["Worker"] = []


class Worker:
    """It imports `modules`, and then waits for its job on stdin."""

    def __init__(self, scratch: str, quiet: bool, modules: list[str]) -> None:
        self.log = Path(scratch, LOG)
        self.log.touch()
        self.process = subprocess.Popen(
            [*_COMMAND, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else 1,  # which it takes for its stdout
            env=os.environ | {"TMPDIR": scratch},  # so that a killed job leaves no files
            start_new_session=True,
        )

    def finish(self, order: bytes, seconds: float | None) -> int | None:
        """Hands over the job. Returns the exit code, or None at the time limit."""
        assert self.process.stdin
        try:
            with suppress(BrokenPipeError):
                self.process.stdin.write(order)
                self.process.stdin.flush()
            return self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            self.end()

    def end(self) -> None:
        """Ends the process, and all that it started."""
        assert self.process.stdin
        if not self.process.stdin.closed:
            kill_with_children(self.process.pid)
            self.process.wait()
            with suppress(BrokenPipeError):
                self.process.stdin.close()


@contextmanager
def started(quiet: bool = False, modules: list[str] | None = None) -> Iterator[Worker]:
    """Yields the worker that was started in advance, or else a new one."""
    if _waiting:
        yield _waiting.pop()
        return
    with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
        worker = Worker(scratch, quiet, modules or [])
        assert worker.process.stdout
        with worker.process.stdout:
            try:
                yield worker
            finally:
                worker.end()


@contextmanager
def in_advance() -> Iterator[None]:
    """Lets a worker load the stages on another core, while the block composes its one job."""
    with ExitStack() as stack:
        stack.callback(_waiting.clear)
        with suppress(OSError):  # the job meets it again, and records it
            _waiting.append(stack.enter_context(started(modules=_STAGES)))
        yield


def kill_with_children(leader: int) -> None:
    with suppress(OSError):  # they have ended already
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)
