import itertools

import pytest

import tfzoo
from scripts.samples.detectors.files import write_export
from tests.support.detectors import sample


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    """Without verification, so that each test makes its own comparison, and without blobs."""
    root, numbers = tmp_path_factory.mktemp("detectors"), itertools.count()

    def run(family, target, *overrides, checkpoint=None, verify=False, blob=False):
        settings = [f"model={family}", f"verify.enabled={verify}", "benchmark.enabled=false"]
        settings += [f"checkpoint={checkpoint}"] if checkpoint else []
        settings += [f"target.compile={blob}"] if target in ("ir_myriad", "oak") else []
        out = root / str(next(numbers))
        return tfzoo.convert(*settings, *overrides, target=target, out=out, cache=root / "cache")

    return run


@pytest.fixture
def export(tmp_path):
    """The sample's weights behind another exporter's pre- and post-processing."""

    def make(family, style):
        write_export(family, style, sample(family), tmp_path / "export")
        return tmp_path / "export"

    return make
