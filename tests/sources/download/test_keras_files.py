import pytest

import tfzoo
from tests.sources.download.server import Server, file
from tests.sources.tensorflow2.keras_3 import keras


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_keras_file_at_a_url(tmp_path, name):
    stack = [keras.Input((3,), name="x"), keras.layers.Dense(2, name="y")]
    keras.Sequential(stack).save(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
    with Server() as server:
        try:
            with pytest.raises(tfzoo.TfzooError, match="damaged"):
                tfzoo.convert(
                    checkpoint=server.serve(f"/cut/{name}", file(content[:-900])), **places
                )
            url = server.serve(f"/{name}", file(content))
            result = tfzoo.convert("benchmark.enabled=false", checkpoint=url, **places)
        finally:
            server.shutdown()
    assert [port["tensor"] for port in result.manifest["outputs"]] == ["y:0"]
