"""The bundled samples: converted once a run, and rebuilt in inference mode to compare with."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import tfzoo
from scripts.samples.tf1 import legacy_graph, v1
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf

TARGETS = ["frozen_pb", "saved_model", "ir", "ir_myriad"]


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="tfzoo-families-")


def convert(model, target, *overrides, compile=False):
    root = Path(_scratch().name)
    if target == "ir_myriad":
        overrides += (f"target.compile={compile}",)
    return tfzoo.convert(
        f"model={model}",
        f"target={target}",
        "benchmark.enabled=false",
        *overrides,
        out=tempfile.mkdtemp(dir=root),
        cache=root / "cache",
    )


converted = cache(convert)


def sample_prefix(family):
    return tf.train.latest_checkpoint(str(ZOO / family / "sample"))


def load_weights(session, family, key=lambda name: name):
    reader = tf.train.load_checkpoint(sample_prefix(family))
    for variable in v1.global_variables():
        session.run(
            variable.initializer, {variable.initial_value: reader.get_tensor(key(variable.op.name))}
        )


def run_twin(family, build, key=lambda name: name):
    """`build` makes a graph and returns what to fetch and feed. It runs on the sample's weights."""
    with legacy_graph(), v1.Session() as session:
        fetches, feeds = build()
        load_weights(session, family, key)
        return session.run(fetches, feeds)


def error(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()


def fix_names(result):
    return {fix["name"] for fix in result.manifest["fixes"]}


def frozen_graph(result):
    (file,) = Path(result.folder).glob("*.pb")
    return v1.GraphDef.FromString(file.read_bytes())


def share_of_rows_within(actual, expected, tolerance):
    """The share of the expected detections that have a match in every column of every output."""
    got, wanted = (
        np.column_stack([arrays[name] for name in expected]) for arrays in (actual, expected)
    )
    return np.mean(np.abs(wanted[:, None] - got).max(axis=2).min(axis=1) <= tolerance)
