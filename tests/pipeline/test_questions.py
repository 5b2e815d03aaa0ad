"""A job stops at its open questions, unless it is told to guess."""

import pytest

import tfzoo
from tests.support.tiny import manifest_in
from tests.support.twins import convert, image, save, weight
from tfzoo.pipeline.stages import convert as stage
from tfzoo.tf import tf


def unscaled_dropout():
    rows = tf.compat.v1.placeholder(tf.float32, (None, 6), "rows")
    return tf.tanh(rows @ weight("kernel", (6, 6))) * tf.floor(0.5 + tf.random.uniform([6]))


def test_a_doubt_stops_the_job_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "_write", lambda *_: pytest.fail("it wrote the result"))
    with pytest.raises(tfzoo.TfzooError, match=r"(?s)model\.drop_scaling.*strict=false"):
        convert(save(tmp_path, unscaled_dropout), tmp_path)
    manifest = manifest_in(tmp_path / "out")
    assert manifest["status"] == "failed"
    assert [doubt["kind"] for doubt in manifest["doubts"]] == ["drop_scaling"]


@pytest.mark.parametrize(
    ("build", "told"),
    [
        (unscaled_dropout, "One question is open"),
        (lambda: image() * weight("w", [], 0, 0), "is inconclusive"),
    ],
)
def test_a_cached_guess_is_no_answer(tmp_path, build, told):
    prefix = save(tmp_path, build)
    assert convert(prefix, tmp_path, strict=False).ok
    with pytest.raises(tfzoo.TfzooError, match=told):
        convert(prefix, tmp_path)
    stages = manifest_in(tmp_path / "out", "failed.json")["stages"]
    assert all(each["cached"] for each in stages[1:])
