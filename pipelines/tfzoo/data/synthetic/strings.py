"""Synthesises strings that their readers accept: pictures, recordings, examples or words."""

import base64
import io
import math
import wave
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tfzoo.data.synthetic.realistic import AUDIO_RATE, realistic, speech
from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.signatures import signature_of
from tfzoo.graph.uses import rows_indexed, uses

_PICTURE_SIDE = 256
_LIST_LENGTH = 2  # of a feature whose length is free
_FORMATS = {
    "DecodeJpeg": "JPEG",
    "DecodeAndCropJpeg": "JPEG",
    "DecodePng": "PNG",
    "DecodeImage": "PNG",
    "DecodeBmp": "BMP",
    "DecodeGif": "GIF",
}


class _Feature(NamedTuple):
    """One key of a `tf.Example`."""

    key: bytes
    parsed: Tensor  # gets its values
    length: int


def synthetic_strings(
    graph: Graph, tensor: Tensor, count: int, rng: np.random.Generator
) -> list[bytes]:
    """Returns strings for the tensor, each of the kind that the graph decodes it as."""
    decoders = [use.node for use in uses(graph, tensor) if use.node.op in _ENCODERS]
    if not decoders:
        words = _words(graph, tensor)
        return [words[index] for index in rng.integers(len(words), size=count)]
    # `tf.image.decode_image` has a decoder for each format, and several parsers may share a record.
    first = min(decoders, key=lambda node: list(_ENCODERS).index(node.op))
    if _ENCODERS[first.op] is _example:  # joined messages are one message
        parsers = [node for node in decoders if _ENCODERS[node.op] is _example]
        return [b"".join(_example(graph, node, rng) for node in parsers) for _ in range(count)]
    return [_ENCODERS[first.op](graph, first, rng) for _ in range(count)]


def _words(graph: Graph, tensor: Tensor) -> list[bytes]:
    """Returns the keys of the tables that it is looked up in, or else numbers."""
    near = graph.descendants(
        graph.consumers(tensor),
        through=lambda node: any(operand.dtype == "string" for operand in node.inputs),
    )
    tables = [
        operand.node.value
        for node in sorted(near, key=lambda node: node.name)
        for operand in node.inputs
        if operand.op == "Const" and operand.dtype == "string"
    ]
    words = [word for table in tables if table.ndim for word in table.flat if word]
    return words or [str(number).encode() for number in range(100)]


def _base64(graph: Graph, decoder: Node, rng: np.random.Generator) -> bytes:
    return base64.urlsafe_b64encode(synthetic_strings(graph, decoder.out(), 1, rng)[0])


