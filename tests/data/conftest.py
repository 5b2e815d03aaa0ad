"""Models whose right answers can be read off a picture's colours."""

import itertools

import numpy as np
import pytest
from PIL import Image

import tfzoo
from scripts.samples.tf1 import legacy_graph, v1
from tfzoo.tf import tf

COLOURS = ["red", "green", "blue"]  # the classes, in the models' order


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    """Converts `y = build(x)`. By default y is each channel's mean, so it ranks the colours."""
    root, numbers = tmp_path_factory.mktemp("colours"), itertools.count()

    def run(*words, build=lambda x: tf.reduce_mean(x, [1, 2]), shape=(None, 8, 8, 3), **settings):
        file = root / f"{next(numbers)}" / "net.pb"
        file.parent.mkdir()
        with legacy_graph() as graph:
            tf.identity(build(v1.placeholder(tf.float32, shape, "x")), "y")
        file.write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
        usual = {"checkpoint": file, "out": file.with_name("out"), "cache": root / "cache"}
        return tfzoo.convert("model.outputs=[y]", "benchmark.runs=1", *words, **usual | settings)

    return run


@pytest.fixture(scope="session")
def classifier(convert):
    classes = f"model.processing_options.classes=[{','.join(COLOURS)}]"
    return convert("model.task=classification", "model.image.scale=255", classes).folder


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    """Class folders under `val`, in which one of five pictures is misfiled."""
    monkeypatch.chdir(tmp_path)
    filed = {"red/1": "red", "red/2": "blue", "green/1": "green", "blue/1": "blue"}
    for name, colour in (filed | {"blue/2": "navy"}).items():
        file = tmp_path / "val" / f"{name}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (20, 12), colour).save(file)
    return tmp_path / "val"


def plain_pictures(*classes):
    """Returns a stack of 8 by 8 pictures from 0 to 1, each of one class's colour."""
    return np.eye(3, dtype=np.float32)[list(classes)][:, None, None].repeat(8, 1).repeat(8, 2)
