"""Reads the user's recordings."""

from pathlib import Path

import numpy as np

from tfzoo_runtime.errors import TfzooError

_FULL_SCALE = 2**15
_RATES = range(1000, 768001)


def read_audio(file: Path, rate: int) -> np.ndarray:
    """Returns the recording as mono samples at this rate, on the scale of 16-bit integers."""
    import soundfile
    from scipy.signal import resample_poly

    try:
        with file.open("rb") as content:
            samples, own_rate = soundfile.read(content, always_2d=True)
    except soundfile.SoundFileError as error:
        raise TfzooError(f"Cannot read {file} as audio. Give a .wav or .flac file.") from error
    if own_rate not in _RATES or not np.isfinite(samples).all():
        raise TfzooError(f"{file} has an impossible sample rate or samples. Export it again.")
    return resample_poly(samples.mean(axis=1) * _FULL_SCALE, rate, own_rate)
