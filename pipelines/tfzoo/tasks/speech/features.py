"""Computes a recording's features as either of OpenSeq2Seq's two back ends does."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from tfzoo_runtime.errors import TfzooError

RATE = 16000
HOP = 160
_PSF_FFT_SIZE = 512
_WINDOWS: dict[str, Callable[[int], np.ndarray]] = {
    "hanning": np.hanning,
    "hamming": np.hamming,
    "none": np.ones,
}


class Features(BaseModel, frozen=True):
    """A kind of features. The fields have the names and the defaults of `data_layer_params`."""

    backend: Literal["psf", "librosa"] = "psf"
    input_type: Literal["spectrogram", "mfcc", "logfbank"] = "spectrogram"
    sample_freq: int = Field(default=RATE, ge=1000, le=768000)
    window_size: float = Field(default=0.02, ge=0.002, le=1)  # this and the next are in seconds
    window_stride: float = Field(default=0.01, ge=0.001, le=1)
    pad_to: NonNegativeInt = 8  # only psf pads the audio; for librosa, the graph pads the features
    # Only librosa reads the rest.
    window: Literal["hanning", "hamming", "none"] = "hanning"
    num_fft: PositiveInt | None = None
    dither: NonNegativeFloat = 0
    gain: PositiveFloat | None = None
    norm_per_feature: bool = False
    features_mean: float | list[float] | None = None
    features_std_dev: float | list[float] | None = None

    @property
    def frame(self) -> int:
        """A frame has so many samples."""
        return int(self.sample_freq * self.window_size)

    @property
    def hop(self) -> int:
        """A frame starts so many samples after the one before."""
        return int(self.sample_freq * self.window_stride)

    def __call__(self, signal: np.ndarray, bands: int) -> np.ndarray:
        """Returns the signal's features, as frames by bands."""
        self.require_fit(bands)
        compute = _by_librosa if self.backend == "librosa" else _by_psf
        return compute(signal, bands, self).astype(np.float32)

    def require_fit(self, bands: int) -> None:
        """Refuses settings that cannot give so many bands."""
        if flaw := self._flaw(bands):
            raise TfzooError(f"{flaw}. Set model.processing_options as it was in training.")

    def _flaw(self, bands: int) -> str | None:
        if self.input_type == "spectrogram" and bands > self.frame // 2 + 1:
            return f"A spectrogram with a window_size of {self.window_size} has no {bands} bands"
        if self.num_fft is not None and self.num_fft < self.frame:
            return f"num_fft is {self.num_fft}, but a window has {self.frame} samples"
        for given in (self.features_mean, self.features_std_dev):
            if isinstance(given, list) and len(given) != bands:
                return f"features_mean and features_std_dev need {bands} values each"
        return None


# The recipes of Jasper, Wave2Letter+, DeepSpeech2 and the small LSTM.
KINDS = {
    "mel": Features(backend="librosa", input_type="logfbank", norm_per_feature=True, dither=1e-5),
    "filterbank": Features(backend="psf", input_type="logfbank"),
    "spectrogram": Features(backend="psf", input_type="spectrogram"),
    "mfcc": Features(backend="psf", input_type="mfcc"),
}
mel = KINDS["mel"]


