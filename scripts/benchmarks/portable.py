"""tfzoo's ONNX and TFLite files beside those of the usual route, each run by the bare runtime."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import tfzoo
from scripts.benchmarks import correctness, latency, peers
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import Case

# tf2onnx takes minutes on each of the others, which are built alike.
_DETECTORS = ("od_ssd_mobilenet_v2_tf115", "od_faster_rcnn_inception_v2_tf115")


class Route(NamedTuple):
    """The usual way from a frozen graph to a target's format."""

    convert: Callable[[Path, Path, Path], None]
    load: Callable[[Path, Path], peers.Runner]


_ROUTES = {
    "onnx": Route(peers.tf2onnx, peers.load_onnx),
    "tflite": Route(peers.tflite_converter, peers.load_tflite),
}


def print_table(work: Workspace) -> None:
    """Prints a row for each checkpoint that the usual route gets right. All share one process."""
    titles = [
        "tf2onnx, ms",
        "`onnx`, ms",
        "Ratio",
        "TFLite's converter, ms",
        "`tflite`, ms",
        "Ratio",
    ]
    print("| Checkpoint |", " | ".join(titles), "|")
    print("|---" + "|--:" * len(titles) + "|")
    for case in CHECKED:
        if (case.name in _DETECTORS or not case.spec["family"]) and _freezes(case, work):
            cells = [text for target in _ROUTES for text in _cells(case, target, work)]
            if any(cells):
                print(f"| `{case.name}` |", " | ".join(cells), "|", flush=True)


def _freezes(case: Case, work: Workspace) -> bool:
    from tfzoo.tf import tf

    folder, prefix = work.folder("usual", case.name), work.prefix(case)
    try:
        with tf.Graph().as_default():
            peers.freeze(case.folder, prefix, folder)
        peers.trim(case.folder, folder)
    except Exception:  # whatever stops the peer is its verdict
        return False
    return True


def _cells(case: Case, target: str, work: Workspace) -> list[str]:
    route, theirs, ours = (
        _ROUTES[target],
        work.folder("usual", case.name),
        work.folder("timed", target),
    )
    try:
        route.convert(case.folder, theirs / peers.TRIMMED, theirs)
        outputs = route.load(case.folder, theirs)(case.inputs())
        is_right = correctness.is_right(case, outputs, fp16=False)
    except Exception:  # whatever stops the peer is its verdict
        is_right = False
    if not is_right:
        return ["", "", ""]
    with redirect_stdout(io.StringIO()):
        settings = *work.settings(case), "verify.enabled=false"
        tfzoo.convert(*settings, target=target, out=ours, cache=work.folder("cache"))
    their_ms, our_ms = _latencies(case, route, theirs, ours)
    return [*(f"{float(f'{ms:.3g}'):g}" for ms in (their_ms, our_ms)), f"{their_ms / our_ms:.2f}"]


def _latencies(case: Case, route: Route, *folders: Path) -> list[float]:
    models = {str(folder): (route.load(case.folder, folder), case.inputs()) for folder in folders}
    return list(latency.medians(models).values())
