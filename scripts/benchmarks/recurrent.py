"""Recurrent models beside the bare converters' files.

The converters get a Keras model as its SavedModel. They cannot read the checkpoints, so they get
tfzoo's frozen graph of those.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from scripts.benchmarks import deepspeech2, one_thread
from scripts.benchmarks.one_thread import Subject
from scripts.benchmarks.workspace import CHECKED, Workspace

_FRAMES, _FEATURES, _UNITS = 100, 64, 128
_DEEPSPEECH2_LAYERS, _DEEPSPEECH2_UNITS = 2, 512  # OpenSeq2Seq's small one
_KERAS = {"3": "keras", "2": "tf_keras"}  # the second is left out where it is not installed


def _export(library: Any, kinds: list[str], folder: Path) -> None:
    x = y = library.Input((_FRAMES, _FEATURES), batch_size=1)
    for kind in kinds:
        y = getattr(library.layers, kind)(_UNITS, return_sequences=True)(y)
    library.Model(x, library.layers.Dense(10)(y)).export(str(folder))


def _subjects(work: Workspace) -> Iterator[Subject]:
    random = np.random.default_rng(0)
    frames = random.standard_normal((1, _FRAMES, _FEATURES), np.float32)
    for release, library in _KERAS.items():
        for kinds in (["LSTM"], ["GRU"], ["LSTM", "GRU"]) if find_spec(library) else ():
            folder = work.folder("recurrent", "_".join(["keras", release, *kinds]))
            _export(import_module(library), kinds, folder)
            yield Subject(f"Keras {release}, {' and '.join(kinds)}", folder, [frames])
    for case in (case for case in CHECKED if case.name == "ctc_lstm_an4"):
        ports = {"inputs": case.model()["inputs"], "outputs": ["transpose_1:0"]}
        feeds = list(case.inputs().values())
        yield Subject(f"`{case.name}`", Path(work.prefix(case)), feeds, ports)
    prefix = work.folder("recurrent", "deepspeech2") / "model"
    deepspeech2.write_checkpoint(str(prefix), _DEEPSPEECH2_LAYERS, _DEEPSPEECH2_UNITS)
    ports = {"inputs": [{"tensor": "features:0"}], "outputs": ["logits:0"]}
    features = random.standard_normal(deepspeech2.INPUT_SHAPE, np.float32)
    yield Subject("DeepSpeech2", prefix, [features], ports)


def print_table(work: Workspace) -> None:
    one_thread.print_table(_subjects(work), work)