def _by_librosa(signal: np.ndarray, bands: int, kind: Features) -> np.ndarray:
    """Returns features of centred, windowed frames, with Slaney's mel bands."""
    noise = kind.dither * np.random.default_rng(0).standard_normal(len(signal))
    signal = signal * (kind.gain or 1 / (np.abs(signal).max() or 1)) + noise
    size = kind.frame
    if kind.input_type != "spectrogram":
        signal = _emphasise(signal)
        size = kind.num_fft or 2 ** math.ceil(math.log2(kind.window_size * kind.sample_freq))
    before = (size - kind.frame) // 2
    window = np.pad(_WINDOWS[kind.window](kind.frame), (before, size - kind.frame - before))
    power = _power(_frames(np.pad(signal, size // 2, "reflect"), size, kind.hop) * window, size)

    if kind.input_type == "spectrogram":
        values = 10 * np.log10(np.maximum(power[:, :bands], 1e-30))
    elif kind.input_type == "mfcc":
        # The trainer hands librosa the power spectrum, which that takes for log mel energies.
        values = _cepstrum(power, bands)
    else:
        values = np.log(power @ _slaney_filters(bands, size, kind.sample_freq) + 1e-20)
    axis = 0 if kind.norm_per_feature else None
    mean = values.mean(axis) if kind.features_mean is None else kind.features_mean
    std = values.std(axis) if kind.features_std_dev is None else kind.features_std_dev
    return (values - mean) / np.maximum(std, 1e-6)


def _by_psf(signal: np.ndarray, bands: int, kind: Features) -> np.ndarray:
    """Returns python_speech_features' values: HTK's mel bands, standardised as one."""
    whole = _to_whole_blocks(signal, kind)
    if kind.input_type == "spectrogram":
        frames = _filled_frames(whole, kind.frame, kind.hop) * np.hanning(kind.frame)
        values = np.log(np.maximum(_power(frames, kind.frame)[:, :bands] / kind.frame, 1e-30))
    elif kind.input_type == "logfbank":
        values = _log_energies(whole, bands, kind)
    else:
        lifter = 1 + bands * np.sin(np.pi * np.arange(bands) / (2 * bands))
        values = _cepstrum(_log_energies(whole, 2 * bands, kind), bands) * lifter
    return (values - values.mean()) / max(values.std(), 1e-6)


def _to_whole_blocks(signal: np.ndarray, kind: Features) -> np.ndarray:
    """Returns 16-bit values at full scale, with silence up to a multiple of `pad_to` frames."""
    # In float32, as in training: it decides which way a value is cut off.
    single = signal.astype(np.float32)
    peak = float(np.abs(single).max())
    whole = np.trunc(single * np.float32(1 / (peak + 1e-5)) * 32767).astype(float)
    missing = -_frame_count(len(signal), kind.frame, kind.hop) % (kind.pad_to or 1)
    return np.pad(whole, (0, missing * kind.hop))


def _log_energies(signal: np.ndarray, bands: int, kind: Features) -> np.ndarray:
    rate = kind.sample_freq
    frame, hop = (int(seconds * rate + 0.5) for seconds in (kind.window_size, kind.window_stride))
    power = _power(_filled_frames(_emphasise(signal), frame, hop), _PSF_FFT_SIZE) / _PSF_FFT_SIZE
    hertz = 700 * (np.geomspace(1, 1 + rate / 2 / 700, bands + 2) - 1)
    edges = np.floor((_PSF_FFT_SIZE + 1) * hertz / rate)
    energies = power @ _triangles(np.arange(power.shape[1]), edges)
    return np.log(np.where(energies == 0, np.finfo(float).eps, energies))


def _slaney_filters(bands: int, fft_size: int, rate: int) -> np.ndarray:
    # Slaney's scale is linear up to 15, which is 1 kHz, and logarithmic from there.
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(rate / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    return _triangles(np.fft.rfftfreq(fft_size, 1 / rate), edges) * 2 / (edges[2:] - edges[:-2])


def _triangles(positions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Returns positions by filters. A filter rises between two edges, and falls to the third."""
    x, low, peak, high = positions[:, None], edges[:-2], edges[1:-1], edges[2:]
    rising = (x - low) / np.maximum(peak - low, 1e-9)
    falling = (high - x) / np.maximum(high - peak, 1e-9)
    return np.where(x < peak, rising, falling).clip(0)


def _cepstrum(values: np.ndarray, count: int) -> np.ndarray:
    from scipy.fft import dct

    return np.asarray(dct(values, norm="ortho"))[:, :count]


def _emphasise(signal: np.ndarray) -> np.ndarray:
    return signal - 0.97 * np.append(0, signal[:-1])


def _frame_count(samples: int, frame: int, hop: int) -> int:
    return 1 + max(math.ceil((samples - frame) / hop), 0)


def _filled_frames(signal: np.ndarray, frame: int, hop: int) -> np.ndarray:
    """Returns frames that cover the signal, the last of them filled with zeros."""
    covered = (_frame_count(len(signal), frame, hop) - 1) * hop + frame
    return _frames(np.pad(signal, (0, covered - len(signal))), frame, hop)


def _frames(signal: np.ndarray, frame: int, hop: int) -> np.ndarray:
    return sliding_window_view(signal, frame)[::hop]


def _power(frames: np.ndarray, size: int) -> np.ndarray:
    return np.abs(np.fft.rfft(frames, size)) ** 2