def _picture(graph: Graph, decoder: Node, rng: np.random.Generator) -> bytes:
    from PIL import Image

    sizes = [size for size in _reshaped_to(graph, decoder.out()) if size > 0]
    channels = decoder.attr("channels") or (1 if sizes[-1:] == [1] else 3)
    sides = [size for size in sizes if size > 4]
    if len(sides) == 1:  # flattened
        sides = [math.isqrt(sides[0] // channels)] * 2
    height, width = sides[-2:] or (_PICTURE_SIDE, _PICTURE_SIDE)
    shape = (height, width, 3)
    shares = realistic(shape, int(rng.integers(2**16)), rng)
    picture = Image.fromarray((256 * (rng.random(shape) if shares is None else shares)).astype("B"))
    encoded = io.BytesIO()
    picture.convert("L" if channels == 1 else "RGB").save(encoded, _FORMATS[decoder.op])
    return encoded.getvalue()


def _recording(graph: Graph, decoder: Node, rng: np.random.Generator) -> bytes:
    """Returns a WAV file of speech-like sound, as noise alone always has one spectrum."""
    channels = max(decoder.attr("desired_channels", -1), 1)
    count = max(decoder.attr("desired_samples", -1), 0) or AUDIO_RATE
    signal = np.stack([speech(count, rng) for _ in range(channels)], axis=1)
    encoded = io.BytesIO()
    with wave.open(encoded, "wb") as file:
        file.setparams((channels, 2, AUDIO_RATE, count, "NONE", ""))
        file.writeframes((signal * 2**15).astype("<i2").tobytes())
    return encoded.getvalue()


def _raw(graph: Graph, decoder: Node, rng: np.random.Generator) -> bytes:
    count = math.prod(size for size in _reshaped_to(graph, decoder.out()) if size > 0)
    dtype = decoder.out().dtype.numpy
    values = _numbers(graph, decoder.out(), count, rng).astype(dtype)
    is_little = decoder.attr("little_endian", True)
    return values.astype(dtype.newbyteorder("<" if is_little else ">")).tobytes()


def _csv_line(graph: Graph, decoder: Node, rng: np.random.Generator) -> bytes:
    columns = [decoder.out(port) for port in range(len(decoder.inputs) - 1)]
    cells = [_values(graph, column, 1, rng)[0] for column in columns]
    texts = [cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells]
    places = decoder.attr("select_cols") or range(len(texts))
    by_place = dict(zip(places, texts, strict=True))
    separator: bytes = decoder.attr("field_delim", ",").encode()
    return separator.join(by_place.get(place, b"") for place in range(max(places) + 1))


def _example(graph: Graph, parser: Node, rng: np.random.Generator) -> bytes:
    from tfzoo.tf import tf

    example = tf.train.Example()
    for key, parsed, length in _features(parser):
        feature = example.features.feature[key.decode()]
        lists = {"string": feature.bytes_list, "float32": feature.float_list}
        lists.get(str(parsed.dtype), feature.int64_list).value[:] = _values(
            graph, parsed, length, rng
        )
    return bytes(example.SerializeToString(deterministic=True))


def _features(parser: Node) -> Iterator[_Feature]:
    signature = signature_of(parser.op)
    assert signature is not None
    inputs = [name for name, _ in signature.tensors(signature.inputs, parser.attrs)]
    outputs = [name for name, _ in signature.tensors(signature.outputs, parser.attrs)]
    dense_lengths = [
        math.prod(_LIST_LENGTH if size < 0 else size for size in shape or ())
        for shape in parser.attr("dense_shapes") or ()
    ]
    for kind in ("sparse", "dense", "ragged"):
        listed = (
            t for t, name in zip(parser.inputs, inputs, strict=True) if name == f"{kind}_keys"
        )
        keys = [key for tensor in listed for key in np.ravel(np.asarray(evaluate(tensor)))]
        keys = keys or [key.encode() for key in parser.attr(f"{kind}_keys") or ()]
        ports = [port for port, name in enumerate(outputs) if name == f"{kind}_values"]
        for number, (key, port) in enumerate(zip(keys, ports, strict=False)):
            length = dense_lengths[number] if kind == "dense" else _LIST_LENGTH
            yield _Feature(key, parser.out(port), length)


def _values(graph: Graph, tensor: Tensor, count: int, rng: np.random.Generator) -> list[Any]:
    if tensor.dtype == "string":
        return synthetic_strings(graph, tensor, count, rng)
    return list(_numbers(graph, tensor, count, rng).tolist())


def _numbers(graph: Graph, tensor: Tensor, count: int, rng: np.random.Generator) -> np.ndarray:
    if tensor.dtype.numpy.kind == "f":
        return rng.random(count)
    bound = rows_indexed(graph, tensor) or (256 if tensor.dtype == "uint8" else 2)
    return rng.integers(bound, size=count)


def _reshaped_to(graph: Graph, tensor: Tensor) -> list[int]:
    """Returns the sizes that the graph reshapes the tensor to, before any resize."""
    keeps_size = ("Identity", "Cast", "Mul", "RealDiv", "Sub", "ExpandDims", "Squeeze")
    same = graph.descendants([tensor], through=lambda node: node.op in keeps_size)
    for node in sorted({r for each in same for r in each.readers}, key=lambda node: node.name):
        if node.op == "Reshape" and (sizes := evaluate(node.inputs[1])) is not None:
            return list(sizes.ravel().tolist())
    return []


_ENCODERS: dict[str, Callable[[Graph, Node, np.random.Generator], bytes]] = {
    **dict.fromkeys(_FORMATS, _picture),
    **dict.fromkeys(("ParseExample", "ParseExampleV2", "ParseSingleExample"), _example),
    "DecodeBase64": _base64,
    "DecodeWav": _recording,
    "DecodeRaw": _raw,
    "DecodeCSV": _csv_line,
}
