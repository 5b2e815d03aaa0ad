"""All that the pipeline prints."""

import io
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

_CLOCK_DELAY = 2.0  # seconds
_steps = [""]


def say(text: str = "") -> None:
    try:
        with _bars_set_aside():
            print(text, flush=True)
    except BrokenPipeError:  # as in `tfzoo ... | head`: the work goes on unheard
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _bars_set_aside() -> AbstractContextManager[Any]:
    bars = getattr(sys.modules.get("tqdm"), "tqdm", None)
    return bars.external_write_mode() if bars else nullcontext()


def escape_what_cannot_be_shown() -> None:
    """Keeps a name that the terminal's encoding lacks from ending the run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def complain(text: str) -> None:
    print(f"error: {text}", file=sys.stderr, flush=True)


def warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr, flush=True)


def progress(items: Iterable[Any] | None = None, description: str = "", **options: Any) -> Any:
    """Returns a tqdm bar, which shows only on a terminal and once the work has taken a second."""
    from tqdm import tqdm

    usual: dict[str, Any] = {"desc": description, "delay": 1, "leave": False, "disable": None}
    return tqdm(items, file=sys.stdout, **usual | options)


@contextmanager
def clock(title: str) -> Iterator[None]:
    """Shows on a terminal for how long the block has run, once that is more than a moment."""
    ended, started = threading.Event(), time.monotonic()

    def tick() -> None:
        if not sys.stdout.isatty() or ended.wait(_CLOCK_DELAY):
            return
        with progress(bar_format="{desc}", delay=0) as line:
            while not ended.is_set():
                seconds = time.monotonic() - started
                line.set_description_str(f"{title} {seconds:5.0f} s  {_steps[-1]}")
                ended.wait(1)

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@contextmanager
def step(text: str) -> Iterator[None]:
    """Says on the line of the clock what the block does."""
    _steps.append(text)
    try:
        yield
    finally:
        _steps.pop()


def table(rows: Sequence[Sequence[str]]) -> None:
    """Prints the rows in columns. The last cell may have several lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        start = "".join(f"{cell}  " for cell in map(str.ljust, cells, widths))
        say((start + last.replace("\n", "\n" + " " * len(start))).rstrip())


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"
