"""Run a frozen graph with TensorFlow."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.checkpoint.graph_file import read_meta_graph
from tfzoo.graph.serialise import from_graph_def
from tfzoo.runtime.model import require_cpu
from tfzoo.tf import Session


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]:
    require_cpu(device)
    graph = from_graph_def(read_meta_graph(folder / runtime["file"]).graph_def)
    return partial(Session(graph, optimise=True).run, runtime["outputs"])
