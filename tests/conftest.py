import os
import shutil
from dataclasses import replace

import pytest

from tests.support.corpus import Case
from tests.support.releases import STORED_ZOO


def pytest_configure(config):
    # NumPy's threads wait by spinning, and the workers of `pytest -n` leave them no core for that.
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def checkpoint_of(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("corpus")
    return lambda name: Case(name).checkpoint(scratch)


@pytest.fixture(scope="session", autouse=True)
def further_seeds():
    """With TFZOO_SEEDS=1,2, each result that passes in this process must pass at those seeds too.

    That verifies a result several times without converting it again.
    """
    seeds = [int(seed) for seed in os.environ.get("TFZOO_SEEDS", "").split(",") if seed]
    if not seeds:
        yield
        return
    from tfzoo.checking import check

    once = check.verify

    def at_every_seed(frozen, config, *others):
        verdicts = []
        for seed in seeds:
            seeded = replace(config, verify=replace(config.verify, seed=seed))
            verdicts.append(once(frozen, seeded, *others)[0])
        report, fault = once(frozen, config, *others)  # the last run leaves its reference
        for other in verdicts:
            assert report.verdict != "passed" or other.verdict == "passed", other.summary
        return report, fault

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(check, "verify", at_every_seed)
        yield


@pytest.fixture
def stored_zoo(tmp_path, monkeypatch):
    """A copy of what release 0.2.0 wrote, as the working directory."""
    root = shutil.copytree(STORED_ZOO, tmp_path / "stored")
    monkeypatch.chdir(root)
    return root
