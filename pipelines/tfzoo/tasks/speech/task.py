"""Turns a recording into a CTC model's features, and its logits into text."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.ports import Input, Port
from tfzoo.tasks.base import Arrays, Options, Prediction, Task
from tfzoo.tasks.speech.features import KINDS, read_audio

if TYPE_CHECKING:
    from tfzoo.runtime import Model

AnyPort = TypeVar("AnyPort", bound=Port)
_MEL_BANDS = 64
_CHECK_FRAMES = 160


class SpeechTask(Task[np.ndarray, str]):
    saves_unasked = False

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        """Returns utterances of different lengths, padded to the longest or to the window."""
        features, lengths = _ports(inputs)
        if features is None or features.shape is None:
            return {}
        batch, frames, bands = (
            size if size > 0 else usual
            for size, usual in zip(features.shape, (2, _CHECK_FRAMES, _MEL_BANDS), strict=True)
        )
        counts = rng.integers(frames * 3 // 4, frames, batch, endpoint=True)
        if features.shape[1] < 0:
            counts[0] = frames
        values = rng.standard_normal((batch, frames, bands), np.float32)
        values[np.arange(frames) >= counts[:, None]] = 0
        return _feeds(features, lengths, values, counts)

    def read(self, model: "Model", files: Sequence[Path]) -> np.ndarray:
        return read_audio(files[0])

    def run(self, model: "Model", item: np.ndarray) -> str:
        return transcribe(model, item)

    def describe(
        self, prediction: Prediction[str], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        return [f"{prediction.files[0]}: {prediction.value}" if one_of_many else prediction.value]


TASK = SpeechTask()


def transcribe(model: "Model", signal: np.ndarray) -> str:
    """Returns the text of a signal of any length, which a fixed window reads in pieces."""
    port, lengths = _ports(model.inputs)
    if port is None or port.shape is None:
        raise TfzooError("This result takes no audio features. Give its inputs as an .npz file.")
    batch, window, bands = port.shape
    options = model.processing_options
    stride = options["stride"]

    def run(piece: np.ndarray) -> np.ndarray:
        missing = -len(piece) % model.window.step if model.window else max(window - len(piece), 0)
        padded = np.pad(piece, ((0, missing), (0, 0)))
        values = padded[None].repeat(max(batch, 1), axis=0)
        outputs = model(_feeds(port, lengths, values, np.full(len(values), len(piece))))
        unpadded = math.ceil(len(piece) / stride)
        return outputs[model.outputs[0].tensor][0, :unpadded]

    features = KINDS[_kind(options["features"], bands, lengths is not None)](signal, bands)
    pieces = _pieces(len(features), window, stride)
    logits = np.concatenate([run(features[taken])[kept] for taken, kept in pieces])
    return decode(logits, options["alphabet"])


def decode(logits: np.ndarray, alphabet: str) -> str:
    """Returns the text by greedy CTC decoding. The blank comes after the alphabet."""
    if logits.shape[-1] != len(alphabet) + 1:
        raise TfzooError(
            f"The model has {logits.shape[-1] - 1} symbols, but its config names {len(alphabet)}. "
            "Convert it with model.processing_options.alphabet as it was in training."
        )
    runs = (symbol for symbol, _ in groupby(logits.argmax(axis=-1)))
    return "".join(alphabet[symbol] for symbol in runs if symbol < len(alphabet))


def _kind(name: str, bands: int, reads_lengths: bool) -> str:
    """Returns the kind of features to compute, with a guess in place of `auto`."""
    if name == "auto":
        # Of the usual recipes with mel bands, only Jasper's pads and masks by the lengths.
        return "spectrogram" if bands != _MEL_BANDS else "mel" if reads_lengths else "filterbank"
    if name not in KINDS:
        raise TfzooError(
            f"There are no features named '{name}'. Convert the model with "
            f"model.processing_options.features as one of: auto, {', '.join(KINDS)}."
        )
    return name


def _pieces(frames: int, window: int, stride: int) -> list[tuple[slice, slice]]:
    """Returns overlapping windows: each one's frames, and which of its logits to keep."""
    if window < 0 or frames <= window:
        return [(slice(None), slice(None))]
    margin = window // stride // 4
    step = window // stride - 2 * margin
    last = math.ceil((frames - window) / (step * stride))
    return [
        (
            slice(index * step * stride, index * step * stride + window),
            slice(margin if index else 0, margin + step if index < last else None),
        )
        for index in range(last + 1)
    ]


def _ports(inputs: Sequence[AnyPort]) -> tuple[AnyPort | None, AnyPort | None]:
    """Returns the input of features, and that of their lengths."""
    features = next((port for port in inputs if len(port.shape or ()) == 3), None)
    lengths = next((port for port in inputs if port.dtype.startswith("int")), None)
    return features, lengths


def _feeds(
    features: Port, lengths: Port | None, values: np.ndarray, counts: np.ndarray
) -> dict[str, np.ndarray]:
    feeds = {features.tensor: values.astype(features.dtype)}
    if lengths is not None:
        column = len(lengths.shape or ()) == 2
        feeds[lengths.tensor] = (counts[:, None] if column else counts).astype(lengths.dtype)
    return feeds
