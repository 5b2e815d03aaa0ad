"""tfzoo's times beside its peers', with the ratio that each is meant to reach."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scripts.benchmarks import model_optimizer, peers, process
from scripts.benchmarks.workspace import Workspace
from tests.corpus import Case
from tfzoo.targets.model_optimizer import tool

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


def _conversion(case: Case, work: Workspace, scratch: Path) -> Iterator[Row]:
    settings = ["target=ir_myriad", "target.compile=false", "verify.enabled=false"]
    settings += [*work.settings(case), f"out={scratch}/out"]
    ours = _median(lambda: process.tfzoo(*settings, f"cache={tempfile.mkdtemp(dir=scratch)}"))
    freeze = _median(lambda: process.call(peers.freeze, case.folder, work.prefix(case), scratch))
    arguments = model_optimizer.arguments(case.folder, scratch / peers.FROZEN, scratch)
    start = time.perf_counter()
    tool.run(arguments)
    optimise = time.perf_counter() - start
    what = "Checkpoint to Myriad IR"
    yield Row(what, ours, "Usual freeze and Model Optimizer", freeze + optimise, 10)
    yield Row(what, ours, "Usual freeze alone", freeze, 1)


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


def print_table(case: Case, work: Workspace, latencies: dict[str, float]) -> None:
    print("| What | tfzoo | Peer | Its time | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=work.root) as scratch:
        rows = [
            *_conversion(case, work, Path(scratch)),
            Row("Latency of `ir`", latencies["ir"], "`ovc`'s IR", latencies["ovc"], 3.5, "ms"),
            Row("Latency of `ir`", latencies["ir"], "TensorFlow", latencies["freeze"], 1, "ms"),
            *_start_up(case, work, Path(scratch)),
        ]
    for row in rows:
        ratio = row.theirs / row.ours
        goal = f"{row.goal:g}" + ("" if ratio >= row.goal else ", missed")
        ours, theirs = (f"{value:.3g} {row.unit}" for value in (row.ours, row.theirs))
        print(f"| {row.what} | {ours} | {row.peer} | {theirs} | {ratio:.1f} | {goal} |", flush=True)
