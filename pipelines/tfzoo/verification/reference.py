"""What the source graph computes."""

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.frozen import FrozenModel
from tfzoo.tf import Session

Arrays = dict[str, np.ndarray]


def run_reference(frozen: FrozenModel, feeds: list[Arrays]) -> list[Arrays]:
    session = Session(frozen.reference)
    return [session.run(frozen.output_names, feed) for feed in feeds]


def run_at_baked_batch(frozen: FrozenModel, feeds: Arrays, actual: Arrays) -> tuple[Arrays, Arrays]:
    """The source's outputs at its own batch size, and the result's, cut to the samples of both.

    The reference has had its batch size freed too, so it cannot vouch for that fix.
    """
    assert frozen.unresized_reference is not None
    shapes = {
        port.tensor: frozen.unresized_reference[port.placeholder].attr("shape")
        for port in frozen.inputs
    }
    rows = {name: (shape[0], len(feeds[name])) for name, shape in shapes.items() if shape}
    sizes = {pair for pair in rows.values() if pair[0] not in (-1, pair[1])}
    baked, new = next(iter(sizes), (1, 1))
    repeated = dict(feeds)
    for name, (declared, given) in rows.items():
        if declared != -1 or given == new:  # an open batch follows the baked one
            repeated[name] = feeds[name][np.arange(baked if declared == -1 else declared) % given]
    expected = Session(frozen.unresized_reference).run(frozen.output_names, repeated)
    wanted, got = {}, {}
    for name, value in expected.items():
        pairs = list(zip(value.shape, actual[name].shape, strict=False))
        if len(sizes) <= 1 and all(a == b or a * new == b * baked for a, b in pairs):
            shared = tuple(slice(min(pair)) for pair in pairs)
            wanted[name], got[name] = value[shared], actual[name][shared]
        elif len(sizes) == 1 and value.size * new == actual[name].size * baked:
            wanted[name], got[name] = value, actual[name]  # misshapen, which the comparison fails
        else:
            raise TfzooError(f"{name} has no batch axis to compare along")
    return wanted, got
