"""Makes up one input's values: as its config says, else as its dtype and its readers suggest."""

import math

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.data.synthetic.sizes import Guess, Shapes
from tfzoo.data.synthetic.strings import AUDIO_RATE, made_up_strings
from tfzoo.data.value_ranges import known_values
from tfzoo.graph import Graph
from tfzoo.graph.uses import rows_indexed, uses
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input


def made_up_values(
    frozen: FrozenModel, model: ModelConfig, port: Input, guess: Guess, rng: np.random.Generator
) -> np.ndarray:
    """Returns the input's array. The guess has the shapes of all inputs."""
    graph, shape = frozen.reference, guess.shapes[port.tensor]
    if math.prod(shape) * 8 > limits.MADE_UP_INPUT_BYTES:
        raise TfzooError(f"{port.tensor} is too large at {shape}. Give it a smaller shape.")
    if port.fill is not None:
        return np.full(shape, port.fill, object if port.dtype == "string" else None)
    fed = graph[port.placeholder].out()
    if port.dtype == "string":
        return np.array(made_up_strings(graph, fed, math.prod(shape), rng), object).reshape(shape)
    if port.dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if np.dtype(port.dtype).kind in "fc":
        values = known_values(port, shape, frozen.metadata, model, rng)
        if values is None:
            rows = rows_indexed(graph, fed)  # Keras takes word numbers as floats
            values = rng.integers(0, rows, shape) if rows else rng.random(shape)
        return np.asarray(values, port.dtype)
    if port.range is not None:
        low, high = math.ceil(port.range[0]), math.floor(port.range[1])
        return np.asarray(rng.integers(low, max(low, high), shape, endpoint=True), port.dtype)
    if any(use.node.op == "Mfcc" for use in uses(graph, fed)):
        return np.full(shape, AUDIO_RATE, port.dtype)
    if length := guessed_length(graph, port, guess.shapes):
        return np.full(shape, max(length // guess.shortening, 1), port.dtype)
    bound = rows_indexed(graph, fed) or (256 if port.dtype == "uint8" else 2)
    return np.asarray(rng.integers(0, bound, shape)).astype(port.dtype)


def guessed_length(graph: Graph, port: Input, shapes: Shapes) -> int | None:
    """Returns the length of a batch of sequences, if this input has one integer for each."""
    shape = shapes[port.tensor]
    unexplained = port.fill is None and port.range is None
    one_integer_each = "int" in port.dtype and bool(shape) and math.prod(shape[1:]) == 1
    if not (unexplained and one_integer_each):
        return None
    fed = graph[port.placeholder].out()
    if rows_indexed(graph, fed) is not None:
        return None
    for other in shapes.values():
        if len(other) > 1 and other != shape and shape[0] in other[:2]:
            return other[1] if other[0] == shape[0] else other[0]
    return None
