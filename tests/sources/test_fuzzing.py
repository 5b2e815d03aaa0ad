"""Seeded damage to each file format that tfzoo reads itself: the right values, or a message."""

import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from tests.support import layers
from tests.support.twins import conv, edited, frozen, image, save, tf, v1
from tfzoo import TfzooError
from tfzoo.api.inspection import inspect
from tfzoo.sources.checkpoint import table
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.sources.checkpoint.weights import open_weights


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data))
        size = rng.randint(1, 8)
        data[at : at + size] = rng.choice(
            [
                bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 : at + size],
                rng.randbytes(size),
                b"\xff" * size,
                b"\0",
            ]
        )
    return bytes(data)


def variables():
    parts = v1.fixed_size_partitioner(2)
    v1.get_variable("parts", (4, 2), partitioner=parts)
    for name, value in {"words": ["a", "bcd"], "half": np.ones(3, "e"), "step": 7}.items():
        v1.Variable(value, name=name)


def everything_in(prefix):
    weights = open_weights(str(prefix))
    return {name: weights.read(name).copy() for name in weights.entries}


@pytest.mark.parametrize(
    ("version", "suffix"), [(1, ""), (2, ".index"), (2, ".data-00000-of-00001")]
)
@pytest.mark.parametrize("checksums", [True, False], ids=["damaged", "forged"])
def test_weights(tmp_path, monkeypatch, version, suffix, checksums):
    prefix = save(tmp_path, variables, saver=lambda: v1.train.Saver(write_version=version))
    path, rng, expected = Path(f"{prefix}{suffix}"), random.Random(0), everything_in(prefix)
    whole, refused = path.read_bytes(), 0
    if not checksums:  # as if a forger had mended them, so that the parsers behind are reached

        class Any:
            def __ne__(self, other):
                return False

        monkeypatch.setattr(table, "masked_checksum", lambda *data: Any())
    for _ in range(500):
        path.unlink()
        path.write_bytes(mutated(whole, rng))
        try:
            found = everything_in(prefix)
        except TfzooError:
            refused += 1
            continue
        if checksums:
            np.testing.assert_equal(found, expected)
    assert refused


def training_graph():
    x = conv(image())
    for index, name in enumerate(["fused, behind a flag", "decomposed", "1.5", "in a loop"]):
        x = layers.ALL[name](x, f"layer{index}", True)
    return tf.nn.softmax(x)


def refuses(prefix):
    with suppress(TfzooError):
        inspect(locate(prefix))
    try:
        frozen(prefix)
    except TfzooError:
        return True
    return False


@pytest.mark.parametrize("as_text", [False, True])
def test_graph_bytes(tmp_path, as_text):
    prefix = save(tmp_path, (lambda: conv(image())) if as_text else training_graph)
    path, rng = Path(f"{prefix}.meta"), random.Random(0)
    whole = path.read_bytes()
    if as_text:
        whole = str(v1.MetaGraphDef.FromString(whole).graph_def).join(["graph_def {", "}"]).encode()
    outcomes = set()
    for _ in range(100):
        path.write_bytes(mutated(whole, rng))
        outcomes.add(refuses(prefix))
    assert True in outcomes


def test_graph_structure(tmp_path):
    prefix = save(tmp_path, training_graph)
    path, rng = Path(f"{prefix}.meta"), random.Random(0)
    whole = path.read_bytes()

    def edit(graph_def, nodes):
        node, other = rng.choice(graph_def.node), rng.choice(graph_def.node)
        change = rng.randrange(4)
        if change == 0:
            node.op = other.op
        elif change == 1:
            node.attr.clear()
        elif node.input:
            del node.input[rng.randrange(len(node.input))]
            node.input.extend([other.name][: change - 2])

    outcomes = set()
    for _ in range(100):
        path.write_bytes(whole)
        outcomes.add(refuses(edited(prefix, edit)))
    assert outcomes == {True, False}


@pytest.mark.parametrize("functional", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_graph_wiring(tmp_path, functional):
    """These edits keep each node's form, so that many get past the first check."""
    prefix = save(tmp_path, training_graph, resources=functional, functional=functional)
    path, rng = Path(f"{prefix}.meta"), random.Random(0)
    whole = path.read_bytes()

    def edit(graph_def, nodes):
        bodies = [function.node_def for function in graph_def.library.function]
        body = rng.choice([graph_def.node, rng.choice([graph_def.node, *filter(len, bodies)])])
        node = rng.choice(body)
        other = rng.choice([each for each in body if each.op == node.op])
        if shared := min(len(node.input), len(other.input)):
            index = rng.randrange(shared)
            node.input[index] = other.input[index]
        else:
            for name, attr in list(other.attr.items()):
                node.attr[name].CopyFrom(attr)

    outcomes = set()
    for _ in range(50):
        path.write_bytes(whole)
        outcomes.add(refuses(edited(prefix, edit)))
    assert outcomes == {True, False}
