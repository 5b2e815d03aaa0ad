"""Reshapes and transposes go where they are needless, and the numbers stay."""

import math

import numpy as np
import pytest

from tests.lowering.myriad.engine.parts import Rewritten
from tests.support.graphs import needs_toolchain
from tfzoo.graph.openvino import floats, integers, reshaped, shape, sliced
from tfzoo_runtime.ov import ops


def convolved(x, size=3):
    channels = shape(x)[1]
    kernel = np.random.default_rng(0).normal(size=[channels, channels, 1, size]) / channels
    return ops.convolution(x, floats(kernel), [1, 1], *[[0, size // 2]] * 2, [1, 1]).output(0)


def transposed(x, *order):
    return ops.transpose(x, integers(order)).output(0)


def parameter(*dimensions):
    return ops.parameter(list(dimensions), np.float32).output(0)


def test_a_sequence_stays_an_image_between_its_convolutions():
    x, mask = parameter(1, 8, 1, 20), parameter(1, 20, 1)
    for _ in range(3):
        frames = transposed(reshaped(convolved(x), [1, 8, 20]), 0, 2, 1)
        frames = ops.multiply(ops.relu(ops.add(frames, floats(np.arange(8) / 8))), mask)
        x = reshaped(transposed(frames, 0, 2, 1), [1, 8, 1, 20])
    rewritten = Rewritten({"out": convolved(x).get_node()})
    assert rewritten.wrong_on_the_cpu() == []
    assert rewritten.layers("Transpose") == []
    assert {tuple(shape(n.output(0))) for n in rewritten.layers("Reshape")} == {(1, 1, 1, 20)}


def test_a_norm_over_the_last_axis_needs_no_transposes():
    x = transposed(convolved(parameter(1, 8, 5, 16)), 0, 2, 3, 1)
    centred = ops.subtract(x, ops.reduce_mean(x, integers([-1]), True))
    rewritten = Rewritten({"out": transposed(centred, 0, 3, 1, 2).get_node()})
    assert rewritten.wrong_on_the_cpu() == []
    assert rewritten.layers("Transpose", "Reshape") == []


def test_a_norm_is_not_moved_to_narrow_rows():
    x = transposed(convolved(parameter(1, 64, 100, 2)), 0, 2, 3, 1)
    centred = ops.subtract(x, ops.reduce_mean(x, integers([1, 2]), True))
    rewritten = Rewritten({"out": transposed(centred, 0, 3, 1, 2).get_node()})
    assert len(rewritten.layers("Transpose")) == 2


def test_wider_rows_alone_bring_no_transposes():
    x = ops.relu(convolved(parameter(1, 64, 8, 8))).output(0)
    centred = x
    for _ in range(4):
        centred = ops.subtract(centred, ops.reduce_mean(centred, integers([2, 3]), True)).output(0)
    ends = {"flat": transposed(x, 0, 2, 3, 1), "next": convolved(centred)}
    rewritten = Rewritten({name: value.get_node() for name, value in ends.items()})
    assert len(rewritten.layers("Transpose")) == 1


def test_two_transposes_around_a_reshape_become_one():
    halves = reshaped(transposed(parameter(1, 8, 2, 12), 0, 3, 2, 1), [1, 6, 4, 8])
    rewritten = Rewritten({"out": transposed(halves, 0, 3, 2, 1).get_node()})
    assert rewritten.wrong_on_the_cpu() == []
    assert len(rewritten.layers("Transpose")) == 1


def test_an_output_that_is_its_input_again_keeps_a_layer():
    there = transposed(parameter(1, 2, 3, 4), 0, 2, 3, 1)
    rewritten = Rewritten({"out": transposed(there, 0, 3, 1, 2).get_node()})
    assert rewritten.model.output().get_node().input_value(0).get_node().friendly_name == "out"


def random_step(rng, x, earlier):
    dimensions = shape(x)
    axis = int(rng.integers(len(dimensions)))
    long = [length for length in dimensions if length > 1]
    match rng.integers(10):
        case 0 | 1:
            return transposed(x, *rng.permutation(len(dimensions)))
        case 2:
            for _ in range(rng.integers(not long, 5 - len(long))):
                long.insert(rng.integers(len(long) + 1), 1)
            return reshaped(x, long)
        case 3:
            return reshaped(x, list(map(int, rng.permutation(dimensions))))
        case 4:
            operand = [rng.choice([1, length]) for length in dimensions[axis:]]
            return ops.add(x, floats(rng.normal(size=operand))).output(0)
        case 5:
            alike = [each for each in earlier if shape(each) == dimensions]
            return ops.add(x, alike[rng.integers(len(alike))]).output(0)
        case 6:
            return ops.subtract(x, ops.reduce_max(x, integers([axis]), True)).output(0)
        case 7 if math.prod(dimensions) < 500:
            return ops.concat([x, ops.tanh(x)], axis).output(0)
        case 8 if dimensions[axis] > 2:
            return sliced(x, [range(each == axis, n) for each, n in enumerate(dimensions)])
    return ops.prelu(x, floats([0.5])).output(0)


def random_chains(seed, count):
    rng, outputs = np.random.default_rng(seed), {}
    for number in range(count):
        values = [convolved(parameter(1, 4, int(rng.choice([1, 3])), 6))]
        for _ in range(9):
            values.append(random_step(rng, values[-1], values))
        outputs[f"inner{number}"] = values[rng.integers(1, 9)].get_node()
        outputs[f"last{number}"] = values[-1].get_node()
    return Rewritten({name: node for node, name in {n: k for k, n in outputs.items()}.items()})


@pytest.mark.parametrize("seed", range(2))
def test_random_chains_keep_their_numbers(seed):
    rewritten = random_chains(seed, 40)
    assert rewritten.wrong_on_the_cpu() == []
    assert len(set(rewritten.fixes["myriad_layout"])) > 40


@needs_toolchain
def test_random_chains_are_right_in_the_blob(tmp_path):
    assert random_chains(2, 20).compile(tmp_path)[1] == []
