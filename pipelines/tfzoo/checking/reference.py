"""What the source graph computes."""

import numpy as np

from tfzoo.graph import Graph
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.errors import TfzooError

Arrays = dict[str, np.ndarray]


def run_reference(frozen: FrozenModel, feeds: list[Arrays]) -> list[Arrays]:
    return _run(frozen.reference, frozen.output_names, feeds)


def _run(graph: Graph, outputs: list[str], feeds: list[Arrays]) -> list[Arrays]:
    from tfzoo.tf import Session  # TensorFlow takes longer to load than most conversions take

    session = Session(graph)
    return [session.run(outputs, feed) for feed in feeds]


def run_at_source_batch(
    frozen: FrozenModel, feeds: Arrays, actual: Arrays
) -> tuple[Arrays, Arrays]:
    """Returns the source's outputs at its own batch size, and the result's, cut to the samples
    that both have. The reference has had its batch size freed, so it cannot vouch for that fix."""
    unresized = frozen.unresized_reference
    assert unresized is not None
    shapes = {port.tensor: unresized[port.placeholder].attr("shape") for port in frozen.inputs}
    rows = {name: (shape[0], len(feeds[name])) for name, shape in shapes.items() if shape}
    changes = {pair for pair in rows.values() if pair[0] not in (-1, pair[1])}
    old_size, new_size = next(iter(changes), (1, 1))
    repeated = dict(feeds)
    for name, (declared, given) in rows.items():
        if declared != -1 or given == new_size:  # an open batch follows the fixed one
            count = old_size if declared == -1 else declared
            repeated[name] = feeds[name][np.arange(count) % given]
    (expected,) = _run(unresized, frozen.output_names, [repeated])
    wanted, got = {}, {}
    for name, value in expected.items():
        lengths = list(zip(value.shape, actual[name].shape, strict=False))
        follows_the_batch = all(a == b or a * new_size == b * old_size for a, b in lengths)
        if len(changes) <= 1 and follows_the_batch:
            shared = tuple(slice(min(pair)) for pair in lengths)
            wanted[name], got[name] = value[shared], actual[name][shared]
        elif len(changes) == 1 and value.size * new_size == actual[name].size * old_size:
            wanted[name], got[name] = value, actual[name]  # misshapen, which the comparison fails
        else:
            raise TfzooError(f"{name} has no batch axis to compare along")
    return wanted, got
