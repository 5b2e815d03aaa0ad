"""Turns a recording into a CTC model's features, and its logits into text."""

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from tfzoo.records.doubt import Doubt
from tfzoo.tasks.base import Arrays, Options, Prediction, Task
from tfzoo.tasks.speech.audio import read_audio
from tfzoo.tasks.speech.feeding import Ports, measure_stride, speech_ports
from tfzoo.tasks.speech.options import MEL_BANDS, NAMES, SpeechSettings, settle
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input

if TYPE_CHECKING:
    from tfzoo.passes.base import Pass
    from tfzoo_runtime import Model

_CHECK_FRAMES = 160
_measured_strides: "WeakKeyDictionary[Model, int]" = WeakKeyDictionary()


class SpeechTask(Task[np.ndarray, str]):
    saves_unasked = False
    options = NAMES

    def passes(self) -> Sequence["Pass"]:
        from tfzoo.tasks.speech.description import describe
        from tfzoo.tasks.speech.other_models import choose_ends

        return choose_ends, describe

    def make_inputs(
        self, inputs: Sequence[Input], rng: np.random.Generator, options: Options
    ) -> Arrays:
        """Returns utterances of different lengths, padded to the longest or to the window."""
        if (ports := speech_ports(inputs)) is None:
            return {}
        sizes = (ports.batch, 2), (ports.frames, _CHECK_FRAMES), (ports.bands, MEL_BANDS)
        batch, frames, bands = (size if size > 0 else usual for size, usual in sizes)
        counts = rng.integers(frames * 3 // 4, frames, batch, endpoint=True)
        if ports.frames < 0:
            counts[0] = frames
        values = rng.standard_normal((batch, frames, bands), np.float32)
        values[np.arange(frames) >= counts[:, None]] = 0
        return ports.feeds(values, counts)

    def read(self, model: "Model", files: Sequence[Path]) -> np.ndarray:
        kind = _settings(model).features
        signal = read_audio(files[0], kind.sample_freq)
        if len(signal) < kind.frame:
            raise TfzooError(
                f"{files[0]} holds less than {kind.window_size * 1000:g} ms of audio. "
                "Give a longer recording."
            )
        return signal

    def run(self, model: "Model", item: np.ndarray) -> str:
        return transcribe(model, item)

    def doubts(self, model: "Model", item: np.ndarray) -> list[Doubt]:
        return _settings(model).doubts(_ports(model).bands)

    def preparation(self, model: "Model") -> str | None:
        if (ports := speech_ports(model.inputs)) is None or ports.bands < 1:
            return None  # the model was cut, and no longer takes features
        settings = _settings(model)
        kind, guess = settings.features, " (a guess)" if settings.guessed_kind else ""
        return (
            f"A recording at {kind.sample_freq} Hz, as {kind.input_type} features by OpenSeq2Seq's "
            f"{kind.backend} back end{guess}, in windows of {kind.window_size * 1000:g} ms every "
            f"{kind.window_stride * 1000:g} ms."
        )

    def describe(
        self, prediction: Prediction[str], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        return [f"{prediction.files[0]}: {prediction.value}" if one_of_many else prediction.value]


TASK = SpeechTask()


def transcribe(model: "Model", signal: np.ndarray) -> str:
    """Returns the text of a signal of any length, which a fixed window reads in pieces."""
    ports, settings = _ports(model), _settings(model)
    features = settings.features(signal, ports.bands)
    stride = _stride(model, ports)
    # `load` pads a piece only where that is known to change nothing.
    step = model.window.step if model.window else max(ports.frames, 1)

    def run(piece: np.ndarray) -> np.ndarray:
        padded = np.pad(piece, ((0, -len(piece) % step), (0, 0)))
        logits = model(ports.feeds_of_one(padded, len(piece)))[model.outputs[0].tensor]
        return logits[0, : math.ceil(len(piece) / stride)]

    pieces = _pieces(len(features), ports.frames, stride)
    logits = np.concatenate([run(features[taken])[kept] for taken, kept in pieces])
    if len(features[pieces[-1][0]]) % step:
        _warn_of_padding(step)
    return decode(logits, settings.alphabet)


def decode(logits: np.ndarray, alphabet: str | list[str]) -> str:
    """Returns the text by greedy CTC decoding. The blank comes after the alphabet."""
    if logits.shape[-1] != len(alphabet) + 1:
        raise TfzooError(
            f"The model has {logits.shape[-1] - 1} symbols, but its config names {len(alphabet)}. "
            "Convert it with model.processing_options.alphabet as it was in training."
        )
    runs = (symbol for symbol, _ in groupby(logits.argmax(axis=-1)))
    return "".join(str(alphabet[symbol]) for symbol in runs if symbol < len(alphabet))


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


def _ports(model: "Model") -> Ports:
    ports = speech_ports(model.inputs)
    if ports is None or ports.bands < 1:
        raise TfzooError("This result is no speech recogniser. Give its inputs as an .npz file.")
    return ports


def _settings(model: "Model") -> SpeechSettings:
    ports, source = _ports(model), model.facts.get("source_options", {})
    # A stored result may hold any option, as release 0.1.0 refused none.
    options = {name: value for name, value in model.processing_options.items() if name in NAMES}
    return settle(options, source, ports.bands, ports.lengths is not None)


def _stride(model: "Model", ports: Ports) -> int:
    """Returns the stride that the conversion measured, or else measures it."""
    if stride := model.facts.get("source_options", {}).get("stride"):
        return int(stride)
    if model not in _measured_strides:
        output = model.outputs[0].tensor
        _measured_strides[model] = measure_stride(ports, lambda feeds: model(feeds)[output])
    return _measured_strides[model]


def _warn_of_padding(step: int) -> None:
    warnings.warn(
        f"The features were padded to a multiple of {step} frames, which this result needs. That "
        "can change its outputs, so the transcript may differ from the source's. A result with "
        "open shapes, such as target=ir gives, takes any length as it is.",
        stacklevel=1,
    )
