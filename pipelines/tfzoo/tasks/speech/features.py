"""Computes the three kinds of features that OpenSeq2Seq's published models were trained on."""

import warnings
from collections.abc import Callable
from pathlib import Path
from struct import error as StructError

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfzoo.errors import TfzooError

RATE = 16000
FRAME = 320
HOP = 160
FFT_SIZE = 512
DITHER = 1e-5


def read_audio(file: Path) -> np.ndarray:
    """Returns the recording as mono samples at RATE, at any scale."""
    from scipy.io import wavfile
    from scipy.signal import resample_poly

    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            rate, samples = wavfile.read(file)
    # SciPy lets the last three out of a damaged header.
    except (ValueError, TypeError, StructError, UnboundLocalError, ZeroDivisionError) as error:
        raise TfzooError(f"Cannot read {file} as audio. Give an uncompressed .wav file.") from error
    if not 1000 <= rate <= 768000 or not np.isfinite(samples).all():
        raise TfzooError(f"{file} has an impossible sample rate or samples. Export it again.")
    if len(samples) * RATE < FRAME * rate:
        raise TfzooError(f"{file} holds less than 20 ms of audio. Give a longer recording.")
    signal = samples.reshape(len(samples), -1).mean(axis=1, dtype=float)
    if samples.dtype == np.uint8:
        signal -= 128
    return resample_poly(signal, RATE, rate)


def mel(signal: np.ndarray, bands: int, dither: float = DITHER) -> np.ndarray:
    """Returns Jasper's features: centred Hann frames, Slaney's mel bands, each standardised."""
    noise = dither * np.random.default_rng(0).standard_normal(len(signal))
    padded = np.pad(_emphasise(_to_peak(signal) + noise), FRAME // 2, "reflect")
    power = _power(_frames(padded) * np.hanning(FRAME), FFT_SIZE)

    # Slaney's scale is linear up to 15, which is 1 kHz, and logarithmic from there.
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    filters = _triangles(np.fft.rfftfreq(FFT_SIZE, 1 / RATE), edges) * 2 / (edges[2:] - edges[:-2])
    return _standardise(np.log(power @ filters + 1e-20), axis=0)


def filterbank(signal: np.ndarray, bands: int) -> np.ndarray:
    """Returns Wave2Letter+'s features: plain frames, HTK's mel bands, standardised as one."""
    padded, end = _to_whole_blocks(signal)
    emphasised = _emphasise(padded)
    emphasised[end:] = 0
    power = _power(_frames(emphasised), FFT_SIZE) / FFT_SIZE
    hertz = 700 * (np.geomspace(1, 1 + RATE / 2 / 700, bands + 2) - 1)
    edges = np.floor((FFT_SIZE + 1) * hertz / RATE)
    energies = power @ _triangles(np.arange(power.shape[1]), edges)
    return _standardise(np.log(np.where(energies == 0, np.finfo(float).eps, energies)))


def spectrogram(signal: np.ndarray, bands: int) -> np.ndarray:
    """Returns DeepSpeech2's features: the log power's lowest bins, standardised as one."""
    padded, _ = _to_whole_blocks(signal)
    power = _power(_frames(padded) * np.hanning(FRAME), FRAME) / FRAME
    return _standardise(np.log(np.maximum(power[:, :bands], 1e-30)))


KINDS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "mel": mel,
    "filterbank": filterbank,
    "spectrogram": spectrogram,
}


def _to_peak(signal: np.ndarray) -> np.ndarray:
    return signal / (np.abs(signal).max() or 1)


def _to_whole_blocks(signal: np.ndarray) -> tuple[np.ndarray, int]:
    """Returns 16-bit values for a multiple of 8 frames, and where the last one's filling starts."""
    # In float32, as in training: it decides which way a value is cut off.
    single = signal.astype(np.float32)
    whole = np.trunc(single * np.float32(1 / (float(np.abs(single).max()) or 1)) * 32767)
    frames = 1 + -(-(len(signal) - FRAME) // HOP)
    extra = -frames % 8
    size = (frames + extra - 1) * HOP + FRAME
    return np.pad(whole.astype(float), (0, size - len(signal))), len(signal) + extra * HOP


def _emphasise(signal: np.ndarray) -> np.ndarray:
    return signal - 0.97 * np.append(0, signal[:-1])


def _frames(signal: np.ndarray) -> np.ndarray:
    return sliding_window_view(signal, FRAME)[::HOP]


def _power(frames: np.ndarray, size: int) -> np.ndarray:
    return np.abs(np.fft.rfft(frames, size)) ** 2


def _triangles(positions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Returns positions by filters. A filter rises between two edges, and falls to the third."""
    x, low, peak, high = positions[:, None], edges[:-2], edges[1:-1], edges[2:]
    rising = (x - low) / np.maximum(peak - low, 1e-9)
    falling = (high - x) / np.maximum(high - peak, 1e-9)
    return np.where(x < peak, rising, falling).clip(0)


def _standardise(features: np.ndarray, axis: int | None = None) -> np.ndarray:
    spread = np.maximum(features.std(axis), 1e-6)
    return ((features - features.mean(axis)) / spread).astype(np.float32)
