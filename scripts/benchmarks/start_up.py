"""The commands that should answer at once, beside the least that TensorFlow takes."""

import statistics
from collections.abc import Callable
from functools import partial

from scripts.benchmarks import peers, process
from scripts.benchmarks.speed import SSD
from scripts.benchmarks.workspace import Workspace
from tests.support.corpus import Case

_REPEATS = 3


def _seconds(run: Callable[..., process.Run], *arguments: object) -> float:
    return statistics.median(run(*arguments).seconds for _ in range(_REPEATS))


def print_table(work: Workspace) -> None:
    prefix, ours = work.prefix(Case(SSD)), partial(_seconds, process.tfzoo)
    cached = ["model=ssd", f"checkpoint={prefix}", "target=ir_myriad"]
    cached += [f"out={work.folder('start_up')}", f"cache={work.folder('cache')}"]
    process.tfzoo(*cached)
    importing = "`import tensorflow`", _seconds(process.python, "-c", "import tensorflow")
    reading = "`import_meta_graph`", _seconds(process.call, peers.import_meta_graph, prefix)
    print("| What | Seconds | Peer | Its seconds | Ratio |\n|---|--:|---|--:|--:|")
    for what, words, (peer, theirs) in (
        ("A cached run", cached, importing),
        ("`--help`", ["--help"], importing),
        ("`list`", ["list"], importing),
        ("`inspect`", ["inspect", prefix], reading),
    ):
        seconds = ours(*words)
        print(f"| {what} | {seconds:.3g} | {peer} | {theirs:.3g} | {theirs / seconds:.1f} |")
