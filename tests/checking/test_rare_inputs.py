"""An output that only rare inputs change is still compared."""

import pytest

from tests.support.twins import convert, save, tf, v1, weight


def looked_for():
    return tf.equal(v1.placeholder(tf.int32, [2], "x"), weight("w", (2,), 4000, 9000, "int32"))


def sliced():
    begin, end = (v1.placeholder(tf.int32, [1], name) for name in ("begin", "end"))
    return tf.strided_slice(weight("w", (2, 3)), begin + 1, end - 1)


@pytest.mark.parametrize("build", [looked_for, sliced])
def test_a_probe_is_found_on_which_the_output_changes(tmp_path, build):
    assert convert(save(tmp_path, build), tmp_path).manifest["verify"]["verdict"] == "passed"
