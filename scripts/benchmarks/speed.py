"""tfzoo's times beside its peers', with the ratio that each is meant to reach."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scripts.benchmarks import model_optimizer, peers, process
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import Case
from tfzoo.targets.model_optimizer import tool
from tfzoo.targets.myriad.compiler import COMPILER

CASE = "od_zoo_ssd_inception_v2"
_REPEATS = 3


class Row(NamedTuple):
    what: str
    ours: float
    peer: str
    theirs: float
    goal: float
    unit: str = "s"


def _median(run: Callable[[], process.Run]) -> float:
    return statistics.median(run().seconds for _ in range(_REPEATS))


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _conversion(case: Case, work: Workspace, scratch: Path) -> Iterator[Row]:
    def convert(*settings: str) -> process.Run:
        places = f"out={tempfile.mkdtemp(dir=scratch)}", f"cache={tempfile.mkdtemp(dir=scratch)}"
        return process.tfzoo(*work.settings(case), "target=ir_myriad", *settings, *places)

    to_ir = _median(lambda: convert("target.compile=false", "verify.enabled=false"))
    to_verified_blob = _median(convert)
    freeze = _median(lambda: process.call(peers.freeze, case.folder, work.prefix(case), scratch))
    arguments = model_optimizer.arguments(case.folder, scratch / peers.FROZEN, scratch)
    peers_ir = freeze + _timed(lambda: tool.run(arguments))
    peers_blob = peers_ir + _timed(lambda: model_optimizer.compile_blob(scratch))
    what = "Checkpoint to Myriad IR"
    yield Row(what, to_ir, "Usual freeze and Model Optimizer", peers_ir, 20)
    yield Row(what, to_ir, "Usual freeze alone", freeze, 1)
    what = "Checkpoint to a verified blob"
    yield Row(what, to_verified_blob, "The same two and the compiler, unverified", peers_blob, 5)


def _start_up(case: Case, work: Workspace, scratch: Path) -> Iterator[Row]:
    prefix = work.prefix(case)
    cached = ["model=ssd", f"checkpoint={prefix}", "target=ir_myriad"]
    cached += [f"out={scratch}/out", f"cache={work.folder('cache')}"]
    process.tfzoo(*cached)
    theirs = _median(lambda: process.python("-c", "import tensorflow"))
    for what, words in (("A cached run", cached), ("`--help`", ["--help"]), ("`list`", ["list"])):
        ours = _median(lambda words=words: process.tfzoo(*words))
        yield Row(what, ours, "`import tensorflow`", theirs, 3)
    ours = _median(lambda: process.tfzoo("inspect", prefix))
    theirs = _median(lambda: process.call(peers.import_meta_graph, prefix))
    yield Row("`inspect`", ours, "`import_meta_graph`", theirs, 1)


def print_table(work: Workspace) -> None:
    case = next(case for case in CHECKED if case.name == CASE)
    for toolchain in (tool.TOOLCHAIN, COMPILER):
        toolchain.set_up()  # which is not to be timed
    with tempfile.TemporaryDirectory(dir=work.root) as scratch:
        rows = [*_conversion(case, work, Path(scratch)), *_start_up(case, work, Path(scratch))]
    print_rows(rows)


def print_rows(rows: list[Row]) -> None:
    print("| What | tfzoo | Peer | Its time | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    for row in rows:
        ratio = row.theirs / row.ours
        goal = f"{row.goal:g}" + ("" if ratio >= row.goal else ", missed")
        ours, theirs = (f"{value:.3g} {row.unit}" for value in (row.ours, row.theirs))
        print(f"| {row.what} | {ours} | {row.peer} | {theirs} | {ratio:.1f} | {goal} |", flush=True)
