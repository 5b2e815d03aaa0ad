"""Run a frozen graph with TensorFlow."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.graph.serialise import from_graph_def
from tfzoo.runtime.model import require_cpu
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.tf import Session


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]:
    require_cpu(device)
    path = folder / runtime["file"]
    session = Session(from_graph_def(read_meta_graph(path).graph_def), optimise=True)
    gc.collect()  # the parsed graph has cycles, and holds a copy of the weights
    return partial(session.run, runtime["outputs"])
