"""Samples for a model that comes without data."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfzoo import limits
from tfzoo.cache import fingerprint
from tfzoo.config.model import ModelConfig
from tfzoo.data.dataset import Dataset, Sample
from tfzoo.data.value_ranges import known_values
from tfzoo.errors import TfzooError
from tfzoo.frozen import FrozenModel
from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape
from tfzoo.ports import Input, as_input
from tfzoo.tasks import registry as tasks

_OPEN_SIZES = (64, 256, 224, 32, 28, 512)
# These are sizes of the first input and of the others, as for a picture and its enlargement.
_UNEQUAL_SIZES = [pair for k in (2, 3, 4, 8) for pair in ((32, 32 * k), (32 * k, 32))]
_SHORTENINGS = (1, 2, 8, 2**31)  # a length may count the frames that are left after strides
_KEEPS_VALUES = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.named("Cast Transpose StridedSlice Slice Split Unpack Pack ConcatV2 Pad Tile")
)
Shapes = dict[str, list[int]]  # by tensor


class _Guess(NamedTuple):
    """One way to settle what the graph leaves open about its inputs."""

    shapes: Shapes
    shortening: int  # an input of lengths holds its sequence's length divided by this


class MadeUp(Dataset):
    """Seeded samples: the task's where it makes any, else values that suit each input's use."""

    size = None

    def __init__(self, frozen: FrozenModel, model: ModelConfig, seed: int) -> None:
        self.description = f"made up, seed {seed}"
        self._frozen, self._model, self._seed = frozen, model, seed

    @cached_property
    def fingerprint(self) -> str:
        """The samples are a function of these settings, for one graph and one version of tfzoo."""
        inputs = [asdict(port) for port in self._frozen.inputs]
        task = [self._model.processing, self._model.processing_options]
        image = self._model.image and asdict(self._model.image)
        return fingerprint([self._seed, inputs, task, image])

    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        return self.complete({}, number, inputs)

    def complete(self, given: Sample, number: int, inputs: Sequence[Input]) -> Sample:
        """Returns the given arrays, with made-up ones for the other inputs."""
        rng = np.random.default_rng([self._seed, number])
        if len(given) < len(inputs):
            task = tasks.for_model(self._model)
            given = task.make_inputs(inputs, rng, self._model.processing_options) | given
        graph = self._frozen.reference
        missing = [port for port in inputs if port.tensor not in given]
        given_shapes = {name: list(value.shape) for name, value in given.items()}

        def make(guess: _Guess) -> Sample:
            shapes = given_shapes | guess.shapes
            arrays = given | {
                port.tensor: _values(self._frozen, self._model, port, shapes, guess.shortening, rng)
                for port in missing
            }
            return {port.tensor: as_input(port, arrays[port.tensor]) for port in inputs}

        guesses = _guesses(graph, missing, given_shapes)
        state = rng.bit_generator.state
        fitting = self._first_that_runs(guesses, make)
        rng.bit_generator.state = state  # the sample is the same whether or not a trial was needed
        return make(fitting)

    def _first_that_runs(self, guesses: list[_Guess], make: Callable[[_Guess], Sample]) -> _Guess:
        """Returns the first guess on which the source runs, or else the first of all."""
        if len(guesses) == 1:
            return guesses[0]
        known, key = self._frozen.fitting_guesses, repr(guesses)
        if key not in known:
            running = (i for i, guess in enumerate(guesses) if _runs(self._frozen, make(guess)))
            known[key] = next(running, 0)
        return guesses[known[key]]


def _guesses(graph: Graph, ports: list[Input], given_shapes: Shapes) -> list[_Guess]:
    """Returns the ways to settle what the graph leaves open about these inputs, likeliest first."""
    choices = _shapes(ports)
    has_lengths = any(_guessed_length(graph, port, given_shapes | choices[0]) for port in ports)
    shortenings = _SHORTENINGS if has_lengths else (1,)
    return [_Guess(shapes, shortening) for shapes in choices for shortening in shortenings]


def _shapes(ports: list[Input]) -> list[Shapes]:
    """Returns the shapes to try, with some usual sizes in place of open ones."""
    partial = {}
    for port in ports:
        shape = port.device_shape if port.device_shape is not None else port.shape
        if shape is None and port.fill is None and port.dtype != "string":
            raise TfzooError(
                f"The graph does not tell the shape of {port.tensor}. Give it, as in "
                f"""'model.inputs=[{{tensor: "{port.tensor}", shape: [1, 224, 224, 3]}}]'."""
            )
        shape = shape or []
        has_open_batch = shape[:1] == [-1]
        partial[port.tensor] = [1, *shape[1:]] if has_open_batch else shape
    unsized = [name for name, shape in partial.items() if -1 in shape]
    if not unsized:
        return [partial]

    def filled(first_size: int, other_size: int) -> Shapes:
        sizes = dict.fromkeys(partial, other_size) | {unsized[0]: first_size}
        return {
            name: [sizes[name] if size == -1 else size for size in shape]
            for name, shape in partial.items()
        }

    pairs = [(size, size) for size in _OPEN_SIZES] + (_UNEQUAL_SIZES if unsized[1:] else [])
    return [filled(*pair) for pair in pairs]


def _runs(frozen: FrozenModel, feeds: Sample) -> bool:
    from tfzoo.tf import Session

    try:
        Session(frozen.reference).run(frozen.output_names, feeds)
    except TfzooError:
        return False
    return True


def _values(
    frozen: FrozenModel,
    model: ModelConfig,
    port: Input,
    shapes: Shapes,
    shortening: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Returns one input's values: as its config says, else as its dtype and its readers suggest."""
    graph, shape = frozen.reference, shapes[port.tensor]
    if math.prod(shape) * 8 > limits.MADE_UP_INPUT_BYTES:
        raise TfzooError(f"{port.tensor} is too large at {shape}. Give it a smaller shape.")
    if port.fill is not None:
        return np.full(shape, port.fill, object if port.dtype == "string" else None)
    node = graph[port.placeholder]
    if port.dtype == "string":
        return _strings(graph, node, shape, rng)
    if port.dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if np.dtype(port.dtype).kind in "fc":
        known = known_values(port, shape, frozen.metadata, model, rng)
        return np.asarray(rng.random(shape) if known is None else known, port.dtype)
    if port.range is not None:
        low, high = math.ceil(port.range[0]), math.floor(port.range[1])
        return np.asarray(rng.integers(low, max(low, high), shape, endpoint=True), port.dtype)
    if length := _guessed_length(graph, port, shapes):
        return np.full(shape, max(length // shortening, 1), port.dtype)
    bound = _rows_indexed(graph, node) or (256 if port.dtype == "uint8" else 2)
    return np.asarray(rng.integers(0, bound, shape)).astype(port.dtype)


def _rows_indexed(graph: Graph, node: Node) -> int | None:
    """Returns the size of the smallest table that these integers index."""
    same = graph.descendants([node], through=lambda reader: reader.op in _KEEPS_VALUES)
    sizes = []
    for reader in {reader for each in same for reader in graph.consumers(each)}:
        if reader.op in ("Gather", "GatherV2") and reader.inputs[1].node in same:
            sizes += (recorded_shape(skip(reader.inputs[0], op_kinds.CARRIERS)) or [])[:1]
        elif reader.op == "OneHot" and (depth := evaluate(reader.inputs[1])) is not None:
            sizes.append(int(depth))
    return min((size for size in sizes if size > 0), default=None)


def _guessed_length(graph: Graph, port: Input, shapes: Shapes) -> int | None:
    """Returns the length of a batch of sequences, if this input has one integer for each."""
    shape = shapes[port.tensor]
    unexplained = port.fill is None and port.range is None
    one_integer_each = "int" in port.dtype and bool(shape) and math.prod(shape[1:]) == 1
    if not (unexplained and one_integer_each):
        return None
    if _rows_indexed(graph, graph[port.placeholder]) is not None:
        return None
    for other in shapes.values():
        if len(other) > 1 and other != shape and shape[0] in other[:2]:
            return other[1] if other[0] == shape[0] else other[0]
    return None


def _strings(graph: Graph, node: Node, shape: list[int], rng: np.random.Generator) -> np.ndarray:
    """Returns strings that their readers accept: images, examples, or words of a table."""
    readers = graph.descendants([node])
    kinds = {reader.op for reader in readers}
    count = math.prod(shape)
    if kinds & {"DecodeJpeg", "DecodePng", "DecodeImage"}:
        items = [
            _encoded_image(rng, "JPEG" if "DecodeJpeg" in kinds else "PNG") for _ in range(count)
        ]
    elif any(kind.startswith(("ParseExample", "ParseSingleExample")) for kind in kinds):
        items = [b""] * count  # an example with no features
    else:
        tables = [
            t.node.value
            for r in readers
            for t in r.inputs
            if t.op == "Const" and t.dtype == "string"
        ]
        words = [word for table in tables if table.ndim for word in table.flat]
        words = words or [str(number).encode() for number in range(100)]
        items = [words[index] for index in rng.integers(len(words), size=count)]
    return np.array(items, object).reshape(shape)


def _encoded_image(rng: np.random.Generator, kind: str) -> bytes:
    from PIL import Image

    encoded = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (256, 256, 3), np.uint8)).save(encoded, kind)
    return encoded.getvalue()
