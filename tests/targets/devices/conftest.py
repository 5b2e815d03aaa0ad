import itertools
import json

import pytest

import tfzoo
from tests.targets.devices.models import CLASSES, IMAGE, Source


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    root, numbers = tmp_path_factory.mktemp("devices"), itertools.count()

    def run(source, target, *overrides, out=None):
        settings = ["benchmark.enabled=false", *overrides]
        if source is not None:
            settings += [f"checkpoint={source.file}", "model.outputs=[y]"]
        out = out or root / str(next(numbers))
        return tfzoo.convert(*settings, target=target, out=out, cache=root / "cache")

    return run


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return Source(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="session")
def as_classifier(tmp_path_factory):
    names = tmp_path_factory.mktemp("names") / "classes.txt"
    names.write_text("\n".join(CLASSES), encoding="utf-8")
    classes = f"+model.processing_options.classes={json.dumps(str(names))}"
    return IMAGE, "model.task=classification", classes


@pytest.fixture(scope="session")
def camera(convert, source, as_classifier):
    """The classifier for an OAK, compiled and verified."""
    return convert(source, "oak", *as_classifier)


@pytest.fixture(scope="session")
def detector(convert):
    return convert(None, "oak", "model=ssd")
