"""Small random networks with open sizes, compared with TensorFlow on ONNX, TFLite and IR.

`python -m tests.conformance.random_networks FIRST LAST` tries a range of seeds, and prints each
network that is wrong or refused.
"""

import sys
from collections import Counter
from functools import cache

import numpy as np

from tests.conformance.harness import OPEN, TARGETS, Case, Source, plain_session
from tests.conformance.operands import SIZES, Operand
from tests.support.random_layers import Maker
from tfzoo.tf import tf

TOLERANCE = 1e-3  # of an output's largest value, as in verification


def random_source(seed):
    """Returns the network, and its layers in words. Each axis but the channels may be open."""
    inputs = []

    @cache
    def measure(reference):
        shape = tf.shape(reference.deref())
        with plain_session(shape.graph) as session:
            feeds = ({inputs[0]: np.zeros(operand.shape(sizes))} for sizes in SIZES)
            return [session.run(shape, each).tolist() for each in feeds]

    def build(x):
        inputs.append(x)
        return maker.build(x)

    maker = Maker(seed, lambda x: measure(x.ref()))
    *sizes, channels = maker.input_shape()
    letters = zip("nhwk", sizes, strict=False)
    axes = [maker.pick(letter, letter, min(size, 12)) for letter, size in letters]
    span = maker.scale
    operand = Operand(
        lambda rng, shape: rng.uniform(-span, span, shape),
        np.float32,
        " ".join(map(str, (*axes, min(channels, 40)))),
    )
    source = Source([Case(f"seed_{seed}", build, (operand,), TOLERANCE, floor=None)], OPEN)
    return source, ", ".join((operand.axes, *maker.recipe))


def main(first, last):
    counts = Counter()
    for seed in range(first, last + 1):
        source, recipe = random_source(seed)
        for target in TARGETS:
            finding = next(iter(source.findings(target).values()), None)
            counts[target, finding.kind if finding else "right"] += 1
            if finding:
                print(
                    f"{seed}: {target}: {finding.kind}: {recipe}\n    {finding.detail}", flush=True
                )
    print(dict(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
