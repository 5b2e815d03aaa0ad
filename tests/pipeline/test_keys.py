import pytest

from tests.support.tiny import write_graph
from tfzoo.compose.composer import Composer
from tfzoo.pipeline.keys import cache_keys
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.storage.cache import Cache


@pytest.mark.parametrize(
    ("word", "redone"),
    [
        ("model.outputs=[y]", "restore fix freeze prove convert benchmark"),
        ("model.processing_options.scale=255", "prove convert benchmark"),
        ("target=ir", "convert benchmark"),
        ("verify.seed=1", "convert benchmark"),
        ("benchmark.runs=1", "benchmark"),
        ("model.description=Mine", ""),
        ("out=elsewhere", ""),
    ],
)
def test_a_setting_changes_the_keys_from_the_stage_that_reads_it(tmp_path, word, redone):
    source, cache = locate(write_graph(tmp_path / "net.pbtxt"), None), Cache(tmp_path / "cache")
    before = cache_keys(Composer().compose([]).config, source, cache)
    after = cache_keys(Composer().compose([word]).config, source, cache)
    assert [stage.name for stage in before if before[stage] != after[stage]] == redone.split()
