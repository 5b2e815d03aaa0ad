"""Run a SavedModel with TensorFlow, by its signature, as TF Serving does."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.errors import damaged_result
from tfzoo_runtime.model import require_cpu
from tfzoo_runtime.tf import explained, session_options, tf


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]:
    require_cpu(device)
    session = tf.compat.v1.Session(graph=tf.Graph(), config=session_options())
    with tempfile.TemporaryDirectory() as scratch, session.graph.as_default():
        # TensorFlow reads brackets in the variables' path as a pattern.
        plain = folder
        if set("[]*?") & set(str(folder.absolute())):
            plain = shutil.copytree(folder, Path(scratch, "model"))  # Windows may refuse a link
        try:
            with explained(f"load {folder}"):
                meta = tf.compat.v1.saved_model.load(session, ["serve"], str(plain))
        except OSError as error:
            raise damaged_result(folder, "its saved_model.pb is missing or unreadable") from error
    signature = meta.signature_def["serving_default"]
    fetches = {name: signature.outputs[key].name for name, key in runtime["outputs"].items()}

    def run(inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        feeds = {signature.inputs[key].name: inputs[n] for n, key in runtime["inputs"].items()}
        with explained("run the model"):
            return dict(session.run(fetches, feeds))

    return run
