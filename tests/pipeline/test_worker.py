"""A worker that starts before its job is used once, and never outlives the command."""

import io
import time

import pytest

from tfzoo.display import console
from tfzoo.pipeline import worker


def test_an_unused_worker_ends_with_its_block():
    with pytest.raises(KeyboardInterrupt), worker.in_advance():
        with worker.started() as early, worker.started() as other:
            assert early is not other
        raise KeyboardInterrupt
    assert all(each.process.poll() is not None for each in (early, other))
    assert not early.log.exists()


def test_a_terminal_sees_a_long_stage_at_work(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdout", terminal)
    monkeypatch.setattr(console, "_CLOCK_DELAY", 0.05)
    with console.clock("[5/6] convert"), console.step("trial 3"):
        for _ in range(6000):
            if "trial 3" in terminal.getvalue():
                break
            time.sleep(0.01)
    assert "[5/6] convert" in terminal.getvalue()
    assert "trial 3" in terminal.getvalue()
