"""Reads nn-Meter's networks, and builds each as the model that tfzoo would compile."""

import json
import lzma
import re
import statistics
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.graph.openvino import Model, Node, floats, integers, reshaped
from tfzoo_runtime.ov import ops, ov

_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
_SIZE = re.compile(r"((?<=resnet)|(?<=vgg))\d+|large|small")  # in a file's name
_RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Network:
    name: str
    family: str
    ms: float
    layers: list[list[Any]]  # each has its op, its inputs' indices, its NHWC shape and attributes


def sample(folder: Path, first: int, count: int) -> list[Network]:
    """Returns so many of each family that have a time, evenly from its files."""
    files = defaultdict(list)
    for path in sorted(folder.glob("*.jsonl.xz")):
        files[_SIZE.sub("", path.name.partition(".")[0])].append(path)
    chosen = []
    for family, paths in files.items():
        for path in paths:
            with lzma.open(path) as lines:
                timed = (record for record in map(json.loads, lines) if "ms" in record)
                for record in islice(timed, first, first + count // len(paths)):
                    ms = statistics.mean(record["ms"])
                    chosen.append(Network(record["id"], family, ms, record["layers"]))
    return chosen


def build(network: Network) -> Model:
    """Returns the network with synthetic weights, and with channels first as OpenVINO has them."""
    image = ops.parameter(network.layers[0][2], np.float32, name="image")
    made = [ops.transpose(image, integers(_CHANNELS_FIRST))]
    splits: dict[int, Node] = {}
    for op, sources, shape, *rest in network.layers[1:]:
        attributes, inputs = rest[0] if rest else {}, [made[index] for index in sources]
        if op == "split":
            split = splits.setdefault(sources[0], ops.split(inputs[0], 1, attributes["of"]))
            made.append(split.output(attributes["part"]))
        else:
            made.append(_layer(op, inputs, shape, attributes))
    return ov.Model([ops.result(made[-1])], [image], network.name)


def _weights(*shape: int) -> Node:
    """Equal values let a blob be stored small. Equal layers would be merged, so layers differ."""
    return floats(np.full(shape, _RANDOM.uniform(0.01, 0.02), np.float32))


def _per_channel(channels: int, rank: int = 4) -> Node:
    values = np.linspace(0.5, 1.5, channels, dtype=np.float32)
    return floats(values.reshape(1, channels, *[1] * (rank - 2)))


def _layer(op: str, inputs: list[Node], shape: list[int], attributes: dict[str, Any]) -> Node:
    data, channels = inputs[0], shape[-1]
    before = list(data.shape)
    if "const" in attributes:
        inputs = [data, floats(attributes["const"])]
    if "k" in attributes:
        return _windowed(op, data, channels, attributes)
    match op:
        case "batch_norm":
            return ops.add(ops.multiply(data, _per_channel(channels)), _per_channel(channels))
        case "relu":
            return ops.relu(data)
        case "relu6":
            return ops.clamp(data, 0, 6)
        case "add":
            return ops.add(*inputs)
        case "mul":
            return ops.multiply(*inputs)
        case "concat":
            return ops.concat(inputs, 1)
        case "mean_hw":
            return ops.reduce_mean(data, integers([2, 3]), True)
        case "dense":
            product = ops.matmul(data, _weights(channels, before[1]), False, True)
            return ops.add(product, _per_channel(channels, 2))
        case "transpose":
            return ops.transpose(data, integers(attributes["perm"]))
        case "reshape":
            last = ops.transpose(data, integers(_CHANNELS_LAST)) if len(before) == 4 else data
            result = reshaped(last, shape)
            return ops.transpose(result, integers(_CHANNELS_FIRST)) if len(shape) == 4 else result
    raise ValueError(f"nn-Meter's op {op} is unknown")


def _windowed(op: str, data: Node, channels: int, attributes: dict[str, Any]) -> Node:
    kernel, strides, none = [attributes["k"]] * 2, [attributes["s"]] * 2, [0, 0]
    padding = {"SAME": "same_upper", "VALID": "valid"}[attributes["pad"]]
    if op in ("max_pool", "avg_pool"):
        if op == "avg_pool":
            return ops.avg_pool(data, strides, none, none, kernel, True, "floor", padding)
        return ops.max_pool(data, strides, none, none, kernel, "floor", padding)
    if op == "depthwise":
        convolve, weights = ops.group_convolution, _weights(channels, 1, 1, *kernel)
    else:
        convolve, weights = ops.convolution, _weights(channels, data.shape[1], *kernel)
    result = convolve(data, weights, strides, none, none, [1, 1], padding)
    return ops.add(result, _per_channel(channels)) if attributes.get("bias") else result
