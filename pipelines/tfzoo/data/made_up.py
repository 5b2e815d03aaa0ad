"""The inputs that verification and the benchmark run on."""

import io
import math
import zipfile
from itertools import product
from pathlib import Path

import numpy as np

from tfzoo import limits
from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError, did_you_mean
from tfzoo.frozen import FrozenModel
from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.evaluate import evaluate
from tfzoo.graph.match import skip
from tfzoo.ports import Input, as_input, with_port

_OPEN_SIZES = (64, 256, 224, 32, 28, 512)
# Of the first input and the others, such as a picture and its enlargement.
_UNEQUAL_SIZES = [pair for k in (2, 3, 4, 8) for pair in ((32, 32 * k), (32 * k, 32))]
_SHORTENINGS = (1, 2, 8, 2**31)  # a length may count the frames that are left after strides
_KEEPS_VALUES = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.named("Cast Transpose StridedSlice Slice Split Unpack Pack ConcatV2 Pad Tile")
)


def make_inputs(
    frozen: FrozenModel, config: Config, inputs: list[Input], sample: int = 0
) -> dict[str, np.ndarray]:
    """The user's arrays, else the family's, else seeded ones that suit each input's use."""
    rng = np.random.default_rng([config.verify.seed, sample])
    feeds = _from_file(Path(config.verify.inputs), frozen, inputs) if config.verify.inputs else {}
    if config.model.processing is not None and len(feeds) < len(inputs):
        from tfzoo import tasks

        if make := getattr(tasks.find(config.model.processing), "make_inputs", None):
            feeds = make(inputs, rng, config.model.processing_options) | feeds
    rest = [port for port in inputs if port.tensor not in feeds]
    given = {name: list(value.shape) for name, value in feeds.items()}

    def made(shapes: dict[str, list[int]], shortened: int) -> dict[str, np.ndarray]:
        arrays = feeds | {
            port.tensor: _values(frozen.reference, port, given | shapes, shortened, rng)
            for port in rest
        }
        return {port.tensor: as_input(port, arrays[port.tensor]) for port in inputs}

    options = _shapes(rest)
    lengths = any(_guessed_length(frozen.reference, port, given | options[0]) for port in rest)
    guesses = list(product(options, _SHORTENINGS if lengths else [1]))
    if len(guesses) == 1:
        return made(*guesses[0])
    state = rng.bit_generator.state
    if (key := repr(guesses)) not in frozen.fitting_guesses:
        running = (i for i, guess in enumerate(guesses) if _runs(frozen, made(*guess)))
        frozen.fitting_guesses[key] = next(running, 0)
        rng.bit_generator.state = state
    return made(*guesses[frozen.fitting_guesses[key]])


def _from_file(path: Path, frozen: FrozenModel, inputs: list[Input]) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as arrays:
            given = {with_port(name): arrays[name] for name in arrays}
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise TfzooError(
            f"verify.inputs: {path} is no readable .npz file. Write it with numpy.savez, "
            "keyed by tensor name."
        ) from error
    names = [port.tensor for port in inputs]
    for name in given:
        if name not in names and name not in frozen.metadata.unused_inputs:
            raise TfzooError(
                f"verify.inputs: {name} in {path} is no input of the model."
                f"{did_you_mean(name, names)} Key the arrays by tensor name."
            )
    return {name: value for name, value in given.items() if name in names}


def _shapes(ports: list[Input]) -> list[dict[str, list[int]]]:
    """The shapes to try, with some usual sizes in place of open ones."""
    partial = {}
    for port in ports:
        shape = port.device_shape if port.device_shape is not None else port.shape
        if shape is None and port.fill is None and port.dtype != "string":
            raise TfzooError(
                f"The graph does not tell the shape of {port.tensor}. Give it, as in "
                f"""'model.inputs=[{{tensor: "{port.tensor}", shape: [1, 224, 224, 3]}}]'."""
            )
        partial[port.tensor] = [1, *shape[1:]] if shape and shape[0] == -1 else shape or []
    unsized = [name for name, shape in partial.items() if -1 in shape]
    if not unsized:
        return [partial]
    sizes = [(size, size) for size in _OPEN_SIZES] + (_UNEQUAL_SIZES if unsized[1:] else [])
    return [
        {
            name: [(first if name == unsized[0] else other) if n == -1 else n for n in shape]
            for name, shape in partial.items()
        }
        for first, other in sizes
    ]


def _runs(frozen: FrozenModel, feeds: dict[str, np.ndarray]) -> bool:
    from tfzoo.evaluate.reference import run_reference

    try:
        run_reference(frozen, [feeds])
    except TfzooError:
        return False
    return True


def _values(
    graph: Graph,
    port: Input,
    shapes: dict[str, list[int]],
    shortened: int,
    rng: np.random.Generator,
) -> np.ndarray:
    shape = shapes[port.tensor]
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
        low, high = port.range or (0, 1)
        return np.asarray(rng.uniform(low, high, shape), port.dtype)
    if port.range is not None:
        low, high = math.ceil(port.range[0]), math.floor(port.range[1])
        return np.asarray(rng.integers(low, max(low, high), shape, endpoint=True), port.dtype)
    if length := _guessed_length(graph, port, shapes):
        return np.full(shape, max(length // shortened, 1), port.dtype)
    bound = _rows_indexed(graph, node) or (256 if port.dtype == "uint8" else 2)
    return np.asarray(rng.integers(0, bound, shape)).astype(port.dtype)


def _rows_indexed(graph: Graph, node: Node) -> int | None:
    """The size of the smallest table that these integers index."""
    same = graph.descendants([node], through=lambda reader: reader.op in _KEEPS_VALUES)
    sizes = []
    for reader in {reader for each in same for reader in graph.consumers(each)}:
        if reader.op in ("Gather", "GatherV2") and reader.inputs[1].node in same:
            sizes += (skip(reader.inputs[0], op_kinds.CARRIERS).shape or [])[:1]
        elif reader.op == "OneHot" and (depth := evaluate(reader.inputs[1])) is not None:
            sizes.append(int(depth))
    return min((size for size in sizes if size > 0), default=None)


def _guessed_length(graph: Graph, port: Input, shapes: dict[str, list[int]]) -> int | None:
    """One integer for each sample of a batch of sequences is their length."""
    shape, unexplained = shapes[port.tensor], port.fill is None and port.range is None
    if not (unexplained and "int" in port.dtype and shape and math.prod(shape[1:]) == 1):
        return None
    if _rows_indexed(graph, graph[port.placeholder]) is not None:
        return None
    for other in shapes.values():
        if len(other) > 1 and other != shape and shape[0] in other[:2]:
            return other[1] if other[0] == shape[0] else other[0]
    return None


def _strings(graph: Graph, node: Node, shape: list[int], rng: np.random.Generator) -> np.ndarray:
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
