"""Has a process of its own run the user's code, and takes the graph and the weights from it."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from tfzoo.config.model import ModelConfig
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.keras_files import is_keras_file
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.code_files import named_in
from tfzoo.sources.tensorflow2.code.order import Built, Order
from tfzoo.sources.tensorflow2.contents import Contents, NamedWeights
from tfzoo.sources.tensorflow2.keras import stored
from tfzoo_runtime.errors import TfzooError

_WORKER = (sys.executable, "-B", "-P", "-m", "tfzoo.sources.tensorflow2.code.worker")
_LONGEST_REASON = 500


def read_with_code(source: Source, config: ModelConfig) -> Contents:
    assert config.code
    file, function = named_in(config.code)
    weights = source.weights or str(source.graph)
    if source.weights is None and not is_keras_file(weights):
        raise TfzooError(
            f"model.code takes the weights of a Keras file or a checkpoint, and {weights} is "
            "neither. Leave model.code out."
        )
    version = stored.release_of_weights(Path(weights)) if is_keras_file(weights) else None
    # The weights' own Keras comes first, as the same code may compute otherwise in the other.
    is_of_keras_3 = is_keras_file(weights) and (version or "3").startswith("3")
    reasons = {}
    for major in (3, 2) if is_of_keras_3 else (2, 3):
        if major == 2 and not find_spec("tf_keras"):
            reasons[major] = "it is not installed (pip install --no-deps tf_keras)"
            continue
        built = _built(Order(file, function, weights, version, major, config))
        if isinstance(built, str):
            reasons[major] = built[:_LONGEST_REASON].rstrip(". ")
            continue
        meta = protos.MetaGraphDef.FromString(built.meta)
        loaded = NamedWeights(built.entries, built.arrays.__getitem__)
        return Contents(meta, loaded, built.notes, built.doubts)
    lines = [f"With Keras {major}: {reason}." for major, reason in reasons.items()]
    if len(set(reasons.values())) == 1:
        lines = [f"{reasons[2]}."]
    raise TfzooError("\n".join([f"model.code={config.code} gives no model.", *lines]))


def _built(order: Order) -> Built | str:
    """Returns the model, or why there is none."""
    legacy = {"TF_USE_LEGACY_KERAS": json.dumps(order.major == 2), "KERAS_BACKEND": "tensorflow"}
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer")
        ended = subprocess.run(
            _WORKER,
            input=pickle.dumps((order, answer)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | legacy,
            check=False,
        )
        if ended.returncode or not answer.is_file():
            return f"Its process ended early, with the exit code {ended.returncode}"
        built: Built | str = pickle.loads(answer.read_bytes())
    return built
