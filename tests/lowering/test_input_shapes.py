"""When an open first axis is taken for a batch of one."""

import pytest

from tfzoo.lowering.input_shapes import with_one_sample
from tfzoo_runtime.ports import Input


@pytest.mark.parametrize(
    ("given", "as_last_resort", "wanted"),
    [
        ([[-1, 4], [1, -1], [], None], False, [[1, 4], [1, -1], [], None]),
        ([[-1, 4], [3]], False, [[-1, 4], [3]]),
        ([[-1, 4], [3]], True, [[1, 4], [3]]),
    ],
)
def test_an_open_batch_becomes_one(given, as_last_resort, wanted):
    inputs = [Input("x:0", "float32", shape, placeholder="x") for shape in given]
    fixed = with_one_sample(inputs, as_last_resort=as_last_resort)
    assert [port.shape for port in fixed] == wanted
