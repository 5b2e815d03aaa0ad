"""Small random networks, each made from a seed, whose blobs are compared with TensorFlow.

`python -m tests.targets.myriad.random_networks FIRST LAST` tries a range of seeds, and prints each
network that is wrong, or that the emulated check had to mend.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.graphs import Net
from tests.support.random_layers import Maker
from tfzoo_runtime.errors import TfzooError

TOLERANCE = 0.02


def random_net(seed):
    maker = Maker(seed)
    shape, span = maker.input_shape(), (-maker.scale, maker.scale)
    return Net(maker.build, shape, span=span), [str(shape), *maker.recipe]


def worst_error(built, net):
    actual, expected = built.emulated(net.feeds), net.expected()
    gaps = (np.abs(actual[k] - v).max() / (np.abs(v).max() or 1) for k, v in expected.items())
    return float(np.max(list(gaps)))


def compile_net(seed, net, folder):
    # Every fourth is compiled with its stages overlapped, which takes a second run.
    return net.write(folder, simulate=True, compile=True, overlap_stages=1000 * (seed % 4 == 0))


def main(first, last):
    counts = dict.fromkeys(("right", "right once mended", "wrong", "stopped"), 0)
    for seed in range(first, last + 1):
        net, recipe = random_net(seed)
        with tempfile.TemporaryDirectory() as folder:
            try:
                built = compile_net(seed, net, Path(folder))
                error, notes = worst_error(built, net), built.written.notes
                outcome = "right once mended" if notes else "right"
                outcome = outcome if error <= TOLERANCE else "wrong"
                detail = f"{error:.4f} {notes}"
            except TfzooError as reason:
                outcome, detail = "stopped", str(reason)
        counts[outcome] += 1
        if outcome != "right":
            print(f"{seed}: {outcome}: {', '.join(recipe)}\n    {detail}", flush=True)
    print(counts)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
