"""Latency of tfzoo's results beside the peers', on every checkpoint that a peer gets right."""

import json
import statistics
import time
from pathlib import Path

import tfzoo
from scripts.benchmarks import correctness, peers, process
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import Case

_PAIRS = {"ovc": "ir", "freeze": "frozen_pb"}
_LOADERS = {"ovc": peers.load_ir, "freeze": peers.load_frozen}
_ROUNDS = 5


def time_models(name: str, root: str, *rivals: str) -> None:
    """Prints each model's median in milliseconds."""
    case, work = Case(name), Workspace(Path(root))
    models = {}
    for peer in rivals:
        theirs = _LOADERS[peer](case.folder, work.folder(peer, name))
        models[peer] = theirs, peers.feeds_of(case.folder) if peer == "freeze" else case.inputs()
        models[_PAIRS[peer]] = tfzoo.load(work.folder("timed", _PAIRS[peer])), case.inputs()
    print(json.dumps(medians(models)))


def medians(
    models: dict[str, tuple[peers.Runner, peers.Arrays]], round_seconds: float = 0.1
) -> dict[str, float]:
    """Returns each model's milliseconds on its feeds. They alternate, so that a drift hits all."""
    for model, feeds in models.values():
        model(feeds)
    times: dict[str, list[float]] = {label: [] for label in models}
    for _ in range(_ROUNDS):
        for label, (model, feeds) in models.items():
            end = time.perf_counter() + round_seconds
            while (start := time.perf_counter()) < end:
                model(feeds)
                times[label].append(time.perf_counter() - start)
    return {label: 1000 * statistics.median(each) for label, each in times.items()}


def measure(case: Case, work: Workspace) -> dict[str, float]:
    """Milliseconds by tool, and the frozen graphs' megabytes. Empty where no peer is right."""
    rivals = [peer for peer in _PAIRS if correctness.cell(peer, case, work)["verdict"] == "right"]
    if not rivals:
        return {}
    for target in (_PAIRS[peer] for peer in rivals):
        places = f"out={work.folder('timed', target)}", f"cache={work.folder('cache')}"
        process.tfzoo(*work.settings(case), f"target={target}", "verify.enabled=false", *places)
    figures = json.loads(process.call(time_models, case.name, work.root, *rivals).last_line)
    if "freeze" in rivals:
        (ours,) = work.folder("timed", "frozen_pb").glob("*.pb")
        files = {"freeze": work.folder("freeze", case.name) / peers.FROZEN, "frozen_pb": ours}
        figures |= {f"{tool} size": file.stat().st_size / 1e6 for tool, file in files.items()}
    return figures


def print_table(work: Workspace) -> None:
    measured = ((case.name, measure(case, work)) for case in CHECKED)

    def pair(figures: dict[str, float], theirs: str, ours: str) -> list[str]:
        if theirs not in figures:
            return ["", "", ""]
        numbers = figures[theirs], figures[ours]
        return [*(f"{float(f'{n:.3g}'):g}" for n in numbers), f"{numbers[0] / numbers[1]:.2f}"]

    titles = ["`ovc`, ms", "`ir`, ms", "Ratio", "Usual freeze, ms", "`frozen_pb`, ms", "Ratio"]
    titles += ["Usual freeze, MB", "`frozen_pb`, MB"]
    print("| Checkpoint |", " | ".join(titles), "|")
    print("|---" + "|--:" * len(titles) + "|")
    for name, figures in (each for each in measured if each[1]):
        cells = [text for peer, target in _PAIRS.items() for text in pair(figures, peer, target)]
        cells += pair(figures, "freeze size", "frozen_pb size")[:2]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)
