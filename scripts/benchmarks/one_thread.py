"""Models as tfzoo and as the bare converters write them, run on one thread in float32."""

import io
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tfzoo
from scripts.benchmarks import peers, process
from scripts.benchmarks.workspace import Workspace
from tfzoo_runtime.onnx import import_runtime
from tfzoo_runtime.tflite import Runner as TfliteRunner

_ROUNDS, _ROUND_SECONDS = 7, 0.03
_FILES = {"onnx": peers.ONNX, "ir": peers.IR, "tflite": peers.TFLITE}

Runner = Callable[[], list[np.ndarray]]


@dataclass
class Subject:
    name: str
    source: Path  # a SavedModel or a checkpoint
    feeds: list[np.ndarray]  # each has its own rank, by which it finds its input
    ports: dict[str, Any] | None = None  # a checkpoint's, as `model.inputs` and `model.outputs`


def _convert(subject: Subject, target: str, work: Workspace) -> Path:
    out = work.folder("one_thread", "ours", target)
    settings = "verify.enabled=false", "benchmark.enabled=false", "strict=false"
    places = {"checkpoint": subject.source, "out": out, "cache": work.folder("cache")}
    tfzoo.convert(*settings, target=target, model=subject.ports or {}, **places)
    return out


def _convert_as_usual(subject: Subject, target: str, work: Workspace) -> Path:
    from tfzoo.tf import tf

    out, source = work.folder("one_thread", "theirs", target), str(subject.source)
    if subject.ports:
        (out / "case.json").write_text(json.dumps(subject.ports))
        (frozen,) = _convert(subject, "frozen_pb", work).glob("*.pb")
        routes = {"onnx": peers.tf2onnx, "ir": peers.ovc, "tflite": peers.tflite_converter}
        with tf.Graph().as_default():
            routes[target](str(out), str(frozen), str(out))
    elif target == "onnx":
        process.call(peers.tf2onnx_of_saved_model, source, out)
    else:
        peers.OF_SAVED_MODEL[target](source, out)
    return out


def _load(folder: Path, target: str, feeds: list[np.ndarray]) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    from tfzoo_runtime.ov import ov

    file, by_rank = str(folder / _FILES[target]), {array.ndim: array for array in feeds}
    if target == "onnx":
        runtime = import_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = runtime.InferenceSession(file, options)
        named = {port.name: by_rank[len(port.shape)] for port in session.get_inputs()}
        return lambda: session.run(None, named)
    if target == "ir":
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        compiled = ov.Core().compile_model(file, "CPU", settings)
        ordered = [by_rank[len(port.partial_shape)] for port in compiled.inputs]
        return lambda: list(compiled(ordered).values())
    runner = TfliteRunner(Path(file), most_threads=1)
    ranks = [len(port["shape"]) for port in Interpreter(file).get_input_details()]
    return lambda: runner([by_rank[rank] for rank in ranks])


def _milliseconds(runners: list[Runner]) -> list[float]:
    """Returns the medians of CPU time. The rounds alternate, so that a drift hits all alike."""
    times: list[list[float]] = [[] for _ in runners]
    for _ in range(_ROUNDS):
        for run, taken in zip(runners, times, strict=True):
            start, calls = time.process_time(), 0
            while (seconds := time.process_time() - start) < _ROUND_SECONDS:
                run()
                calls += 1
            taken.append(1000 * seconds / calls)
    return list(map(statistics.median, times))


def _cells(subject: Subject, target: str, work: Workspace) -> list[str]:
    """The bare converter's cells stay empty where it fails, or where its first answer differs."""
    folders = [_convert(subject, target, work)]
    runners = [_load(folders[0], target, subject.feeds)]
    expected = runners[0]()[0]
    with suppress(Exception):  # whatever stops the peer is its verdict
        folder = _convert_as_usual(subject, target, work)
        runner = _load(folder, target, subject.feeds)
        np.testing.assert_allclose(runner()[0], expected, atol=1e-3 * np.abs(expected).max())
        folders, runners = [*folders, folder], [*runners, runner]
    our_ms, *their_ms = _milliseconds(runners)
    our_kb, *their_kb = (f"{_kilobytes(folder):.0f}" for folder in folders)
    if not their_ms:
        return ["fails", f"{our_ms:.2f}", "", "", our_kb]
    return [f"{their_ms[0]:.2f}", f"{our_ms:.2f}", f"{their_ms[0] / our_ms:.2f}", *their_kb, our_kb]


def _kilobytes(folder: Path) -> float:
    files = (file for file in folder.glob("model.*") if file.suffix != ".json")
    return sum(file.stat().st_size for file in files) / 1000


def print_table(subjects: Iterable[Subject], work: Workspace) -> None:
    print("| Model | Target | Bare converter, ms | tfzoo, ms | Ratio | Bare, kB | tfzoo, kB |")
    print("|---|---" + "|--:" * 5 + "|")
    table = sys.stdout
    with redirect_stdout(io.StringIO()):
        for subject in subjects:
            for target in _FILES:
                cells = subject.name, f"`{target}`", *_cells(subject, target, work)
                print("|", " | ".join(cells), "|", file=table, flush=True)
