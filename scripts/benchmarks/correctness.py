"""Which checkpoints of the corpus each tool turns into a model that gives the expected outputs."""

import json
from pathlib import Path

import tfzoo
from scripts.benchmarks import model_optimizer, peers, process
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import Case, assert_matches
from tfzoo.targets.model_optimizer import tool

TARGETS = ("frozen_pb", "ir", "ir_myriad", "onnx", "tflite")
# A peer stands after the one whose result it takes.
TOOLS = {
    **{target: f"tfzoo `{target}`" for target in TARGETS},
    "freeze": "Usual freeze",
    "ovc": "`ovc`",
    "mo": "Model Optimizer, to a blob",
}
_VERDICT = "verdict.json"


def is_right(case: Case, actual: peers.Arrays, fp16: bool) -> bool:
    # These load TensorFlow, which would count in the peak memory of every child.
    from tests.support.detectors import assert_found_again
    from tests.support.samples import share_of_rows_within

    expected, tolerance = case.expected(), 0.02 if fp16 else 0.002
    try:
        if case.spec["family"] == "avod":
            share = share_of_rows_within(actual, expected, 0.2 if fp16 else 0.02)
            return share >= (0.75 if fp16 else 1)
        check = assert_found_again if case.spec["family"] else assert_matches
        check({n: actual[n].astype(e.dtype) for n, e in expected.items()}, expected, tolerance)
    except AssertionError:
        return False
    return True


def run_peer(peer: str, name: str, root: str) -> None:
    """Prints the verdict last."""
    case, work = Case(name), Workspace(Path(root))
    folder, frozen = work.folder(peer, name), work.folder("freeze", name) / peers.TRIMMED
    if peer == "freeze":
        peers.freeze(case.folder, work.prefix(case), folder)
        peers.trim(case.folder, folder)
        model = peers.load_frozen(case.folder, folder)
    elif peer == "ovc":
        peers.ovc(case.folder, str(frozen), folder)
        model = peers.load_ir(case.folder, folder)
    else:
        tool.run(model_optimizer.arguments(case.folder, frozen, folder))
        model_optimizer.compile_blob(folder)
        model = model_optimizer.load(case.folder, folder)
    feeds = peers.feeds_of(case.folder) if peer == "freeze" else case.inputs()
    print("right" if is_right(case, model(feeds), peer == "mo") else "wrong")


def _run_tfzoo(target: str, case: Case, work: Workspace) -> dict[str, str]:
    out = work.folder(target, case.name, "result")
    process.tfzoo(
        *work.settings(case), f"target={target}", f"out={out}", f"cache={work.root}/cache"
    )
    myriad = json.loads((out / "manifest.json").read_text()).get("myriad")
    detail = f", {myriad['device_mac_share']:.1%}" if myriad else ""
    compiled = not myriad or myriad["compiled"]
    model = tfzoo.load(out, device="emulator" if myriad and compiled else None)
    right = is_right(case, model(case.inputs()), target == "ir_myriad")
    return {"verdict": ("right" if right else "wrong") if compiled else "no blob", "detail": detail}


def _decide(column: str, case: Case, work: Workspace) -> dict[str, str]:
    try:
        if column in TARGETS:
            return _run_tfzoo(column, case, work)
        if column != "freeze":
            cell("freeze", case, work)
            if not (work.folder("freeze", case.name) / peers.TRIMMED).exists():
                return {"verdict": "no graph"}
        return {"verdict": process.call(run_peer, column, case.name, work.root).last_line}
    except process.Failed as failure:
        out_of_time = "SIGXCPU" in str(failure) or "exit code -24" in str(failure)
        return {"verdict": "too slow" if out_of_time else "fails", "log": str(failure)[-3000:]}


def cell(column: str, case: Case, work: Workspace) -> dict[str, str]:
    """Kept in the workspace, so that a second run goes on where the first stopped."""
    file = work.folder(column, case.name) / _VERDICT
    if not file.exists():
        file.write_text(json.dumps(_decide(column, case, work)))
    return json.loads(file.read_text())


def print_table(work: Workspace, chosen: list[str] | None) -> None:
    if unknown := set(chosen or ()) - TOOLS.keys():
        raise SystemExit(f"--tools takes {', '.join(TOOLS)}, not {', '.join(sorted(unknown))}.")
    columns = chosen or list(TOOLS)
    print("| Checkpoint |", " | ".join(TOOLS[column] for column in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    totals = dict.fromkeys(columns, 0)
    for case in CHECKED:
        cells = {column: cell(column, case, work) for column in columns}
        texts = (each["verdict"] + each.get("detail", "") for each in cells.values())
        print(f"| `{case.name}` |", " | ".join(texts), "|", flush=True)
        for column, each in cells.items():
            totals[column] += each["verdict"] == "right"
    print(f"| **Right, of {len(CHECKED)}** |", " | ".join(f"**{n}**" for n in totals.values()), "|")
