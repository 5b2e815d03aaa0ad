import pytest

from tests.support.corpus import Case


@pytest.fixture(scope="session")
def checkpoint_of(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("corpus")
    return lambda name: Case(name).checkpoint(scratch)
